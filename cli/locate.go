package cli

import (
	"errors"
	"io"
	"path"
	"strings"

	"github.com/snap/snap/internal/revision"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

// fileTree is the files of a snapshot or of a checkpoint.
type fileTree interface {
	Entry(path string) (repo.Entry, error)
	Walk(path string, visit func(path string, e repo.Entry) error) error
	Content(path string) (*io.SectionReader, error)
}

// treeOpener opens the files that a name stands for.
type treeOpener func(name string) (fileTree, error)

// location is what REV:PATH names.
type location struct {
	files fileTree
	path  string
	entry objects.Entry
}

func (at location) isDir() bool { return at.entry.Type == objects.Dir }

// revision is zero in a checkpoint.
func (at location) revision() repo.Revision {
	if snapshot, ok := at.files.(*repo.Snapshot); ok {
		return snapshot.Revision()
	}
	return repo.Revision{}
}

// locate finds REV:PATH, or a bare PATH in HEAD.
func (p *pathResolver) locate(spec string) (location, error) {
	return p.locateIn(p.repo.trackedFiles, spec)
}

// locateIn finds NAME:PATH, or a bare PATH under the empty name. As in git, a path
// after a colon starts at the root unless it starts with "." or "..".
func (p *pathResolver) locateIn(open treeOpener, spec string) (at location, err error) {
	if _, err := p.repo.openStore(); err != nil {
		return at, err
	}
	rev, typed, hasRevision := revision.SplitPath(spec)
	relative := typed
	first, _, _ := strings.Cut(typed, "/")
	if !hasRevision {
		rev, typed = "", spec
	} else if first != "." && first != ".." {
		typed = ":/" + typed
	}
	if at.path, err = p.fromRoot(typed); err != nil {
		return at, err
	}
	if at.files, err = open(rev); err != nil {
		return at, err
	}
	at.entry, err = at.files.Entry(at.path)
	if errors.Is(err, repo.ErrNotFound) && hasRevision {
		if _, nearby := at.files.Entry(path.Join(p.here(), relative)); nearby == nil {
			err = fail("%v", err).Advise("a path after a colon starts at the root; did you mean %s:./%s?", rev, relative)
		}
	}
	return at, err
}

// fromRootIn spells REV or REV:PATH with the path from the root.
func (p *pathResolver) fromRootIn(spec string) (rev, path string, err error) {
	rev, _, hasPath := revision.SplitPath(spec)
	if !hasPath {
		return rev, "", nil
	}
	at, err := p.locate(spec)
	return rev, at.path, err
}

// folderOf opens REV, or the folder REV:DIR as a snapshot of its own.
func (p *pathResolver) folderOf(spec string) (*repo.Snapshot, error) {
	rev, folder, err := p.fromRootIn(spec)
	if err != nil {
		return nil, err
	}
	whole, err := p.repo.store.Snapshot(p.ctx, rev)
	if err != nil {
		return nil, err
	}
	return whole.WithContext(p.ctx).Folder(folder)
}

// checkpointHelp ends the help of each command that has --private.
const checkpointHelp = `--private takes the files from a checkpoint, which has the ignored ones too. REV
is then a run or a span's id for the files as it left them, the same with ^ for
the files before it, or a commit for the newest checkpoint taken on that commit.
With no REV it is the newest checkpoint, and ^ alone is the one before that.`
