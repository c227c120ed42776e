package repo

import (
	"context"
	"errors"
	"fmt"

	"github.com/snap/snap/internal/worktree"
)

// InStep runs work, which acts on the store, as if it acted on the directory too. Edits to
// the files are committed beforehand, as belonging to no run, and afterwards the files follow
// the label. During a merge or an action that cannot be done, so only work that reads goes on.
// It returns each change that it made to the files.
func (d *Dir) InStep(ctx context.Context, name string, onlyReads bool, work func() error) ([]Update, error) {
	if !onlyReads {
		updates, _, err := d.inStep(ctx, name, func() (worktree.Undo, error) { return worktree.Undo{}, work() })
		return updates, err
	}
	updates, err := d.followLabel(ctx)
	if err == nil {
		_, err = d.tree.BeginCall(ctx, name, false)
	}
	if err != nil && !errors.Is(err, ErrBusy) && !errors.Is(err, ErrDenied) {
		return updates, err
	}
	return updates, work()
}

// RevertInStep is [Dir.InStep] for work that does the revert o on the directory's label, with [Store.Revert]. Afterwards
// it undoes the private changes too. work is told whether there are commits to undo. It reports whether its
// request had been carried out before, and if it fails with [ErrUnchanged], the private part is still done.
func (d *Dir) RevertInStep(ctx context.Context, name string, o RevertOptions, work func(hasCommits bool) (repeated bool, err error)) ([]Update, PrivateUndo, error) {
	var unchanged error
	updates, undone, err := d.inStep(ctx, name, func() (worktree.Undo, error) {
		_, head, err := d.tree.Head(ctx)
		if err != nil {
			return worktree.Undo{}, err
		}
		checkpoints := d.tree.Checkpoints()
		defer checkpoints.Close()
		s, err := d.selectForRevert(ctx, checkpoints, head, o)
		if err != nil {
			return worktree.Undo{}, err
		}
		repeated, err := work(s.tracked)
		if errors.Is(err, ErrUnchanged) {
			unchanged = err
		} else if err != nil || repeated {
			return worktree.Undo{}, err
		}
		return s.Undo, nil
	})
	if err == nil && !undone.DidSomething() {
		err = unchanged
	}
	return updates, privateUndoOf(undone), err
}

// inStep makes an action of work, which returns the private changes that are to be undone after it.
func (d *Dir) inStep(ctx context.Context, name string, work func() (worktree.Undo, error)) ([]Update, worktree.Undone, error) {
	updates, err := d.followLabel(ctx)
	if err != nil {
		return updates, worktree.Undone{}, err
	}
	call, err := d.tree.BeginCall(ctx, name, true)
	if err != nil {
		return updates, worktree.Undone{}, err
	}

	u, outcome := work()
	ctx = context.WithoutCancel(ctx)
	if outcome == nil {
		after, err := d.followLabel(ctx)
		updates = append(updates, after...)
		if err != nil {
			outcome = fmt.Errorf("the label has moved, but the files could not follow it: %w", err)
			u = worktree.Undo{}
		}
	}
	undone, err := d.tree.EndCall(ctx, call, u)
	if outcome != nil {
		return updates, undone, outcome
	}
	return updates, undone, err
}

// followLabel pulls if the label has moved, and returns that update.
func (d *Dir) followLabel(ctx context.Context) ([]Update, error) {
	state, err := d.tree.Load(ctx)
	if err != nil || state.Label == "" {
		return nil, err
	}
	head, err := d.ledger.LabelHead(ctx, string(state.Label))
	if err != nil || head == state.Base || head.IsZero() {
		return nil, err
	}
	pulled, err := d.Pull(ctx, MergeOptions{})
	return []Update{pulled.Update}, err
}
