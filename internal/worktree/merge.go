package worktree

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/snap/snap/internal/dirstate"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/rawjson"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

// Incoming is a merge or a revert that has been worked out against the directory's base.
type Incoming struct {
	merge.Result
	What         string // As in [Rewrite].
	Message      string
	SecondParent objects.Revision
	Revert       bool
	Squash       bool // It stays in progress even if it is clean, for the person to commit.
}

// Conclude commits a clean result. It writes out a conflicted one to be settled, and returns a [*merge.ConflictError].
// Either way, uncommitted changes are carried along.
func (tx *Tx) Conclude(ctx context.Context, in Incoming) (Update, error) {
	if len(in.Conflicts) > 0 || in.Squash {
		if err := tx.mayCommit(ctx, objects.ID{}); err != nil {
			return Update{}, err
		}
		r, err := tx.carry(ctx, in.What, in.Snapshot, in.Revert)
		if err != nil {
			return Update{}, err
		}
		r.Next = tx.At(tx.Base)
		r.Next.Merge = &dirstate.PendingMerge{Theirs: in.SecondParent, Message: rawjson.String(in.Message), Revert: in.Revert, Undo: tx.State.Undoing, BeforeBase: tx.Base}
		return tx.StopForConflicts(ctx, r, in.Result)
	}
	commit, err := tx.Ledger.NewCommit(tx.Batch, in.Snapshot, objects.Commit{Message: ledger.PersonsMessage(in.Message)}, tx.Base, in.SecondParent)
	if err != nil {
		return Update{}, err
	}
	u, err := tx.advanceTo(ctx, in, commit)
	u.Neighbours = union(u.Neighbours, in.Neighbours)
	return u, err
}

// FastForward moves the label and the files to a commit that descends from the base.
func (tx *Tx) FastForward(ctx context.Context, what, message string, commit objects.Revision) (Update, error) {
	return tx.advanceTo(ctx, Incoming{What: what, Message: message}, commit)
}

func (tx *Tx) advanceTo(ctx context.Context, in Incoming, commit objects.Revision) (Update, error) {
	ctx = tx.Ledger.Gate.AskOnce(ctx)
	if err := tx.mayCommit(ctx, commit.CA); err != nil {
		return Update{}, err
	}
	to, err := objects.SnapshotOf(tx.Batch, commit)
	if err != nil {
		return Update{}, err
	}
	r, err := tx.carry(ctx, in.What, to, in.Revert)
	if err != nil {
		return Update{}, err
	}
	r.Next = tx.At(commit)
	r.Move = func() error {
		request := ledger.Request{Ref: tx.Ref(), Message: words.Title(in.Message), Follower: tx.Follower}
		_, err := tx.Advance(ctx, request, commit, objects.ID{})
		return err
	}
	return tx.Apply(ctx, r)
}

// StopForConflicts applies r, whose next position has a merge in progress, and adds the conflicts of result to that.
func (tx *Tx) StopForConflicts(ctx context.Context, r Rewrite, result merge.Result) (Update, error) {
	pending := r.Next.Merge
	pending.Staged = r.Target.ID()
	if err := pending.Add(tx.Batch, result.Conflicts); err != nil {
		return Update{}, err
	}
	u, err := tx.Apply(ctx, r)
	if err != nil && !errors.Is(err, fault.ErrIncomplete) {
		return Update{}, err
	}
	u.Neighbours = union(u.Neighbours, result.Neighbours)
	if err != nil || len(result.Conflicts) == 0 {
		return u, err
	}
	message := fmt.Sprintf("%s left %s", r.What, words.Count(len(result.Conflicts), "conflict"))
	return u, merge.NewConflictError(result.Conflicts, message, pending.NextStep(result.Conflicts))
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
