package merge

import (
	"errors"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/snap/snap/objects"
)

// followDirectories finds the files that one side added to a directory which the
// other renamed. As in git, each moves to the new directory and is a conflict,
// since only a person knows where it belongs.
func (m *treeMerge) followDirectories(t trees) (trees, error) {
	if !m.Directories {
		return t, nil
	}
	added := map[Side][]objects.Change{}
	gone := map[Side][]string{}
	if err := m.findStrays("", t, added, gone); err != nil || len(added) == 0 {
		return t, err
	}
	roots := map[Side]objects.ID{Ours: t.ours, Theirs: t.theirs}
	f := follower{
		treeMerge: m,
		original:  t,
		sides: map[Side]sideTree{
			Ours: {Editor: objects.NewEditor(m.store, t.ours)}, Theirs: {Editor: objects.NewEditor(m.store, t.theirs)},
		},
	}
	for _, sides := range [...][2]Side{{Ours, Theirs}, {Theirs, Ours}} {
		adder, mover := sides[0], sides[1]
		if len(added[adder]) == 0 || m.Prefer == adder {
			continue
		}
		names, err := m.directoryNames(t.base, roots[mover], gone[mover], added[adder])
		if err != nil {
			return t, err
		}
		for _, c := range added[adder] {
			if err := f.moveStray(c, names, adder, roots[mover]); err != nil {
				return t, err
			}
		}
	}
	return f.editedTrees()
}

// findStrays lists, by side, the files added beneath directories that the other no longer has, and those directories.
func (m *treeMerge) findStrays(dir string, t trees, added map[Side][]objects.Change, gone map[Side][]string) error {
	if t.base == t.ours || t.base == objects.EmptyTree() {
		return nil
	}
	return m.changedByTheirs(dir, t, func(name string, v versions) error {
		inner := objects.Join(dir, name)
		adder, mover := Ours, Theirs
		v = v.each(onlyDir)
		switch {
		case !v.base.Exists(), !v.ours.Exists() && !v.theirs.Exists():
			return nil
		case v.ours.Exists() && v.theirs.Exists():
			return m.findStrays(inner, v.subtrees(), added, gone)
		case v.theirs.Exists():
			adder, mover = Theirs, Ours
		}
		gone[mover] = append(gone[mover], inner)
		return objects.Compare(m.store, v.base.ID, v.side(adder).ID, func(c objects.Change) error {
			if !c.From.Exists() && onlyLeaf(c.To).Exists() {
				c.Path = objects.Join(inner, c.Path)
				added[adder] = append(added[adder], c)
			}
			return nil
		})
	})
}

// directoryNames maps each directory that was given a file to the one that took
// more of its files than any other did, or to itself if there is a tie.
func (m *treeMerge) directoryNames(base, mover objects.ID, gone []string, added []objects.Change) (map[string]string, error) {
	votes := map[string]map[string]int{}
	for _, c := range added {
		votes[objects.Parent(c.Path)] = map[string]int{}
	}
	changes, err := objects.Diff(m.store, base, mover)
	if err != nil {
		return nil, err
	}
	changes, err = findRenames(changes, StoreOpener(m.store), func(name string) bool {
		return slices.ContainsFunc(gone, func(dir string) bool { return objects.Within(name, dir) })
	}, m.noteLimit)
	if err != nil {
		return nil, err
	}
	for _, c := range changes {
		for from, to := objects.Parent(c.OldPath), objects.Parent(c.Path); from != ""; from, to = objects.Parent(from), objects.Parent(to) {
			if votes[from] != nil {
				votes[from][to]++
			}
			if path.Base(from) != path.Base(to) {
				break
			}
		}
	}
	names := map[string]string{}
	for from, counts := range votes {
		most := 0
		for to, n := range counts {
			if n > most {
				most = n
				names[from] = to
			} else if n == most {
				names[from] = from
			}
		}
	}
	return names, nil
}

// moveStray moves an added file along with the nearest renamed directory above it, unless its new name is taken.
func (f follower) moveStray(c objects.Change, names map[string]string, adder Side, mover objects.ID) error {
	dir := objects.Parent(c.Path)
	for ; dir != ""; dir = objects.Parent(dir) {
		if _, renamed := names[dir]; renamed {
			break
		}
	}
	if dir == "" {
		return nil
	}
	to := objects.Join(names[dir], strings.TrimPrefix(c.Path, dir+"/"))
	for _, tree := range [...]*objects.Editor{f.sides[adder].Editor, objects.NewEditor(f.store, mover), objects.NewEditor(f.store, f.original.base)} {
		typ, err := tree.Type(to)
		if typ != 0 || errors.Is(err, syscall.ENOTDIR) {
			to = c.Path
			break
		}
		if err != nil {
			return err
		}
	}
	if f.Prefer == None {
		conflict := &Conflict{Path: c.Path, Kind: ConflictRename, Ours: &c.To, OursPath: to}
		if adder == Theirs {
			conflict = &Conflict{Path: c.Path, Kind: ConflictRename, Theirs: &c.To, TheirsPath: to}
		}
		f.conflicts[c.Path] = conflict
	}
	if to == c.Path {
		return nil
	}
	if err := f.sides[adder].Set(to, c.To); err != nil {
		return err
	}
	return f.remove(f.sides[adder], c.Path)
}
