package repo

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/snap/snap/internal/checkpoint"
	"github.com/snap/snap/internal/dirstate"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/revision"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/internal/worktree"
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
	MergeSquashed    MergeOutcome = "squashed"
	MergeReplayed    MergeOutcome = "replayed" // Commits were copied, by a rebase or a cherry-pick.
	MergeApplied     MergeOutcome = "applied"  // The files changed, and nothing was committed.
)

// MergeUpdate is the outcome of a merge into a working directory.
type MergeUpdate struct {
	Outcome MergeOutcome
	Update
}

// mergeUpdateOf is the outcome of a merge that left u. Whatever else it was, one with conflicts is [MergeConflicted].
func mergeUpdateOf(outcome MergeOutcome, conflicts []Conflict, u worktree.Update, err error) (MergeUpdate, error) {
	if len(conflicts) > 0 {
		if !fault.Is[*ConflictError](err) && !errors.Is(err, ErrIncomplete) {
			return MergeUpdate{}, err
		}
		outcome = MergeConflicted
	}
	update, err := updateOf(u, err)
	return MergeUpdate{Outcome: outcome, Update: update}, err
}

func upToDate(tx *worktree.Tx) MergeUpdate {
	return MergeUpdate{Outcome: MergeUpToDate, Update: Update{Label: tx.Label, From: tx.Base, To: tx.Base}}
}

// Merge merges theirs into the directory, carrying its uncommitted changes along.
// A clean merge is committed. A conflicted one leaves markers in the files and
// returns its outcome with a [*ConflictError]; [Dir.Commit] or [Dir.AbortMerge] ends it.
// If theirs is the label of a fork, that fork's edits are committed first.
func (d *Dir) Merge(ctx context.Context, theirs string, o MergeOptions) (MergeUpdate, error) {
	if err := d.catchUpWithFork(ctx, theirs); err != nil {
		return MergeUpdate{}, err
	}
	tx, err := d.beginAfresh(ctx)
	if err != nil {
		return MergeUpdate{}, err
	}
	defer tx.End()
	other, err := d.store.names.Whole(ctx, theirs, tx.Base)
	if err != nil {
		return MergeUpdate{}, err
	}
	name := revision.Abbreviate(theirs)
	if !other.Commit.IsZero() && o.Base == "" {
		o.Base, err = d.meetForkPoint(ctx, tx, other, name, o)
		if err != nil {
			return MergeUpdate{}, err
		}
	}
	if !other.Commit.IsZero() && o.Base == "" {
		g := d.ledger.Graph(ctx)
		if merged, err := g.IsAncestor(other, tx.Base); err != nil || merged {
			return upToDate(tx), err
		}
		ahead, err := g.IsAncestor(tx.Base, other)
		if err != nil {
			return MergeUpdate{}, err
		}
		if ahead && !o.Squash && (!o.NoFastForward || tx.Base.IsZero()) {
			u, err := tx.FastForward(ctx, "merging "+name, "Fast-forward to "+name, other)
			return mergeUpdateOf(MergeFastForward, nil, u, err)
		}
	}

	if o.FastForwardOnly {
		return MergeUpdate{}, fault.New(ErrInvalid, "cannot fast-forward, since %s lacks commits that are here", name).Try(nextstep.MergeOrRebase, name)
	}

	result, err := d.store.mergeRevisions(ctx, tx.Batch, tx.Base, other, o)
	if err != nil {
		return MergeUpdate{}, err
	}
	if o.Squash {
		return squash(ctx, tx, result, name, o.Message)
	}
	if other.Commit.IsZero() {
		other, err = d.ledger.Producer(ctx, other.CA)
		if err != nil {
			return MergeUpdate{}, err
		}
	}
	if other == tx.Base {
		other = Revision{}
	}
	message := cmp.Or(o.Message, fmt.Sprintf("Merge %s into %s", name, revision.Abbreviate(tx.Label)))
	u, err := tx.Conclude(ctx, worktree.Incoming{Result: result, What: "merging " + name, Message: message, SecondParent: other})
	return mergeUpdateOf(MergeCommitted, result.Conflicts, u, err)
}

func squash(ctx context.Context, tx *worktree.Tx, result merge.Result, name, message string) (MergeUpdate, error) {
	if len(result.Conflicts) == 0 && result.Snapshot.ID() == tx.Base.CA {
		return upToDate(tx), nil
	}
	u, err := tx.Conclude(ctx, worktree.Incoming{Result: result, What: "merging " + name, Message: cmp.Or(message, "Squash "+name), Squash: true})
	return mergeUpdateOf(MergeSquashed, result.Conflicts, u, err)
}

