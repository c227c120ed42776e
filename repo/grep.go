package repo

import (
	"context"
	"io"
	"regexp"

	"github.com/snap/snap/internal/grep"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

// GrepOptions says what [Store.Grep] looks for, and where.
type GrepOptions struct {
	Pattern       *regexp.Regexp
	Invert        bool
	Before, After int  // lines of context
	FirstOnly     bool // each file's first match is enough

	// Revision is where to look. If it is empty, that is the working files that are not private, or else HEAD.
	Revision string
	Paths    []string
	Match    func(path string) bool // if set, picks the files among Paths
}

// GrepLine is a line that was found, without its newline.
type GrepLine struct {
	Path      string
	Number    int
	Text      string
	IsContext bool
	IsBinary  bool // its file is
}

// Grep calls found for each line, in the order of the paths.
func (s *Store) Grep(ctx context.Context, o GrepOptions, found func(GrepLine) error) error {
	query := grep.Query{Pattern: o.Pattern, Invert: o.Invert, Before: o.Before, After: o.After, FirstOnly: o.FirstOnly}
	search := func(r objects.Reader, files ID, open Opener) error {
		return grep.Search(ctx, query, grep.FilesOf(r, files, o.Paths, o.Match), open, func(l grep.Line) error { return found(GrepLine(l)) })
	}
	if o.Revision != "" || s.tree == nil {
		at, err := s.Snapshot(ctx, o.Revision)
		if err != nil {
			return err
		}
		return search(at.objects, at.content.Files, merge.StoreOpener(at.objects))
	}
	now, err := s.look(ctx, StatusOptions{Paths: o.Paths})
	if err != nil {
		return err
	}
	defer now.release()
	onDisk := &workdir.Dir{Root: s.tree.Root()}
	return search(now.objects, now.Snapshot.Files, func(path string, _ Entry, _ bool) (io.ReadCloser, error) { return onDisk.Open(path) })
}
