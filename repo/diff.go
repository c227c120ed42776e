package repo

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/snap/snap/internal/hunks"
	"github.com/snap/snap/internal/report"
	"github.com/snap/snap/internal/trees"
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
	ctx = s.ledger.Gate.AskOnce(ctx)
	a, err := s.Resolve(ctx, from)
	if err != nil {
		return Diff{}, err
	}
	b, err := s.Resolve(ctx, to)
	if err != nil {
		return Diff{}, err
	}
	return s.diff(ctx, a, b, paths)
}

// Changes is what a commit changed from its first parent.
func (s *Store) Changes(ctx context.Context, c Commit, paths ...string) (Diff, error) {
	parent, err := s.ledger.Graph(ctx).FirstParent(c.Commit)
	if err != nil {
		return Diff{}, err
	}
	return s.diff(ctx, parent, c.Revision(), paths)
}

func (s *Store) diff(ctx context.Context, a, b Revision, paths []string) (Diff, error) {
	stored := s.ledger.Objects(ctx)
	from, to, err := objects.SnapshotsOf(stored, a, b)
	if err != nil {
		return Diff{}, err
	}
	d, err := diffSnapshots(stored, from, to, paths, merge.StoreOpener(stored))
	if err != nil {
		return Diff{}, err
	}
	d.warnOfLimits(s.ledger.Report)
	d.Open = merge.StoreOpener(lastingReader(ctx, s.ledger))
	d.OpenKey = d.Open
	return d, nil
}

func (d Diff) warnOfLimits(r report.Reporter) {
	for _, limit := range d.RenameLimits {
		r.Warn(limit)
	}
}

func diffSnapshots(r objects.Reader, from, to objects.Snapshot, paths []string, open Opener) (Diff, error) {
	d := Diff{Open: open, OpenKey: merge.StoreOpener(r)}
	changes, err := objects.Diff(r, from.Files, to.Files, paths...)
	if err != nil {
		return Diff{}, err
	}
	d.Changes, err = merge.RenamesOrWarn(changes, open, func(limit string) { d.RenameLimits = append(d.RenameLimits, limit) })
	if err != nil || !trees.IsWhole(paths) {
		return d, err
	}
	d.Links = from.Links != to.Links
	d.Keys, err = objects.Diff(r, from.Keys, to.Keys)
	for i := range d.Keys {
		d.Keys[i].Path = objects.KeyOf(d.Keys[i].Path)
	}
	return d, err
}

// Only returns the changes to the files that match selects. A rename with one name selected is an addition or a deletion.
// If match is nil, that is all of d.
func (d Diff) Only(match func(path string) bool) Diff {
	if match == nil {
		return d
	}
	only := Diff{RenameLimits: d.RenameLimits, Open: d.Open, OpenKey: d.OpenKey}
	for _, c := range d.Changes {
		hasOld, hasNew := match(cmp.Or(c.OldPath, c.Path)), match(c.Path)
		switch {
		case hasOld && hasNew:
			only.Changes = append(only.Changes, c)
		case hasOld:
			only.Changes = append(only.Changes, Change{Path: c.OldPath, From: c.From})
		case hasNew:
			only.Changes = append(only.Changes, Change{Path: c.Path, To: c.To})
		}
	}
	slices.SortStableFunc(only.Changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return only
}

// Pick is one of the changes of a [Diff], and what was chosen of it.
type Pick struct {
	Change
	// Edits numbers the chosen runs of changed lines, from 0. With none, the change is chosen whole.
	Edits []int
}

func picksOf(picks []Pick) []hunks.Pick {
	return convertAll(picks, func(p Pick) hunks.Pick { return hunks.Pick(p) })
}
