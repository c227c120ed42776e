package merge

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/snap/snap/objects"
)

// maxFileName is the longest name that common filesystems take.
const maxFileName = 255

// treeMerge merges one tree, and gathers what there is to report by path.
type treeMerge struct {
	driverOf func(path string) (Driver, error) // It may be nil.

	merger
	conflicts  map[string]*Conflict
	neighbours map[string]bool
	emptied    map[string]bool // the directories that the merge may have left empty

	renameLimits []string
}

// noteLimit reports a limit on finding renames, once however many searches reach it.
func (m *treeMerge) noteLimit(limit string) {
	if slices.Contains(m.renameLimits, limit) {
		return
	}
	m.renameLimits = append(m.renameLimits, limit)
	if m.Warn != nil {
		m.Warn(limit)
	}
}

func (m merger) newTreeMerge() *treeMerge {
	return &treeMerge{merger: m, conflicts: map[string]*Conflict{}, neighbours: map[string]bool{}, emptied: map[string]bool{}}
}

// trees is the three versions of one directory.
type trees struct{ base, ours, theirs objects.ID }

func (v versions) subtrees() trees {
	return trees{base: v.base.Subtree(), ours: v.ours.Subtree(), theirs: v.theirs.Subtree()}
}

func onlyDir(e objects.Entry) objects.Entry {
	if e.Type != objects.Dir {
		return objects.Entry{}
	}
	return e
}

func onlyLeaf(e objects.Entry) objects.Entry {
	if e.Type == objects.Dir {
		return objects.Entry{}
	}
	return e
}

// changedByTheirs visits the names in dir whose entry theirs changed.
func (m *treeMerge) changedByTheirs(dir string, t trees, visit func(name string, v versions) error) error {
	if strings.Count(dir, "/") > objects.MaxDepth {
		return fmt.Errorf("%w %.60q…: it is more than %d directories deep", objects.ErrName, dir, objects.MaxDepth)
	}
	changed := map[string]objects.Entry{}
	err := objects.DiffDir(m.store, t.base, t.ours, func(name string, _, to objects.Entry) error {
		changed[name] = to
		return nil
	})
	if err != nil {
		return err
	}
	return objects.DiffDir(m.store, t.base, t.theirs, func(name string, base, theirs objects.Entry) error {
		ours, ok := changed[name]
		if !ok {
			ours = base
		}
		return visit(name, versions{base: base, ours: ours, theirs: theirs})
	})
}

// tree merges a directory, as edits to our version of it.
func (m *treeMerge) tree(dir string, t trees) (objects.ID, error) {
	if merged, ok := pick(t.base, t.ours, t.theirs); ok {
		return merged, nil
	}
	var edits []objects.Entry
	asides := map[string]bool{}
	err := m.changedByTheirs(dir, t, func(name string, v versions) error {
		merged, displaced, err := m.entry(objects.Join(dir, name), v)
		merged.Name = name
		edits = append(edits, merged)
		if err != nil || !displaced.Exists() {
			return err
		}
		c := v.conflict(objects.Join(dir, name), ConflictFileDirectory)
		side, kept := Ours, &c.OursPath
		if v.ours.Type == objects.Dir {
			side, kept = Theirs, &c.TheirsPath
		}
		displaced.Name, err = m.asideName(t, name, side, asides)
		*kept = objects.Join(dir, displaced.Name)
		m.conflicts[c.Path] = c
		edits = append(edits, displaced)
		return err
	})
	if err != nil {
		return objects.ID{}, err
	}
	objects.SortEntries(edits)
	return objects.UpdateTree(m.store, t.ours, edits)
}

// entry merges one name. What is a directory there and what is not are merged
// apart; if both remain, the directory gets the name and the other is displaced.
func (m *treeMerge) entry(path string, v versions) (merged, displaced objects.Entry, err error) {
	if e, ok := v.trivial(); ok {
		return e, displaced, nil
	}
	leaf, err := m.leafWithConflict(path, v.each(onlyLeaf))
	if err != nil {
		return merged, displaced, err
	}
	dir, err := m.dir(path, v.each(onlyDir))
	switch {
	case err != nil || !leaf.Exists():
		return dir, displaced, err
	case !dir.Exists():
		return leaf, displaced, nil
	case m.Prefer != None:
		return v.side(m.Prefer), displaced, nil
	}
	return dir, leaf, nil
}

// dir merges directories. One that a side deleted stays only if something is
// left in it.
func (m *treeMerge) dir(path string, v versions) (objects.Entry, error) {
	if e, ok := v.trivial(); ok {
		return e, nil
	}
	tree, err := m.tree(path, v.subtrees())
	switch {
	case err != nil:
		return objects.Entry{}, err
	case v.ours.Exists() && v.theirs.Exists():
		if tree == objects.EmptyTree() {
			m.emptied[path] = true
		}
		return objects.DirEntry(tree, m.mode(v)), nil
	case tree == objects.EmptyTree():
		return objects.Entry{}, nil
	}
	return objects.DirEntry(tree, v.ours.Mode|v.theirs.Mode), nil // the deleted one has none
}

// pruneEmptied removes the directories that are empty only because the sides
// emptied them between them. One that a side has empty itself stays.
func (m *treeMerge) pruneEmptied(merged objects.ID, original trees) (objects.ID, error) {
	files := objects.NewEditor(m.store, merged)
	for _, dir := range slices.Backward(slices.Sorted(maps.Keys(m.emptied))) {
		if err := pruneEmpty(m.store, files, dir, original.ours, original.theirs); err != nil {
			return objects.ID{}, err
		}
	}
	return files.Tree()
}

// pruneEmpty removes dir and then its parents from files, as long as they are
// empty there, and are not empty directories in one of the trees in keep.
func pruneEmpty(r objects.Reader, files *objects.Editor, dir string, keep ...objects.ID) error {
	for ; dir != ""; dir = objects.Parent(dir) {
		e, err := files.Get(dir)
		if err != nil || !isEmptyDir(e) {
			return err
		}
		for _, tree := range keep {
			kept, err := objects.Lookup(r, tree, dir)
			if err != nil || isEmptyDir(kept) {
				return err
			}
		}
		if err := files.Set(dir, objects.Entry{}); err != nil {
			return err
		}
	}
	return nil
}

func isEmptyDir(e objects.Entry) bool { return e.Type == objects.Dir && e.ID == objects.EmptyTree() }

// asideName returns name~side, numbered if either side or taken has that name,
// and adds it to taken.
func (m *treeMerge) asideName(t trees, name string, side Side, taken map[string]bool) (string, error) {
	for n := 1; ; n++ {
		suffix := "~" + side.String()
		if n > 1 {
			suffix += fmt.Sprint("_", n)
		}
		aside := name + suffix
		if len(aside) > maxFileName {
			aside = strings.ToValidUTF8(name[:maxFileName-len(suffix)], "") + suffix
		}
		free := !taken[aside]
		for _, tree := range [...]objects.ID{t.base, t.ours, t.theirs} {
			e, err := objects.Find(m.store, tree, aside)
			if err != nil {
				return "", err
			}
			free = free && !e.Exists()
		}
		if free {
			taken[aside] = true
			return aside, nil
		}
	}
}
