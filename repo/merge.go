package repo

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/revision"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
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
	// FastForwardOnly makes a Dir fail with [ErrInvalid] rather than commit a merge.
	FastForwardOnly bool
	// Squash leaves the result in a Dir's files, for [Dir.Commit] to record with one parent.
	Squash bool
	// Rebase makes a pull put the label's own commits after the remote's, as [Dir.Rebase] does.
	Rebase bool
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
	b, err := s.ledger.Begin(ctx)
	if err != nil {
		return Merged{}, err
	}
	defer b.Close()
	ctx = s.ledger.Gate.AskOnce(ctx)
	left, err := s.names.Whole(ctx, ours, Revision{})
	if err != nil {
		return Merged{}, err
	}
	right, err := s.names.Whole(ctx, theirs, left)
	if err != nil {
		return Merged{}, err
	}
	result, err := s.mergeRevisions(ctx, b, left, right, o)
	if err != nil {
		return Merged{}, err
	}
	merged := Merged{Conflicts: result.Conflicts, Neighbours: result.Neighbours, RenameLimits: result.RenameLimits}
	merged.Open = merge.StoreOpener(lastingReader(ctx, s.ledger))
	if len(result.Conflicts) > 0 {
		return merged, b.Sync()
	}

	// The commits behind bare CA ids become the parents, so that their provenance survives.
	parents := []Revision{left, right}
	for i, side := range parents {
		if side.Commit.IsZero() {
			parents[i], err = s.ledger.Producer(ctx, side.CA)
			if err != nil {
				return Merged{}, err
			}
		}
	}
	message := cmp.Or(o.Message, fmt.Sprintf("Merge %s into %s", revision.Abbreviate(theirs), revision.Abbreviate(ours)))
	merged.Revision, err = s.ledger.NewCommit(b, result.Snapshot, objects.Commit{Message: message}, slices.Compact(parents)...)
	if err != nil {
		return Merged{}, err
	}
	if err := s.ledger.Gate.MayMove(ctx, ledger.Request{Ref: refs.Results}, merged.CA); err != nil {
		return Merged{}, err
	}
	return merged, s.ledger.Keep(ctx, b, words.Title(message), merged.Revision)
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
	return merge.Bases(s.ledger.Graph(ctx).Read, left.ID, right.ID)
}

func (s *Store) mergeRevisions(ctx context.Context, b objects.ReadWriter, ours, theirs Revision, o MergeOptions) (merge.Result, error) {
	left, right, err := objects.SnapshotsOf(b, ours, theirs)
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
	if err := ledger.CheckRepeats(b, "merging "+theirs.Short(), before, right); err != nil {
		return merge.Result{}, err
	}
	rules := s.env.MergeRules(o.Prefer, o.Strict)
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
	base, err := merge.BaseSnapshot(b, s.ledger.Graph(ctx).Read, ours.Commit, theirs.Commit)
	if err != nil {
		return nil, err
	}
	if base == nil && !o.AllowUnrelatedHistories {
		return nil, fault.New(ErrInvalid, "refusing to merge unrelated histories: %s and %s have no commit in common", ours.Short(), theirs.Short()).
			Try(nextstep.AllowUnrelated)
	}
	return base, nil
}

// Land advances a label to a commit that was built on its head at from. If the label has
// moved on, the two are merged first, as often as it takes. A [*ConflictError] leaves the label
// where it was, and so does a [*RejectedError] if it has since been reset past from, or deleted.
func (s *Store) Land(ctx context.Context, rev, label string, from Revision, o MergeOptions) (Move, error) {
	commit, err := s.names.Commit(ctx, rev)
	if err != nil {
		return Move{}, err
	}
	label, err = s.names.LabelOrCurrent(ctx, label)
	if err != nil {
		return Move{}, err
	}
	b, err := s.ledger.Begin(ctx)
	if err != nil {
		return Move{}, err
	}
	defer b.Close()
	work := commit.Revision()
	if err := s.ledger.RequireWhole(ctx, Revision{}, ledger.Resolved{Revision: work}); err != nil {
		return Move{}, err
	}

	g := s.ledger.Graph(ctx)
	landOn := func(head Revision) (Revision, error) {
		kept, err := g.IsAncestor(from, head)
		if err != nil {
			return head, err
		}
		if !kept {
			rejected := refs.Reject(label, head, "has been reset or deleted since this work began", nextstep.Do(nextstep.MergeDropped, work.Short()))
			rejected.Kept = work
			return head, rejected
		}
		if ahead, err := g.IsAncestor(head, work); err != nil || ahead {
			return work, err
		}
		if landed, err := g.IsAncestor(work, head); err != nil || landed {
			return head, err
		}
		result, err := s.mergeRevisions(ctx, b, head, work, o)
		if err != nil {
			return work, err
		}
		if len(result.Conflicts) > 0 {
			message := fmt.Sprintf("label %q has moved, and %s conflicts with it in %s", label, work.Short(), merge.NameConflicts(result.Conflicts))
			return work, merge.NewConflictError(result.Conflicts, message, nextstep.Do(nextstep.MergeWithMarkers, work.Short()))
		}
		message := cmp.Or(o.Message, fmt.Sprintf("Merge %s into %s", work.Short(), label))
		return s.ledger.NewCommit(b, result.Snapshot, objects.Commit{Message: message}, head, work)
	}
	r := ledger.Request{Ref: refs.Label(label), Message: words.Title(commit.Message)}
	return s.ledger.Move(ctx, b, r, func(head refs.Target) (refs.Target, Op, error) {
		target, err := landOn(head.Revision())
		return refs.TargetOf(target), refs.Push, err
	})
}
