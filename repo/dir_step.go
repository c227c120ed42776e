package repo

import (
	"context"
	"errors"
	"fmt"
)

// InStep runs work, which acts on the store, as if it acted on the directory too. Edits to
// the files are committed beforehand, as belonging to no run, and afterwards the files follow
// the label. During a merge or an action that cannot be done, so only work that reads goes on.
// It returns each change that it made to the files.
func (d *Dir) InStep(ctx context.Context, name string, onlyReads bool, work func() error) ([]Update, error) {
	updates, err := d.followLabel(ctx)
	if err == nil {
		err = d.commitEdits(ctx, name)
	}
	mayGoOn := onlyReads && (errors.Is(err, ErrBusy) || errors.Is(err, ErrDenied))
	if err != nil && !mayGoOn {
		return updates, err
	}
	if err := work(); err != nil || onlyReads {
		return updates, err
	}
	after, err := d.followLabel(context.WithoutCancel(ctx))
	if err != nil {
		err = fmt.Errorf("the label has moved, but the files could not follow it: %w", err)
	}
	return append(updates, after...), err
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

func (d *Dir) commitEdits(ctx context.Context, before string) error {
	tx, err := d.tree.Begin(ctx)
	if err != nil {
		return err
	}
	defer tx.End()
	if err := tx.RequireNoMerge(); err != nil {
		return err
	}
	_, _, err = tx.CommitEdits(ctx, before)
	return err
}
