package repo

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

// Diff is what differs between two versions.
type Diff struct {
	Changes []Change // files, with renames found
	Keys    []Change // each Path is a key
	Links   bool     // the hard-link groups differ
	// RenameLimits says which limits, if any, may have left a rename as a deletion and an addition.
	RenameLimits []string
	// Open reads either side of one of Changes, and OpenKey of one of Keys.
	Open, OpenKey Opener
}

// Empty reports whether nothing differs.
func (d Diff) Empty() bool { return len(d.Changes)+len(d.Keys) == 0 && !d.Links }

// Diff compares two revisions, or only the given paths of them.
func (s *Store) Diff(ctx context.Context, from, to string, paths ...string) (Diff, error) {
	ctx = s.askOnce(ctx)
	a, err := s.Resolve(ctx, from)
	if err != nil {
		return Diff{}, err
	}
	b, err := s.Resolve(ctx, to)
	if err != nil {
		return Diff{}, err
	}
	return s.diff(a, b, paths)
}

// Changes is what a commit changed from its first parent.
func (s *Store) Changes(_ context.Context, c Commit, paths ...string) (Diff, error) {
	parent, err := s.firstParent(c.Commit)
	if err != nil {
		return Diff{}, err
	}
	return s.diff(parent, c.Revision(), paths)
}

func (s *Store) diff(a, b Revision, paths []string) (Diff, error) {
	from, to, err := snapshots(s.packs, a, b)
	if err != nil {
		return Diff{}, err
	}
	d, err := diffSnapshots(s.packs, from, to, paths, merge.StoreOpener(s.packs))
	s.warnOfLimits(d)
	return d, err
}

func (s *Store) warnOfLimits(d Diff) {
	for _, limit := range d.RenameLimits {
		s.options.Warn(limit)
	}
}

func diffSnapshots(r objects.Reader, from, to objects.Snapshot, paths []string, open Opener) (d Diff, err error) {
	d = Diff{Open: open, OpenKey: merge.StoreOpener(r)}
	if d.Changes, err = objects.Diff(r, from.Files, to.Files, paths...); err != nil {
		return Diff{}, err
	}
	noteLimit := func(limit string) { d.RenameLimits = append(d.RenameLimits, limit) }
	if d.Changes, err = merge.RenamesOrWarn(d.Changes, open, noteLimit); err != nil || !wholeTree(paths) {
		return d, err
	}
	d.Links = from.Links != to.Links
	d.Keys, err = objects.Diff(r, from.Keys, to.Keys)
	for i := range d.Keys {
		d.Keys[i].Path = objects.KeyOf(d.Keys[i].Path)
	}
	return d, err
}

func wholeTree(paths []string) bool { return len(paths) == 0 || slices.Contains(paths, "") }

// Tally counts the files, and the empty directories, that differ between two versions.
type Tally struct{ Added, Modified, Deleted int }

// Total is the sum of the counts.
func (t Tally) Total() int { return t.Added + t.Modified + t.Deleted }

func (t *Tally) count(c Change) {
	switch {
	case !c.From.Exists():
		t.Added++
	case !c.To.Exists():
		t.Deleted++
	default:
		t.Modified++
	}
}

func tallyOf(changes []Change) (t Tally) {
	for _, c := range changes {
		t.count(c)
	}
	return t
}

// tally also words the change, for a commit that was given no message.
func tally(r objects.Reader, from, to objects.Snapshot) (t Tally, summary string, err error) {
	var first string
	err = objects.EachChange(r, from.Files, to.Files, nil, func(c Change) error {
		first = cmp.Or(first, c.Path)
		t.count(c)
		return nil
	})
	if err != nil {
		return t, "", err
	}
	verb := "Update"
	switch t.Total() {
	case 0:
		keys, err := objects.Diff(r, from.Keys, to.Keys)
		switch {
		case len(keys) == 0:
			return t, "Change no files", err
		case len(keys) > 1:
			return t, "Update " + words.Count(len(keys), "key"), err
		case keys[0].To.Exists():
			return t, "Set key " + objects.KeyOf(keys[0].Path), err
		}
		return t, "Delete key " + objects.KeyOf(keys[0].Path), err
	case t.Added:
		verb = "Add"
	case t.Deleted:
		verb = "Delete"
	}
	if t.Total() > 1 {
		return t, fmt.Sprintf("%s %s and %d more", verb, first, t.Total()-1), err
	}
	return t, verb + " " + first, err
}
