package repo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

// MergeOutcome says what [Dir.Merge] or [Dir.Pull] did.
type MergeOutcome string

// The outcomes of a merge into a working directory.
const (
	MergeUpToDate    MergeOutcome = "up-to-date"
	MergeFastForward MergeOutcome = "fast-forward"
	MergeCommitted   MergeOutcome = "merged"
	MergeConflicted  MergeOutcome = "conflict"
)

// MergeUpdate is the outcome of a merge into a working directory.
type MergeUpdate struct {
	Outcome MergeOutcome
	Update
}

// Merge merges theirs into the directory, carrying its uncommitted changes along.
// A clean merge is committed. A conflicted one leaves markers in the files and
// returns its outcome with a [*ConflictError]; [Dir.Commit] or [Dir.AbortMerge] ends it.
func (d *Dir) Merge(ctx context.Context, theirs string, o MergeOptions) (MergeUpdate, error) {
	t, err := d.takeTurn(ctx)
	if err != nil {
		return MergeUpdate{}, err
	}
	defer t.end()
	if err := t.idle(); err != nil {
		return MergeUpdate{}, err
	}
	other, err := t.store.resolveWhole(ctx, theirs, t.base)
	if err != nil {
		return MergeUpdate{}, err
	}
	if err := t.current(ctx); err != nil {
		return MergeUpdate{}, err
	}
	what := "merging " + abbreviate(theirs)
	if !other.Commit.IsZero() && o.Base == "" {
		if merged, err := t.store.isAncestor(other, t.base); err != nil || merged {
			return t.upToDate(), err
		}
		if ahead, err := t.store.isAncestor(t.base, other); err != nil {
			return MergeUpdate{}, err
		} else if ahead && (!o.NoFastForward || t.base.IsZero()) {
			u, err := t.advanceFiles(ctx, what, other, "Fast-forward to "+abbreviate(theirs))
			return MergeUpdate{MergeFastForward, u}, err
		}
	}
	result, err := t.store.mergeRevisions(ctx, t.batch, t.base, other, o)
	if err == nil && other.Commit.IsZero() {
		other, err = t.store.producer(ctx, other.CA)
	}
	if err != nil {
		return MergeUpdate{}, err
	}
	if other == t.base {
		other = Revision{}
	}
	message := cmp.Or(o.Message, fmt.Sprintf("Merge %s into %s", abbreviate(theirs), abbreviate(t.label)))
	return t.conclude(ctx, what, result, message, other)
}

func (t *turn) upToDate() MergeUpdate {
	return MergeUpdate{MergeUpToDate, Update{Label: t.label, From: t.base, To: t.base}}
}

// conclude commits a clean result, and writes out a conflicted one to be settled.
func (t *turn) conclude(ctx context.Context, what string, result merge.Result, message string, second Revision) (MergeUpdate, error) {
	if len(result.Conflicts) > 0 {
		if err := t.mayPush(ctx, ID{}); err != nil {
			return MergeUpdate{}, err
		}
		r, err := t.carry(ctx, what, result.Snapshot)
		if err != nil {
			return MergeUpdate{}, err
		}
		r.next = t.here(t.base)
		return t.stopForConflicts(ctx, r, result, &pendingMerge{Theirs: second, Message: rawString(message), Revert: t.reverting, BeforeBase: t.base})
	}
	commit, err := t.store.newCommit(t.batch, result.Snapshot, objects.Commit{Message: personsMessage(message)}, t.base, second)
	if err != nil {
		return MergeUpdate{}, err
	}
	u, err := t.advanceFiles(ctx, what, commit, message)
	u.Neighbours = union(u.Neighbours, result.Neighbours)
	return MergeUpdate{MergeCommitted, u}, err
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// advanceFiles moves the label and the files to a commit that descends from the base.
func (t *turn) advanceFiles(ctx context.Context, what string, commit Revision, message string) (Update, error) {
	ctx = t.store.askOnce(ctx)
	if err := t.mayPush(ctx, commit.CA); err != nil {
		return Update{}, err
	}
	to, err := commit.snapshot(t.batch)
	if err != nil {
		return Update{}, err
	}
	r, err := t.carry(ctx, what, to)
	if err != nil {
		return Update{}, err
	}
	req := request{ref: labelRef(t.label), message: subject(message), workspace: t.owner}
	if t.label == "" {
		req.ref = results
	}
	r.next, r.move = t.here(commit), func() error {
		_, err := t.advance(ctx, req, commit, ID{})
		return err
	}
	return t.rewrite(ctx, r)
}

func (t *turn) stopForConflicts(ctx context.Context, r rewrite, result merge.Result, pending *pendingMerge) (MergeUpdate, error) {
	pending.Staged = r.target.ID()
	if err := pending.add(t.batch, result.Conflicts); err != nil {
		return MergeUpdate{}, err
	}
	r.next.Merge = pending
	u, err := t.rewrite(ctx, r)
	if err != nil && !errors.Is(err, ErrIncomplete) {
		return MergeUpdate{}, err
	}
	u.Neighbours = union(u.Neighbours, result.Neighbours)
	return MergeUpdate{MergeConflicted, u}, cmp.Or(err, error(&ConflictError{
		Conflicts: result.Conflicts, message: fmt.Sprintf("%s left %s", r.what, words.Count(len(result.Conflicts), "conflict")),
		hint: pending.advice(result.Conflicts),
	}))
}

// Pull brings the files up to the head of the current label, merging their
// uncommitted changes with what is new. Conflicts end as in [Dir.Merge].
func (d *Dir) Pull(ctx context.Context, o MergeOptions) (MergeUpdate, error) {
	t, err := d.takeTurn(ctx)
	if err != nil {
		return MergeUpdate{}, err
	}
	defer t.end()
	head, err := t.store.Label(ctx, "")
	if err != nil {
		return MergeUpdate{}, err
	}
	if head.Revision == t.base {
		return t.upToDate(), nil
	}
	to, err := head.snapshot(t.batch)
	if err != nil {
		return MergeUpdate{}, err
	}
	r, result, err := t.rebase(ctx, "pulling "+t.label, to, o)
	if err != nil {
		return MergeUpdate{}, err
	}
	r.next = t.here(head.Revision)
	// A merge that was in progress when the label moved goes on from the new head.
	if t.state.Merge != nil {
		r.next.Merge = t.state.Merge.clone()
		if err := r.next.Merge.restage(t.batch, r.present, r.target); err != nil {
			return MergeUpdate{}, err
		}
	}
	if len(result.Conflicts) > 0 {
		return t.stopForConflicts(ctx, r, result, cmp.Or(r.next.Merge, &pendingMerge{BeforeBase: t.base}))
	}
	u, err := t.rewrite(ctx, r)
	return MergeUpdate{MergeFastForward, u}, err
}

// AbortMerge returns the files to how they were before the merge in progress, saving them first.
func (d *Dir) AbortMerge(ctx context.Context) (Update, error) {
	t, err := d.takeTurn(ctx)
	if err != nil {
		return Update{}, err
	}
	defer t.end()
	pending := t.state.Merge
	if pending == nil {
		return Update{}, refuse(ErrNotFound, "there is no merge or revert in progress").try("`snap reset HEAD~1` takes back one that was committed")
	}
	before, err := objects.ReadSnapshot(t.batch, pending.Before)
	if err != nil {
		return Update{}, err
	}
	r, err := t.replace(ctx, "aborting the "+pending.verb(), before)
	if err != nil {
		return Update{}, err
	}
	r.next = t.here(pending.BeforeBase)
	return t.rewrite(ctx, r)
}
