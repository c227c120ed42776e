package worktree

import (
	"context"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/rawjson"
	"github.com/snap/snap/refs"
)

// RenameLabel is [ledger.Ledger.Rename], and takes the directory along if it is on that label.
func (tx *Tx) RenameLabel(ctx context.Context, from, to string, force bool) (refs.Move, error) {
	if err := ledger.CheckLabel(to); err != nil {
		return refs.Move{}, err
	}
	if tx.State.Sequence != nil {
		return refs.Move{}, tx.RequireNoMerge()
	}
	if to == tx.Label && from != to {
		return refs.Move{}, fault.New(fault.ErrBusy, "this directory is on label %q", to).Try(nextstep.SwitchAway)
	}
	follow := func() error {
		if tx.Label != from {
			return nil
		}
		next := tx.State.Position
		next.Label = rawjson.String(to)
		return tx.SetPosition(ctx, next)
	}
	if tx.Label != from || !tx.Base.IsZero() {
		return tx.Ledger.Rename(ctx, from, to, force, follow)
	}
	// A label with no commit yet is only a name in the directory's state.
	head, err := tx.Ledger.LabelHead(ctx, to)
	if err != nil {
		return refs.Move{}, err
	}
	if err := ledger.RequireNoLabel(to, head); err != nil {
		return refs.Move{}, err
	}
	return refs.Move{Label: to}, follow()
}
