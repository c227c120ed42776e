package undo

import (
	"bufio"
	"maps"
	"slices"
	"strings"

	"github.com/snap/snap/internal/attrtree"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
)

// edits is the steps from the directory as it really is to the one that has been planned.
func (p *planner) edits() ([]workdir.Edit, error) {
	byPath := map[string]workdir.Edit{}
	for path, wanted := range p.planned {
		actual := p.in(p.now, path)
		if actual.Same(wanted) {
			continue
		}
		expected, err := p.isExpected(path, actual, wanted)
		if err != nil {
			return nil, err
		}
		if !expected {
			p.left[path] = Left{Path: path, Reason: whyChanged}
			continue
		}
		byPath[path] = workdir.Edit{Change: attrtree.Change{Path: path, From: actual, To: wanted}}
	}
	for path, e := range maps.Clone(byPath) {
		for dir := objects.Parent(path); e.To.Exists() && dir != "" && !p.in(p.now, dir).Exists(); dir = objects.Parent(dir) {
			byPath[dir] = workdir.Edit{Change: attrtree.Change{Path: dir, To: p.at(dir)}}
		}
	}

	edits := slices.SortedFunc(maps.Values(byPath), func(a, b workdir.Edit) int { return strings.Compare(a.Path, b.Path) })
	return edits, p.relink(edits)
}

// isExpected reports whether a path really is as the plan took it to be, or as an earlier attempt may have left it.
func (p *planner) isExpected(path string, actual, wanted attrtree.Node) (bool, error) {
	switch {
	case actual.Class == attrtree.Unsaved:
		return false, nil
	case actual.SameContent(p.unplanned(path)), actual.SameContent(wanted), !actual.Exists():
		return true, nil
	case !p.Resuming:
		return false, nil
	}
	return isHalfWritten(p.Store, actual, wanted)
}

// isHalfWritten reports whether a file is what a crash could leave of another: its start, with zeros for any part.
func isHalfWritten(r objects.Reader, actual, wanted attrtree.Node) (bool, error) {
	if actual.Type != objects.File || !wanted.IsSavedLeaf() || actual.Size > wanted.Size || actual.Class == attrtree.Unsaved {
		return false, nil
	}
	partial := bufio.NewReader(objects.OpenBlob(r, actual.Entry().Blob()))
	whole := bufio.NewReader(objects.OpenBlob(r, wanted.Entry().Blob()))
	for range actual.Size {
		got, err := partial.ReadByte()
		if err != nil {
			return false, err
		}
		want, err := whole.ReadByte()
		if err != nil {
			return false, err
		}
		if got != want && got != 0 {
			return false, nil
		}
	}
	return true, nil
}

// linkedFile is the same for all the names that one file had.
type linkedFile struct {
	inode   uint64
	content objects.ID
	mtime   int64
}

func linkOf(n attrtree.Node) linkedFile {
	return linkedFile{inode: n.Inode, content: n.ID, mtime: n.MTime}
}

// relink makes the names that were one file one again.
func (p *planner) relink(edits []workdir.Edit) error {
	isLinked := func(e workdir.Edit) bool {
		return e.To.Inode != 0 && e.To.Type == objects.File && !e.From.SameContent(e.To)
	}
	if !slices.ContainsFunc(edits, isLinked) {
		return nil
	}

	// A name that has not been touched leads the others.
	leaders := map[linkedFile]string{}
	before := p.Steps[len(p.Steps)-1].From.Files
	err := before.Walk("", before.Root, func(path string, n attrtree.Node) error {
		if _, isPlanned := p.planned[path]; n.Inode != 0 && !isPlanned && p.in(p.now, path).Same(n) {
			leaders[linkOf(n)] = path
		}
		return nil
	})
	for i, e := range edits {
		if !isLinked(e) {
			continue
		}
		edits[i].LinkTo = leaders[linkOf(e.To)]
		if edits[i].LinkTo == "" {
			leaders[linkOf(e.To)] = e.Path
		}
	}
	return err
}
