package merge

import (
	"errors"
	"syscall"

	"github.com/snap/snap/objects"
)

// contest is a file of the base that one side no longer has at its path, and
// that the other changed or removed too. Only such a file's renames matter: any
// other rename merges rightly as a deletion and an addition.
type contest struct {
	path string
	versions
}

// sideTree is one side's tree while renames are worked into it.
type sideTree struct {
	*objects.Editor
	renames map[string]objects.Change // by old path
}

// followRenames settles the contested files that were renamed, and edits the
// sides so that merging path by path does the rest: the merged content stands at
// the new name, and nothing at the old one.
func (m *treeMerge) followRenames(t trees) (trees, error) {
	if _, ok := pick(t.base, t.ours, t.theirs); ok {
		return t, nil
	}
	contests, err := m.contests(nil, "", t)
	if err != nil || len(contests) == 0 {
		return t, err
	}
	ours, err := m.sideTree(t.base, t.ours, Ours, contests)
	if err != nil {
		return t, err
	}
	theirs, err := m.sideTree(t.base, t.theirs, Theirs, contests)
	if err != nil {
		return t, err
	}
	f := follower{treeMerge: m, original: t, sides: map[Side]sideTree{Ours: ours, Theirs: theirs}}
	for _, c := range contests {
		if err := f.follow(c); err != nil {
			return t, err
		}
	}
	return f.editedTrees()
}

// contests appends those beneath dir, entering only what both sides changed.
func (m *treeMerge) contests(found []contest, dir string, t trees) ([]contest, error) {
	if t.base == t.ours || t.base == objects.EmptyTree() {
		return found, nil
	}
	err := m.changedByTheirs(dir, t, func(name string, v versions) (err error) {
		path := objects.Join(dir, name)
		leaves := v.each(onlyLeaf)
		if v.base.Type == objects.Dir {
			found, err = m.contests(found, path, v.subtrees())
		} else if renamable(v.base) && !v.ours.Same(v.base) && (!leaves.ours.Exists() || !leaves.theirs.Exists()) {
			found = append(found, contest{path, leaves})
		}
		return err
	})
	return found, err
}

// sideTree finds where one side moved the contested files that it lacks.
func (m *treeMerge) sideTree(base, tree objects.ID, side Side, contests []contest) (sideTree, error) {
	s := sideTree{objects.NewEditor(m.store, tree), map[string]objects.Change{}}
	gone := map[string]bool{}
	for _, c := range contests {
		if !c.side(side).Exists() {
			gone[c.path] = true
		}
	}
	if len(gone) == 0 {
		return s, nil
	}
	changes, err := objects.Diff(m.store, base, tree)
	if err != nil {
		return s, err
	}
	changes, err = findRenames(changes, StoreOpener(m.store), func(path string) bool { return gone[path] }, m.noteLimit)
	for _, c := range changes {
		if gone[c.OldPath] {
			s.renames[c.OldPath] = c
		}
	}
	return s, err
}

// follower edits both sides of a merge to follow the renames that either made.
type follower struct {
	*treeMerge
	original trees
	sides    map[Side]sideTree
}

// editedTrees stores both sides as they now stand.
func (f follower) editedTrees() (trees, error) {
	ours, err := f.sides[Ours].Tree()
	if err != nil {
		return trees{}, err
	}
	theirs, err := f.sides[Theirs].Tree()
	if err != nil {
		return trees{}, err
	}
	return trees{base: f.original.base, ours: ours, theirs: theirs}, nil
}

func (f follower) follow(c contest) error {
	ours, oursMoved := f.sides[Ours].renames[c.path]
	theirs, theirsMoved := f.sides[Theirs].renames[c.path]
	if oursMoved {
		c.ours = ours.To
	}
	if theirsMoved {
		c.theirs = theirs.To
	}
	switch {
	case oursMoved && theirsMoved && ours.Path == theirs.Path:
		return f.mergeAt(ours.Path, c.versions, Ours, Theirs)
	case oursMoved && theirsMoved:
		return f.disagree(c, map[Side]string{Ours: ours.Path, Theirs: theirs.Path})
	case oursMoved:
		return f.movedBy(Ours, Theirs, c, ours.Path)
	case theirsMoved:
		return f.movedBy(Theirs, Ours, c, theirs.Path)
	}
	return nil
}

