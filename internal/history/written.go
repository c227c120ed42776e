package history

import (
	"errors"
	"slices"

	"github.com/snap/snap/internal/repeats"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

const (
	renamed = "renamed" // as from [objects.Change.Status]
	left    = "left"    // a rename, listed under the old name
)

// Change is what a commit did to one path.
type Change struct{ Path, OldPath, Status string }

// written is where a commit differs from every one of its parents.
type written struct {
	files   []Change
	keys    []objects.Change
	origins []origin

	folded   bool
	unlisted int64 // the files that folding left out
}

// origin is the other name that a written file had in one of the parents.
type origin struct {
	path, oldPath string
	parent        int
}

// snapshotsOf reads the snapshots of a commit's parents, and its own. A first commit follows the empty snapshot.
func snapshotsOf(r objects.Reader, c objects.Commit) (before []objects.Snapshot, now objects.Snapshot, err error) {
	for _, id := range c.Parents {
		parent, err := objects.ReadCommit(r, id)
		if err != nil {
			return nil, now, err
		}
		snapshot, err := objects.ReadSnapshot(r, parent.Snapshot)
		if err != nil {
			return nil, now, err
		}
		before = append(before, snapshot)
	}
	if len(before) == 0 {
		before = append(before, objects.EmptySnapshot())
	}
	now, err = objects.ReadSnapshot(r, c.Snapshot)
	return before, now, err
}

func writtenBy(r objects.Reader, c objects.Commit) (w written, err error) {
	before, now, err := snapshotsOf(r, c)
	if err != nil {
		return w, err
	}
	var files, keys []objects.ID
	for _, parent := range before {
		files = append(files, parent.Files)
		keys = append(keys, parent.Keys)
	}
	if w.keys, err = differing(r, keys, now.Keys); err != nil {
		return w, err
	}
	changes, err := differing(r, files, now.Files)
	if errors.Is(err, errRepetitive) {
		w.folded = true
		w.files, w.unlisted, err = fold(r, files, now.Files)
		return w, err
	}
	if err != nil {
		return w, err
	}
	changes, err = merge.Renames(changes, merge.StoreOpener(r))
	if err != nil {
		return w, err
	}
	for _, c := range changes {
		w.files = append(w.files, Change{Path: c.Path, OldPath: c.OldPath, Status: c.Status()})
		if c.OldPath != "" && len(files) == 1 {
			w.origins = append(w.origins, origin{path: c.Path, oldPath: c.OldPath, parent: 0})
		}
	}
	if len(files) > 1 {
		w.origins, err = mergeOrigins(r, files, now.Files, changes)
	}
	return w, err
}

// differing lists the changes from the first parent's tree that no other parent's accounts for.
// What the first lacks and another has counts as modified. It fails with errRepetitive if they must be folded.
func differing(r objects.Reader, parents []objects.ID, tree objects.ID) (changes []objects.Change, err error) {
	visited := 0
	err = objects.EachChange(r, parents[0], tree, nil, func(c objects.Change) error {
		visited++
		if visited == measureAfter {
			if err := checkRepeats(r, repeats.Pair{From: parents[0], To: tree}); err != nil {
				return err
			}
		}
		for _, parent := range parents[1:] {
			now, err := objects.Lookup(r, tree, c.Path) // Unlike c.To, it is there when a file gives way to a directory.
			if err != nil {
				return err
			}
			e, err := objects.Lookup(r, parent, c.Path)
			if err != nil || e.Same(now) || e.Type == objects.Dir && now.Type == objects.Dir && e.Mode == now.Mode {
				return err
			}
			if !c.From.Exists() {
				c.From = e
			}
		}
		changes = append(changes, c)
		return nil
	})
	return changes, err
}

// mergeOrigins finds the files that one side of a merge edited under a name that the other side changed.
// It compares whole trees only with a parent that lacks one of the written files.
func mergeOrigins(r objects.Reader, parents []objects.ID, tree objects.ID, changes []objects.Change) (origins []origin, err error) {
	changes = slices.DeleteFunc(changes, func(c objects.Change) bool { return !c.To.Exists() })
	for i, parent := range parents {
		lacked := map[string]bool{}
		for _, c := range changes {
			e, err := objects.Lookup(r, parent, c.Path)
			if err != nil {
				return nil, err
			}
			if !e.Exists() {
				lacked[c.Path] = true
			}
		}
		if len(lacked) == 0 {
			continue
		}
		all, err := differing(r, []objects.ID{parent}, tree)
		if errors.Is(err, errRepetitive) {
			continue
		}
		if err != nil {
			return nil, err
		}
		all, err = merge.Renames(all, merge.StoreOpener(r))
		if err != nil {
			return nil, err
		}
		for _, c := range all {
			if c.OldPath != "" && lacked[c.Path] {
				origins = append(origins, origin{path: c.Path, oldPath: c.OldPath, parent: i})
			}
		}
	}
	return origins, nil
}
