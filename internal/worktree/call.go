package worktree

import (
	"context"

	"github.com/snap/snap/internal/checkpoint"
	"github.com/snap/snap/internal/fault"
)

// BeginCall commits any edits, ahead of a tool's call that acts on the store. If the call may write, it also
// takes the checkpoint from before it. The action is zero if there is none.
func (d *Dir) BeginCall(ctx context.Context, name string, writes bool) (checkpoint.Action, error) {
	tx, err := d.Begin(ctx)
	if err != nil {
		return checkpoint.Action{}, err
	}
	defer tx.End()
	if err := tx.RequireNoMerge(); err != nil {
		return checkpoint.Action{}, err
	}
	now, _, err := tx.CommitEdits(ctx, name)
	if err != nil || !writes || !d.takesCheckpoints() {
		return checkpoint.Action{}, err
	}

	a := d.newAction(checkpoint.Call, name, tx.Base)
	if _, err := tx.beginAction(ctx, &a, now); err != nil {
		tx.warnNoCheckpoint(err)
		return checkpoint.Action{}, ctx.Err()
	}
	return a, nil
}

// EndCall ends the action of a call once the files have followed it, and first takes back the private changes of u.
func (d *Dir) EndCall(ctx context.Context, a checkpoint.Action, u Undo) (Undone, error) {
	if a.ID == "" {
		return Undone{Expired: mattering(u.Actions)}, nil
	}
	tx, err := d.Begin(ctx)
	if err != nil {
		return Undone{}, err
	}
	defer tx.End()
	a.Commits = tx.Base.Commit != a.Base
	if len(u.Actions) == 0 {
		if err := tx.endPlainCall(ctx, a); err != nil {
			tx.warnNoCheckpoint(err)
		}
		return Undone{}, nil
	}

	undone, err := tx.endRevertingCall(ctx, a, u)
	if err != nil {
		return undone, ConcealFailure(err)
	}
	public := fault.New(nil, "the rest is done, but not every private file could be written: %d restored, %d left", len(undone.Changes), len(undone.Left)).
		Advise("once no program is writing them, undo the same commit or run again, as a new request")
	return undone, fault.Private(undone.incomplete(u.Again), public)
}

// ConcealFailure marks an error of work on private files, which may name them or their ids, as [fault.Private].
func ConcealFailure(err error) error {
	public := fault.New(nil, "the directory's private files could not be saved or put back").
		Advise("ask the person who owns the directory to look into it")
	return fault.Private(err, public)
}

func (tx *Tx) endRevertingCall(ctx context.Context, a checkpoint.Action, u Undo) (Undone, error) {
	gitFolder := a.GitFolder
	u.describe(&a)
	a.GitFolder = gitFolder // Its first checkpoint has no other.
	w, err := tx.openWriter(ctx)
	if err != nil {
		return Undone{}, err
	}
	if err := w.Record(ctx, a); err != nil {
		return Undone{}, err
	}
	if err := tx.setUndoing(ctx, a.ID); err != nil {
		return Undone{}, err
	}
	return tx.finishRevert(ctx, a, u.Actions, false)
}

func (tx *Tx) endPlainCall(ctx context.Context, a checkpoint.Action) error {
	if a.Commits {
		a.Commit = tx.Base.Commit
	}
	now, err := tx.captureDurably(ctx, a)
	if err != nil {
		return err
	}
	_, err = tx.endAction(ctx, &a, now)
	return err
}
