package graph

import (
	"fmt"
	"slices"

	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// CheckWhole fails unless r holds all that the targets lead to, well formed. An id alone proves nothing:
// a killed writer or gc can leave an object without its parts, and what comes from elsewhere may be anything.
//
// The history of the commits in whole is known to be so, and is not looked at. The commits themselves
// must be in the graph's own objects. checked is called after each.
func (g Graph) CheckWhole(r objects.Reader, whole []objects.ID, targets []refs.Target, checked func()) error {
	seen := map[objects.ID]bool{}
	var tips []objects.ID
	for _, t := range targets {
		if t.IsZero() {
			continue
		}
		if err := checkContent(r, objects.Part{Kind: t.Kind, ID: t.ID}, seen); err != nil {
			return err
		}
		at, err := Peel(r, t.Kind, t.ID)
		if err != nil {
			return err
		}
		if at.Kind != objects.KindCommit {
			continue
		}
		c, err := objects.ReadCommit(r, at.ID)
		if err != nil {
			return err
		}
		if c.Snapshot != t.Snapshot {
			return &objects.CorruptError{Kind: at.Kind, ID: at.ID, Reason: "its snapshot is not the one that the log names"}
		}
		tips = append(tips, at.ID)
	}
	for c, err := range g.Walk(Range{Tips: tips, Hidden: whole}) {
		if err != nil {
			return err
		}
		if err := checkStoredCommit(r, c.ID, seen); err != nil {
			return fmt.Errorf("commit %s: %w", c.ID.Short(), err)
		}
		checked()
	}
	return nil
}

// checkStoredCommit checks a commit as it is stored, not as a graft shows it.
func checkStoredCommit(r objects.Reader, id objects.ID, seen map[objects.ID]bool) error {
	c, err := objects.ReadCommit(r, id)
	if err != nil {
		return err
	}
	if err := CheckCommit(r, id, c); err != nil {
		return err
	}
	return checkContent(r, objects.Part{Kind: objects.KindTree, ID: c.Origin.Annex}, seen)
}

// CheckCommit fails unless c fits its parents, and all that it adds to the first is there and well formed.
func CheckCommit(r objects.Reader, id objects.ID, c objects.Commit) error {
	generation := uint64(1)
	if c.Shallow {
		generation = objects.CutGeneration
	}
	var first objects.Revision
	for _, parentID := range slices.Backward(c.Parents) {
		parent, err := objects.ReadCommit(r, parentID)
		if err != nil {
			return err
		}
		generation = max(generation, parent.Generation+1)
		first = objects.Revision{Commit: parentID, CA: parent.Snapshot}
	}
	if c.Generation != generation {
		return &objects.CorruptError{Kind: objects.KindCommit, ID: id, Reason: "its generation does not follow from its parents'"}
	}
	return CheckSnapshot(r, objects.Revision{Commit: id, CA: c.Snapshot}, first)
}

// CheckSnapshot fails unless r holds all that the snapshot at adds to one that is known to be whole.
func CheckSnapshot(r objects.Reader, at, whole objects.Revision) error {
	from, to, err := objects.SnapshotsOf(r, whole, at)
	if err != nil {
		return err
	}
	return objects.CheckSnapshot(r, to, from)
}

// checkContent fails unless r has root and all beneath it, short of any commit.
func checkContent(r objects.Reader, root objects.Part, seen map[objects.ID]bool) error {
	const deepest = 32 * objects.MaxDepth
	depth := 0
	enter := func(p objects.Part) ([]objects.Part, error) {
		if !IsStored(p) || p.Kind == objects.KindCommit || seen[p.ID] {
			return nil, nil
		}
		seen[p.ID] = true
		if depth > deepest {
			return nil, &objects.CorruptError{Kind: p.Kind, ID: p.ID, Reason: "it is nested too deeply"}
		}
		_, parts, err := ReadParts(r, p)
		if len(parts) > 0 {
			depth++
		}
		return parts, err
	}
	return Traverse(root, enter, func(objects.Part, []objects.Part) { depth-- })
}
