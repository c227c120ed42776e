package repo

import (
	"context"
	"errors"
	"fmt"

	"github.com/snap/snap/internal/workdir"
)

// InStep runs work, which acts on the store, as if it acted on the directory too. Edits to
// the files are committed beforehand, as belonging to no run, and afterwards the files follow
// the label. During a merge or an action that cannot be done, so only work that reads goes on.
// It returns each change that it made to the files.
func (d *Dir) InStep(ctx context.Context, name string, onlyReads bool, work func() error) (updates []Update, err error) {
	if err = d.follow(ctx, &updates); err == nil {
		err = d.commitEdits(ctx, name)
	}
	if err != nil && (!onlyReads || !errors.Is(err, ErrBusy) && !errors.Is(err, ErrDenied)) {
		return updates, err
	}
	if err = work(); err != nil || onlyReads {
		return updates, err
	}
	if err = d.follow(context.WithoutCancel(ctx), &updates); err != nil {
		err = fmt.Errorf("the label has moved, but the files could not follow it: %w", err)
	}
	return updates, err
}

// follow pulls if the label has moved.
func (d *Dir) follow(ctx context.Context, updates *[]Update) error {
	state, err := d.load(ctx)
	if err != nil || state.Label == "" {
		return err
	}
	head, err := d.store.labelHead(ctx, string(state.Label))
	if err != nil || head == state.Base || head.IsZero() {
		return err
	}
	pulled, err := d.Pull(ctx, MergeOptions{})
	*updates = append(*updates, pulled.Update)
	return err
}

func (d *Dir) commitEdits(ctx context.Context, before string) error {
	t, err := d.takeTurn(ctx)
	if err != nil {
		return err
	}
	defer t.end()
	if err := t.idle(); err != nil {
		return err
	}
	now, err := t.capture(ctx, workdir.Options{Unlock: true})
	if err == nil {
		_, err = t.commitEdits(ctx, now.Snapshot, before)
	}
	if errors.Is(err, ErrUnchanged) {
		return nil
	}
	return err
}
