package repo

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

// MergeOptions tunes [Store.Merge] and [Dir.Merge].
type MergeOptions struct {
	// Base is the version both sides started from. Commits find their own;
	// without one, a path whose two versions differ is a conflict.
	Base    string
	Prefer  Side // settles what still conflicts after the line merge
	Strict  bool // as in git, edits to neighbouring lines conflict
	Message string
	// NoFastForward makes a Dir commit a merge even when it could just move ahead.
	NoFastForward bool
	// AllowUnrelatedHistories merges two commits that have no common ancestor.
	// Without it or Base, that fails with [ErrInvalid].
	AllowUnrelatedHistories bool
}

// Merged is the outcome of [Store.Merge].
type Merged struct {
	Revision   // an unlabelled result; zero if there are conflicts
	Conflicts  []Conflict
	Neighbours []string // paths merged only because edits to neighbouring lines were both kept
	// RenameLimits is as in [Diff]. An edit to a file whose rename was missed is a conflict.
	RenameLimits []string
	// Open reads any version of a conflicted file, the one with markers too.
	Open Opener
}

// Merge combines two revisions and moves no label. Conflicts are an outcome, not an error.
func (s *Store) Merge(ctx context.Context, ours, theirs string, o MergeOptions) (Merged, error) {
	b, err := s.beginWrite(ctx)
	if err != nil {
		return Merged{}, err
	}
	defer b.Close()
	ctx = s.askOnce(ctx)
	var sides [2]Revision
	for i, rev := range [...]string{ours, theirs} {
		if sides[i], err = s.resolveWhole(ctx, rev, sides[0]); err != nil {
			return Merged{}, err
		}
	}
	result, err := s.mergeRevisions(ctx, b, sides[0], sides[1], o)
	if err != nil {
		return Merged{}, err
	}
	merged := Merged{Conflicts: result.Conflicts, Neighbours: result.Neighbours, RenameLimits: result.RenameLimits, Open: merge.StoreOpener(s.packs)}
	if len(result.Conflicts) > 0 {
		return merged, b.Sync()
	}
	// The commits behind bare CA ids become the parents, so that their provenance survives.
	for i := range sides {
		if sides[i].Commit.IsZero() {
			if sides[i], err = s.producer(ctx, sides[i].CA); err != nil {
				return Merged{}, err
			}
		}
	}
	message := cmp.Or(o.Message, fmt.Sprintf("Merge %s into %s", abbreviate(theirs), abbreviate(ours)))
	if merged.Revision, err = s.newCommit(b, result.Snapshot, objects.Commit{Message: message}, slices.Compact(sides[:])...); err != nil {
		return Merged{}, err
	}
	if err := s.mayMove(ctx, request{ref: results}, merged.CA); err != nil {
		return Merged{}, err
	}
	_, err = s.keep(ctx, b, request{message: subject(message)}, merged.Revision)
	return merged, err
}

// MergeBases returns the newest commits that both revisions descend from. Unrelated ones have none.
func (s *Store) MergeBases(ctx context.Context, a, b string) ([]ID, error) {
	left, err := s.ReadCommit(ctx, a)
	if err != nil {
		return nil, err
	}
	right, err := s.ReadCommit(ctx, b)
	if err != nil {
		return nil, err
	}
	return merge.Bases(s.readCommit, left.ID, right.ID)
}

// abbreviate shortens a revision as typed, for a message.
func abbreviate(rev string) string {
	if id, err := objects.ParseID(rev); err == nil {
		return id.Short()
	}
	return cmp.Or(rev, "HEAD")
}

// resolveWhole resolves a revision that history is about to be built on.
func (s *Store) resolveWhole(ctx context.Context, rev string, known Revision) (Revision, error) {
	r, err := s.resolve(ctx, rev)
	if err != nil {
		return Revision{}, err
	}
	if r.Commit.IsZero() {
		if logged, err := s.findLogged(ctx, results, r.Revision); err != nil || !logged.IsZero() {
			return r.Revision, err
		}
	}
	return r.Revision, s.checkWhole(ctx, known, r)
}

func (s *Store) mergeRevisions(ctx context.Context, b objects.ReadWriter, ours, theirs Revision, o MergeOptions) (merge.Result, error) {
	left, right, err := snapshots(b, ours, theirs)
	if err != nil {
		return merge.Result{}, err
	}
	base, err := s.mergeBase(ctx, b, ours, theirs, o)
	if err != nil {
		return merge.Result{}, err
	}
	before := left
	if base != nil {
		before = *base
	}
	if err := checkRepeats(b, "merging "+theirs.Short(), before, right); err != nil {
		return merge.Result{}, err
	}
	rules := s.mergeRules(o)
	rules.Directories = true
	return merge.Snapshots(b, base, left, right, rules)
}

// mergeBase returns the version that both sides started from, or nil for a two-way merge.
func (s *Store) mergeBase(ctx context.Context, b objects.ReadWriter, ours, theirs Revision, o MergeOptions) (*objects.Snapshot, error) {
	if o.Base != "" {
		named, err := s.Snapshot(ctx, o.Base)
		if err != nil {
			return nil, err
		}
		return &named.content, nil
	}
	if ours.Commit.IsZero() || theirs.Commit.IsZero() {
		return nil, nil // A CA id has no history to look in.
	}
	base, err := merge.BaseSnapshot(b, s.readCommit, ours.Commit, theirs.Commit)
	if err != nil {
		return nil, err
	}
	if base == nil && !o.AllowUnrelatedHistories {
		return nil, refuse(ErrInvalid, "refusing to merge unrelated histories: %s and %s have no commit in common", ours.Short(), theirs.Short()).
			try("check that both are the same project; --allow-unrelated-histories (allow_unrelated_histories in a request) merges them anyway")
	}
	return base, nil
}

func (s *Store) mergeRules(o MergeOptions) merge.Options {
	return merge.Options{Prefer: o.Prefer, Strict: o.Strict || s.settings.MergeStrict, Warn: s.options.Warn}
}

func conflictPaths(conflicts []Conflict) []string {
	paths := make([]string, len(conflicts))
	for i, c := range conflicts {
		paths[i] = fmt.Sprintf("%q", c.Path)
	}
	return paths
}