// Pull brings the files up to the head of the current label, merging their
// uncommitted changes with what is new. Conflicts end as in [Dir.Merge].
func (d *Dir) Pull(ctx context.Context, o MergeOptions) (MergeUpdate, error) {
	tx, err := d.tree.Begin(ctx)
	if err != nil {
		return MergeUpdate{}, err
	}
	defer tx.End()
	head, err := d.store.Label(ctx, "")
	if err != nil {
		return MergeUpdate{}, err
	}
	if head.Revision == tx.Base {
		return upToDate(tx), nil
	}
	to, err := objects.SnapshotOf(tx.Batch, head.Revision)
	if err != nil {
		return MergeUpdate{}, err
	}
	r, result, err := tx.Rebase(ctx, "pulling "+tx.Label, to, d.tree.MergeRules(o.Prefer, o.Strict))
	if err != nil {
		return MergeUpdate{}, err
	}
	r.Next = tx.At(head.Revision)
	// A merge that was in progress when the label moved goes on from the new head.
	if tx.State.Merge != nil {
		r.Next.Merge = tx.State.Merge.Clone()
		if err := r.Next.Merge.Restage(tx.Batch, r.Present, r.Target); err != nil {
			return MergeUpdate{}, err
		}
	}
	if len(result.Conflicts) == 0 {
		u, err := tx.Apply(ctx, r)
		return mergeUpdateOf(MergeFastForward, nil, u, err)
	}
	if r.Next.Merge == nil {
		r.Next.Merge = &dirstate.PendingMerge{BeforeBase: tx.Base}
	}
	u, err := tx.StopForConflicts(ctx, r, result)
	return mergeUpdateOf(MergeConflicted, result.Conflicts, u, err)
}

// AbortMerge returns the files to how they were before the merge in progress, saving them first.
func (d *Dir) AbortMerge(ctx context.Context) (Update, error) {
	tx, err := d.tree.Begin(ctx)
	if err != nil {
		return Update{}, err
	}
	defer tx.End()
	pending := tx.State.Merge
	if tx.State.Sequence != nil && (pending == nil || pending.Kind == tx.State.Sequence.Verb) {
		return Update{}, fault.New(ErrBusy, "a %s is in progress, and no merge", tx.State.Sequence.Verb).Try(nextstep.EditThenContinue, tx.State.Sequence.Verb)
	}
	if pending == nil {
		return Update{}, errNoMerge(nextstep.ResetMerge)
	}
	before, err := objects.ReadSnapshot(tx.Batch, pending.Before)
	if err != nil {
		return Update{}, err
	}
	what := "aborting the " + pending.Verb()
	var u worktree.Update
	putBack := func() error {
		r, err := tx.Replace(ctx, what, before)
		if err != nil {
			return err
		}
		r.Next = tx.At(pending.BeforeBase)
		u, err = tx.Apply(ctx, r)
		return err
	}
	if pending.Undo == "" {
		err = putBack()
		return updateOf(u, err)
	}

	// The revert has done its private part already.
	actions, err := tx.Checkpoints().Select(d.tree.ID(), func(a checkpoint.Action) bool { return a.ID == pending.Undo })
	if err != nil {
		return Update{}, err
	}
	_, err = tx.Revert(ctx, worktree.Undo{What: what, Actions: actions, Again: nextstep.Do(nextstep.FinishSpanUndo, pending.Undo)}, putBack)
	return updateOf(u, err)
}

func errNoMerge(instead nextstep.Action) error {
	return fault.New(ErrNotFound, "there is no merge or revert in progress").Try(instead)
}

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
	if err := trees.CheckPaths(o.Paths...); err != nil {
		return Update{}, err
	}
	tx, err := d.tree.Begin(ctx)
	if err != nil {
		return Update{}, err
	}
	defer tx.End()
	if tx.State.Merge == nil {
		return Update{}, errNoMerge(nextstep.RestoreFile)
	}
	r, err := tx.Replace(ctx, "resolving conflicts", objects.Snapshot{})
	if err != nil {
		return Update{}, err
	}
	r.Next = tx.State.Position
	r.Next.Merge = r.Next.Merge.Clone()
	r.Target, err = r.Next.Merge.Resolve(tx.Batch, r.Present, dirstate.Choice(o))
	if err != nil {
		return Update{}, err
	}
	return updateOf(tx.Apply(ctx, r))
}

// Conflicts lists those of the merge in progress that are not yet settled, with their versions, which open reads.
func (d *Dir) Conflicts(ctx context.Context) (conflicts []Conflict, open Opener, err error) {
	now, err := d.store.look(ctx, StatusOptions{})
	if err != nil {
		return nil, nil, err
	}
	defer now.release()
	conflicts, err = now.state.Merge.RemainingWithVersions(now.objects, now.Snapshot, now.open)
	return conflicts, merge.StoreOpener(lastingReader(ctx, d.ledger)), err
}
