package objects

import (
	"errors"
	"slices"
)

// Change is a path whose entry differs between two trees. A side that has
// nothing there is the zero Entry.
type Change struct {
	Path     string
	OldPath  string // where From stood, when the change is a rename
	From, To Entry
}

// Status is "added", "modified", "type-changed", "deleted" or "renamed".
func (c Change) Status() string {
	switch {
	case c.OldPath != "":
		return "renamed"
	case !c.From.Exists():
		return "added"
	case !c.To.Exists():
		return "deleted"
	case c.From.Type != c.To.Type:
		return "type-changed"
	}
	return "modified"
}

// DiffDir calls visit, in name order, for each name whose entry differs between
// two directories. It does not descend, and reads only the leaves that differ.
func DiffDir(r Reader, a, b ID, visit func(name string, from, to Entry) error) error {
	if a == b {
		return nil
	}
	leavesA, err := leaves(r, rootPlace(a))
	if err != nil {
		return err
	}
	leavesB, err := leaves(r, rootPlace(b))
	if err != nil {
		return err
	}
	if len(leavesA) > 1 && len(leavesB) > 1 {
		leavesA, leavesB = without(leavesA, leavesB), without(leavesB, leavesA)
	}
	from, err := loadLeaves(r, leavesA)
	if err != nil {
		return err
	}
	to, err := loadLeaves(r, leavesB)
	if err != nil {
		return err
	}
	return diffEntries(from, to, visit)
}

// diffEntries is [DiffDir] for two sorted lists.
func diffEntries(from, to []Entry, visit func(name string, from, to Entry) error) error {
	for len(from)+len(to) > 0 {
		var err error
		switch {
		case len(to) == 0 || len(from) > 0 && from[0].Name < to[0].Name:
			err = visit(from[0].Name, from[0], Entry{})
			from = from[1:]
		case len(from) == 0 || to[0].Name < from[0].Name:
			err = visit(to[0].Name, Entry{}, to[0])
			to = to[1:]
		default:
			if from[0] != to[0] {
				err = visit(to[0].Name, from[0], to[0])
			}
			from, to = from[1:], to[1:]
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// without drops the leaves that stand at the same place in both directories.
func without(all, drop []leaf) []leaf {
	shared := make(map[place]bool, len(drop))
	for _, l := range drop {
		shared[l.place] = true
	}
	return slices.DeleteFunc(slices.Clone(all), func(l leaf) bool { return shared[l.place] })
}

// Compare visits every path whose entry differs between two trees, directories
// included and before what they hold. The visitor may return [Skip].
func Compare(r Reader, a, b ID, visit func(Change) error) error {
	return compare(r, a, b, "", 0, visit)
}

func compare(r Reader, a, b ID, dir string, depth int, visit func(Change) error) error {
	return DiffDir(r, a, b, func(name string, from, to Entry) error {
		path := Join(dir, name)
		if depth > MaxDepth {
			return errTooDeep(path)
		}
		err := visit(Change{Path: path, From: from, To: to})
		if errors.Is(err, Skip) {
			return nil
		}
		if err != nil {
			return err
		}
		return compare(r, from.Subtree(), to.Subtree(), path, depth+1, visit)
	})
}

// Diff lists what differs between two trees, in tree order, limited to paths if
// any are given.
//
// It lists files, symlinks and gitlinks. A directory appears only when nothing
// else implies it: it comes or goes empty, or its mode changes. Where a directory
// and a file trade places, the one is deleted and the other added, so no Change
// pairs a directory with anything else.
func Diff(r Reader, a, b ID, paths ...string) (changes []Change, err error) {
	err = EachChange(r, a, b, paths, func(c Change) error {
		changes = append(changes, c)
		return nil
	})
	return changes, err
}

// EachChange is [Diff] as a stream.
func EachChange(r Reader, a, b ID, paths []string, visit func(Change) error) error {
	isNamed := map[string]bool{} // It is false for the directories above those that are.
	for _, path := range paths {
		isNamed[path] = true
		for dir := Parent(path); dir != "" && !isNamed[dir]; dir = Parent(dir) {
			isNamed[dir] = false
		}
	}
	isWithin := func(path string) bool {
		for path != "" && !isNamed[path] {
			path = Parent(path)
		}
		return isNamed[path]
	}
	return Compare(r, a, b, func(c Change) error {
		if len(paths) > 0 && !isWithin(c.Path) {
			if _, isAbove := isNamed[c.Path]; isAbove {
				return nil
			}
			return Skip
		}
		if (c.From.Type == Dir) == (c.To.Type == Dir) {
			if c.To.Type != Dir || c.From.Mode != c.To.Mode {
				return visit(c)
			}
			return nil
		}
		if c.From.Exists() && c.From.Subtree() == EmptyTree() {
			if err := visit(Change{Path: c.Path, From: c.From}); err != nil {
				return err
			}
		}
		if c.To.Exists() && c.To.Subtree() == EmptyTree() {
			return visit(Change{Path: c.Path, To: c.To})
		}
		return nil
	})
}

// Walk visits every entry beneath a tree, parents first. The visitor may return [Skip].
func Walk(r Reader, tree ID, visit func(path string, e Entry) error) error {
	return Compare(r, EmptyTree(), tree, func(c Change) error { return visit(c.Path, c.To) })
}
