package history

import (
	"slices"

	"github.com/snap/snap/internal/merge"
	"github.com/snap/snap/internal/objects"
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
}

// origin is the other name that a written file had in one of the parents.
type origin struct {
	path, oldPath string
	parent        int
}

func writtenBy(r objects.Reader, c objects.Commit) (w written, err error) {
	now, err := objects.ReadSnapshot(r, c.Snapshot)
	if err != nil {
		return w, err
	}
	var files, keys []objects.ID
	for _, id := range c.Parents {
		parent, err := objects.ReadCommit(r, id)
		if err != nil {
			return w, err
		}
		before, err := objects.ReadSnapshot(r, parent.Snapshot)
		if err != nil {
			return w, err
		}
		files, keys = append(files, before.Files), append(keys, before.Keys)
	}
	if len(files) == 0 {
		files, keys = append(files, objects.EmptyTree()), append(keys, objects.EmptyTree())
	}
	if w.keys, err = differing(r, keys, now.Keys); err != nil {
		return w, err
	}
	changes, err := differing(r, files, now.Files)
	if err == nil {
		changes, err = merge.Renames(changes, merge.StoreOpener(r))
	}
	if err != nil {
		return w, err
	}
	for _, c := range changes {
		if w.files = append(w.files, Change{c.Path, c.OldPath, c.Status()}); c.OldPath != "" && len(files) == 1 {
			w.origins = append(w.origins, origin{c.Path, c.OldPath, 0})
		}
	}
	if len(files) > 1 {
		w.origins, err = mergeOrigins(r, files, now.Files, changes)
	}
	return w, err
}

// differing lists the changes from the first parent's tree that no other parent's accounts for.
// What the first lacks and another has counts as modified.
func differing(r objects.Reader, parents []objects.ID, tree objects.ID) (changes []objects.Change, err error) {
	err = objects.EachChange(r, parents[0], tree, nil, func(c objects.Change) error {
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
			if e, err := objects.Lookup(r, parent, c.Path); err != nil {
				return nil, err
			} else if !e.Exists() {
				lacked[c.Path] = true
			}
		}
		if len(lacked) == 0 {
			continue
		}
		all, err := objects.Diff(r, parent, tree)
		if err == nil {
			all, err = merge.Renames(all, merge.StoreOpener(r))
		}
		if err != nil {
			return nil, err
		}
		for _, c := range all {
			if c.OldPath != "" && lacked[c.Path] {
				origins = append(origins, origin{c.Path, c.OldPath, i})
			}
		}
	}
	return origins, nil
}
