package dirstate

import (
	"fmt"
	"slices"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

// Choice says which conflicts to settle, and how. Package repo repeats it, and describes its fields.
type Choice struct {
	Paths []string
	Keys  []string
	Take  merge.Side
}

// Resolve marks the chosen conflicts as settled, and returns now with the side that was taken.
func (m *PendingMerge) Resolve(s objects.ReadWriter, now objects.Snapshot, o Choice) (objects.Snapshot, error) {
	chosen, err := m.choose(s, now, o)
	if err != nil {
		return objects.Snapshot{}, err
	}
	if o.Take != merge.None {
		now, err = m.take(s, now, chosen, o.Take)
		if err != nil {
			return objects.Snapshot{}, err
		}
	}
	for _, i := range chosen {
		m.Conflicts[i].Settled = true
	}
	return now, m.Restage(s, now, now)
}

// choose returns the indexes of the conflicts that o names.
func (m *PendingMerge) choose(r objects.Reader, now objects.Snapshot, o Choice) ([]int, error) {
	if len(o.Paths)+len(o.Keys) == 0 {
		return nil, fault.New(fault.ErrInvalid, "no conflict is named").Try(nextstep.NameConflict)
	}
	unsettled, err := m.unsettled(r, now, merge.StoreOpener(r))
	if err != nil {
		return nil, err
	}
	byName := m.byName()
	var chosen []int
	for _, key := range o.Keys {
		named := byName[conflictName{path: key, key: true}]
		if len(named) == 0 {
			return nil, fault.New(fault.ErrNotFound, "the key %q has no conflict", key).Try(nextstep.ListConflicts)
		}
		chosen = append(chosen, named...)
	}
	for _, path := range o.Paths {
		named := byName[conflictName{path: path}]
		if len(named) == 0 {
			named = slices.DeleteFunc(slices.Clone(unsettled), func(i int) bool { return !m.Conflicts[i].within(path) })
		}
		if len(named) == 0 && path != "" {
			return nil, fault.New(fault.ErrNotFound, "%q has no conflict", path).Try(nextstep.ListConflicts)
		}
		chosen = append(chosen, named...)
	}
	// A renamed file may have met another under its new name, and the two are settled together.
	for _, i := range chosen {
		if c := m.Conflicts[i].conflict(); c.Kind == merge.ConflictRename {
			for _, path := range c.Paths() {
				chosen = append(chosen, byName[conflictName{path: path}]...)
			}
		}
	}
	slices.Sort(chosen)
	return slices.Compact(chosen), nil
}

// take returns now with one side's version of the chosen conflicts.
func (m *PendingMerge) take(s objects.ReadWriter, now objects.Snapshot, chosen []int, side merge.Side) (objects.Snapshot, error) {
	var conflicts []merge.Conflict
	for _, i := range chosen {
		c, err := m.withVersions(s, m.Conflicts[i])
		if err != nil {
			return objects.Snapshot{}, err
		}
		conflicts = append(conflicts, c)
	}
	taken, err := merge.Take(s, now, conflicts, side)
	if err != nil {
		return objects.Snapshot{}, fmt.Errorf("cannot take %s: %w", side, err)
	}
	return taken, nil
}