// movedBy follows a rename that only mover made.
func (f follower) movedBy(mover, other Side, c contest, to string) error {
	switch kept := c.side(other); kept.Type {
	case c.base.Type:
		if err := f.sides[other].Set(c.path, objects.Entry{}); err != nil {
			return err
		}
		f.emptied[objects.Parent(c.path)] = true
		return f.mergeAt(to, c.versions, mover)
	case 0:
		// If the other side has that name too, it rewrote the file past recognition.
		e, err := f.sides[other].Get(to)
		if err != nil || onlyLeaf(e).Exists() {
			return err
		}
		return f.disagree(c, map[Side]string{mover: to})
	}
	return nil // what replaced the file is of another type, and does not move with it
}

// mergeAt puts the merged file at path in the given sides.
func (f follower) mergeAt(path string, v versions, sides ...Side) error {
	merged, err := f.leafWithConflict(path, v)
	if err != nil {
		return err
	}
	for _, side := range sides {
		if err := f.sides[side].Set(path, merged); err != nil {
			return err
		}
	}
	return nil
}

// disagree handles a file renamed two ways, or renamed and deleted. names has
// the new name on each side that gave it one.
func (f follower) disagree(c contest, names map[Side]string) error {
	if f.Prefer == None {
		conflict := c.conflict(c.path, ConflictRename)
		conflict.OursPath, conflict.TheirsPath = names[Ours], names[Theirs]
		f.conflicts[c.path] = conflict
		apart, err := f.tipsChoseApart(names)
		if err != nil {
			return err
		}
		if apart {
			return f.undoRenames(c, names)
		}
		return f.keepNames(c, names)
	}
	for side, name := range names {
		var err error
		if side != f.Prefer {
			err = f.remove(f.sides[side], name)
		} else if len(names) > 1 {
			err = f.mergeAt(name, c.versions, side)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// keepNames puts both sides' edits under each new name, so that whichever name
// is chosen has them. If the edits clash too, each name keeps its own side's.
func (f follower) keepNames(c contest, names map[Side]string) error {
	kept := c.base
	clean := false
	if len(names) > 1 {
		merged, clash, err := f.leaf(c.path, c.versions)
		if err != nil {
			return err
		}
		kept = merged
		clean = clash == nil
	}
	if !clean && !f.virtual() {
		return nil
	}
	for side, name := range names {
		if err := f.sides[side].Set(name, kept); err != nil {
			return err
		}
	}
	return nil
}

// tipsChoseApart reports whether each of the merger's tips has just one of a
// file's two new names, and not the same one. With both names in the base, each
// tip would seem to have deleted one, and the file would vanish in a clean merge.
// It does in git.
func (f follower) tipsChoseApart(names map[Side]string) (bool, error) {
	if len(names) < 2 || f.depth != 1 {
		return false, nil
	}
	chosen := map[Side]bool{}
	for _, tip := range f.tips {
		var held []Side
		for side, name := range names {
			e, err := objects.Lookup(f.store, tip, name)
			if err != nil {
				return false, err
			}
			if onlyLeaf(e).Exists() {
				held = append(held, side)
			}
		}
		if len(held) == 1 {
			chosen[held[0]] = true
		}
	}
	return len(chosen) == 2, nil
}

// undoRenames puts the base's file back on both sides, so that the next merge meets the same conflict.
func (f follower) undoRenames(c contest, names map[Side]string) error {
	for side, name := range names {
		tree := f.sides[side]
		if err := f.remove(tree, name); err != nil {
			return err
		}
		// A file may have taken the place of a directory above it.
		if err := tree.setIfAbsent(c.path, c.base); err != nil && !errors.Is(err, syscall.ENOTDIR) {
			return err
		}
	}
	return nil
}

func (s sideTree) setIfAbsent(path string, e objects.Entry) error {
	typ, err := s.Type(path)
	if err != nil || typ != 0 {
		return err
	}
	return s.Set(path, e)
}

// remove deletes path and the directories that were there only to hold it.
func (f follower) remove(s sideTree, path string) error {
	if err := s.Set(path, objects.Entry{}); err != nil {
		return err
	}
	return pruneEmpty(f.store, s.Editor, objects.Parent(path), f.original.base)
}
