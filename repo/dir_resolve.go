package repo

import (
	"context"
	"fmt"
	"slices"

	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

// ResolveOptions says which conflicts [Dir.Resolve] settles, and how.
type ResolveOptions struct {
	// Paths are conflicted paths. A directory stands for the unsettled conflicts
	// beneath it, and the root, "", for all of them, keys included.
	Paths []string
	Keys  []string
	// Take is the side whose whole version is written. If it is neither, what is there now is kept.
	Take Side
}

// Resolve settles conflicts of the merge or revert in progress, so that [Dir.Commit]
// can end it. What it overwrites is saved first. A conflict that was settled
// can be named again, to take the other side.
func (d *Dir) Resolve(ctx context.Context, o ResolveOptions) (Update, error) {
	if err := checkPaths(o.Paths); err != nil {
		return Update{}, err
	}
	t, err := d.takeTurn(ctx)
	if err != nil {
		return Update{}, err
	}
	defer t.end()
	if t.state.Merge == nil {
		return Update{}, refuse(ErrNotFound, "there is no merge or revert in progress").try("`snap restore --from REV PATH` takes a file from any revision")
	}
	r, err := t.replace(ctx, "resolving conflicts", objects.Snapshot{})
	if err != nil {
		return Update{}, err
	}
	pending := t.state.Merge.clone()
	chosen, err := pending.choose(t.batch, r.present, o)
	if err != nil {
		return Update{}, err
	}
	r.target = r.present
	if o.Take != merge.None {
		if r.target, err = pending.take(t.batch, r.present, chosen, o.Take); err != nil {
			return Update{}, err
		}
	}
	for _, i := range chosen {
		pending.Conflicts[i].Settled = true
	}
	if err := pending.restage(t.batch, r.target, r.target); err != nil {
		return Update{}, err
	}
	r.next = t.state.position
	r.next.Merge = pending
	return t.rewrite(ctx, r)
}

// choose returns the indexes of the conflicts that o names.
func (m *pendingMerge) choose(r objects.Reader, now objects.Snapshot, o ResolveOptions) ([]int, error) {
	if len(o.Paths)+len(o.Keys) == 0 {
		return nil, refuse(ErrInvalid, "no conflict is named").try("`snap status` lists them")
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
			return nil, refuse(ErrNotFound, "the key %q has no conflict", key).try("`snap status` lists the conflicts")
		}
		chosen = append(chosen, named...)
	}
	for _, path := range o.Paths {
		named := byName[conflictName{path: path}]
		if len(named) == 0 {
			named = slices.DeleteFunc(slices.Clone(unsettled), func(i int) bool { return !m.Conflicts[i].within(path) })
		}
		if len(named) == 0 && path != "" {
			return nil, refuse(ErrNotFound, "%q has no conflict", path).try("`snap status` lists the conflicts")
		}
		chosen = append(chosen, named...)
	}
	// A renamed file may have met another under its new name, and the two are settled together.
	for _, i := range chosen {
		if c := m.Conflicts[i].conflict(); c.Kind == ConflictRename {
			for _, path := range c.Paths() {
				chosen = append(chosen, byName[conflictName{path: path}]...)
			}
		}
	}
	slices.Sort(chosen)
	return slices.Compact(chosen), nil
}

// take returns now with one side's version of the chosen conflicts.
func (m *pendingMerge) take(s objects.ReadWriter, now objects.Snapshot, chosen []int, side Side) (objects.Snapshot, error) {
	var conflicts []Conflict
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
