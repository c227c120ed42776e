package merge

import (
	"slices"

	"github.com/snap/snap/objects"
)

// History loads a commit. Each commit's Generation must exceed that of every
// parent that History gives it; walks rely on that, and never on clocks.
type History func(objects.ID) (objects.Commit, error)

// Bases returns the common ancestors of a and b that are no ancestor of another,
// highest generation first. Unrelated commits have none.
func Bases(h History, a, b objects.ID) ([]objects.ID, error) {
	return bases(h, []objects.ID{a}, b)
}

// bases is Bases for b and an imagined merge of the commits in a. The walk meets
// children before parents, so a commit's marks are final when it is taken. It
// ends once either side has nothing left that is not behind a base.
func bases(h History, a []objects.ID, b objects.ID) ([]objects.ID, error) {
	w := newWalk(h)
	if err := w.mark(fromA, a...); err != nil {
		return nil, err
	}
	if err := w.mark(fromB, b); err != nil {
		return nil, err
	}
	var found []objects.ID
	for w.waiting[fromA|fromB] > 0 || w.waiting[fromA] > 0 && w.waiting[fromB] > 0 {
		c := w.next()
		if c.marks == fromA|fromB {
			found = append(found, c.id)
			c.marks |= behindBase
		}
		if err := w.mark(c.marks, c.parents...); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// IsAncestor reports whether ancestor is of, or is reached from it through parents.
func IsAncestor(h History, ancestor, of objects.ID) (bool, error) {
	w := newWalk(h)
	if err := w.mark(fromA, ancestor); err != nil {
		return false, err
	}
	for from := []objects.ID{of}; ; {
		if err := w.mark(fromB, from...); err != nil {
			return false, err
		}
		c := w.next()
		if c.id == ancestor {
			return c.marks&fromB != 0, nil
		}
		from = c.parents
	}
}

// BaseSnapshot returns the base for merging commits a and b, or nil if they are
// unrelated. Several bases are merged into one first, as git does; that may write
// objects to s, and leave conflict markers in the result.
func BaseSnapshot(s objects.ReadWriter, h History, a, b objects.ID) (*objects.Snapshot, error) {
	m := merger{store: s, Options: Options{Strict: true}}
	for _, tip := range [...]objects.ID{a, b} {
		c, err := h(tip)
		if err != nil {
			return nil, err
		}
		snapshot, err := objects.ReadSnapshot(s, c.Snapshot)
		if err != nil {
			return nil, err
		}
		m.tips = append(m.tips, snapshot.Files)
	}
	return m.baseSnapshot(h, []objects.ID{a}, b)
}

func (m merger) baseSnapshot(h History, a []objects.ID, b objects.ID) (*objects.Snapshot, error) {
	m.depth++
	found, err := bases(h, a, b)
	if err != nil {
		return nil, err
	}
	commits := map[objects.ID]objects.Commit{}
	for _, id := range found {
		if commits[id], err = h(id); err != nil {
			return nil, err
		}
	}
	// The order decides which side of a conflict comes first. git takes the oldest first.
	slices.Reverse(found)
	slices.SortStableFunc(found, func(x, y objects.ID) int { return commits[x].Committer.When.Compare(commits[y].Committer.When) })
	var merged *objects.Snapshot
	for i, id := range found {
		next, err := objects.ReadSnapshot(m.store, commits[id].Snapshot)
		if err != nil {
			return nil, err
		}
		if merged != nil {
			base, err := m.baseSnapshot(h, found[:i], id)
			if err != nil {
				return nil, err
			}
			r, err := m.snapshots(base, *merged, next)
			if err != nil {
				return nil, err
			}
			next = r.Snapshot
		}
		merged = &next
	}
	return merged, nil
}
