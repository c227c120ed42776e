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
	edits := map[string]workdir.Edit{}
	// What a directory holds comes first, as that decides whether it can go.
	for _, path := range slices.Backward(slices.Sorted(maps.Keys(p.planned))) {
		c := attrtree.Change{Path: path, From: p.actual(path), To: p.planned[path]}
		if p.followed[path] || c.From.Same(c.To) {
			continue
		}
		why, err := p.obstacle(edits, c)
		if err != nil {
			return nil, err
		}
		switch {
		case why == "":
			edits[path] = workdir.Edit{Change: c}
		case c.To.Exists():
			p.left[path] = Left{Path: path, Reason: why, Action: p.sources[path]}
		case why == whyChanged:
			p.left[path] = Left{Path: path, Reason: why}
		}
	}
	for _, path := range slices.Sorted(maps.Keys(edits)) {
		if edits[path].To.Exists() && !p.addParents(edits, path) {
			delete(edits, path)
			p.left[path] = Left{Path: path, Reason: whyBlocked, Action: p.sources[path]}
		}
	}

	if err := p.relink(edits); err != nil {
		return nil, err
	}
	return slices.SortedFunc(maps.Values(edits), func(a, b workdir.Edit) int { return strings.Compare(a.Path, b.Path) }), nil
}

// outcome is what will be at path once edits are done.
func (p *planner) outcome(edits map[string]workdir.Edit, path string) attrtree.Node {
	if e, isEdited := edits[path]; isEdited {
		return e.To
	}
	return p.actual(path)
}

// addParents adds the directories above path that are missing. It reports false if something else is in the place of one.
func (p *planner) addParents(edits map[string]workdir.Edit, path string) bool {
	dir := objects.Parent(path)
	if n := p.outcome(edits, dir); n.Exists() {
		return n.IsDir()
	}
	if !p.at(dir).IsDir() || !p.addParents(edits, dir) {
		return false
	}
	edits[dir] = workdir.Edit{Change: attrtree.Change{Path: dir, To: p.at(dir)}}
	return true
}

// obstacle says why a change cannot be made after all, or returns "". The path must really be
// as the plan took it to be, or as an earlier attempt may have left it.
func (p *planner) obstacle(edits map[string]workdir.Edit, c attrtree.Change) (string, error) {
	actual, wanted := c.From, c.To
	expected, isChanged := p.expected[c.Path]
	switch {
	case actual.Class == attrtree.Unsaved:
		return whyChanged, nil
	case !actual.Exists(), actual.IsDir() && wanted.IsDir():
		return "", nil
	case actual.IsDir():
		remains := func(path string) bool { return p.outcome(edits, path).Exists() }
		if slices.ContainsFunc(p.pathsIn(c.Path, p.Now.Files), remains) {
			return whyBlocked, nil
		}
		return "", nil
	case actual.SameContent(wanted):
		return "", nil
	case actual.Class == attrtree.Tracked:
		return whyTracked, nil
	case actual.SameContent(p.in(p.start, c.Path)), isChanged && actual.SameContent(expected):
		return "", nil
	case !p.Resuming:
		return whyChanged, nil
	}
	if isUnfinished, err := isHalfWritten(p.Store, actual, wanted); err != nil || isUnfinished {
		return "", err
	}
	return whyChanged, nil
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
