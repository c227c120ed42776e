// Package hunks takes only the chosen parts of a change to a snapshot.
package hunks

import (
	"cmp"
	"slices"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/patch"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/objects"
)

// Pick is a change that someone was shown, and what they chose of it.
type Pick struct {
	objects.Change
	Edits []int // As in [patch.Hunk]. With none, it is taken whole.
}

// Take returns from with the picked parts of its change into to. It fails if a file is no longer as it was shown.
func Take(s objects.ReadWriter, from, to objects.Snapshot, picks []Pick) (objects.Snapshot, error) {
	if err := checkShown(s, from, to, picks); err != nil {
		return objects.Snapshot{}, err
	}
	return splice(s, from, to, picks, func(p Pick) (objects.Entry, error) {
		blob, err := patch.Part(s, p.Change, func(edit int) bool { return slices.Contains(p.Edits, edit) })
		return objects.FileEntry(blob, p.From.Mode), err
	})
}

// Drop is [Take] the other way: it returns to without the picked parts.
func Drop(s objects.ReadWriter, from, to objects.Snapshot, picks []Pick) (objects.Snapshot, error) {
	if err := checkShown(s, from, to, picks); err != nil {
		return objects.Snapshot{}, err
	}
	return splice(s, to, from, picks, func(p Pick) (objects.Entry, error) {
		blob, err := patch.Part(s, p.Change, func(edit int) bool { return !slices.Contains(p.Edits, edit) })
		return objects.FileEntry(blob, p.To.Mode), err
	})
}

// Paths lists all the names of the picked files.
func Paths(picks []Pick) (paths []string) {
	for _, p := range picks {
		if p.OldPath != "" {
			paths = append(paths, p.OldPath)
		}
		paths = append(paths, p.Path)
	}
	return paths
}

func checkShown(r objects.Reader, from, to objects.Snapshot, picks []Pick) error {
	check := func(in objects.Snapshot, path string, shown objects.Entry) error {
		e, err := objects.Lookup(r, in.Files, path)
		if err == nil && !e.Same(shown) && shown.Type != objects.Dir && e.Type != objects.Dir {
			return fault.New(fault.ErrDirty, "%q has changed since it was shown", path).Advise("nothing was done; look again")
		}
		return err
	}
	for _, p := range picks {
		if err := check(from, cmp.Or(p.OldPath, p.Path), p.From); err != nil {
			return err
		}
		if err := check(to, p.Path, p.To); err != nil {
			return err
		}
	}
	return nil
}

// splice returns onto with the files that were picked whole from source, and the others as part makes them.
func splice(s objects.ReadWriter, onto, source objects.Snapshot, picks []Pick, part func(Pick) (objects.Entry, error)) (_ objects.Snapshot, err error) {
	wanted := objects.NewEditor(s, source.Files)
	for _, p := range picks {
		if len(p.Edits) == 0 {
			continue
		}
		e, err := part(p)
		if err != nil {
			return objects.Snapshot{}, err
		}
		if err := wanted.Set(p.Path, e); err != nil {
			return objects.Snapshot{}, err
		}
	}
	source.Files, err = wanted.Tree()
	if err != nil {
		return objects.Snapshot{}, err
	}
	return trees.Splice(s, onto, source, Paths(picks))
}
