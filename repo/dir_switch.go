package repo

import (
	"context"

	"github.com/snap/snap/internal/dirstate"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/revision"
	"github.com/snap/snap/internal/worktree"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// SwitchOptions tunes [Dir.Switch].
type SwitchOptions struct {
	Create  bool   // make the label first
	Start   string // where to make it; HEAD if empty
	Detach  bool   // go to any revision, on no label
	Discard bool   // drop uncommitted changes, once saved, rather than carry them along
}

// Switch puts the directory on another label. The name "-" is where the last switch came from.
// A label that is missing here, and that one remote has, is made from its tracking label.
func (d *Dir) Switch(ctx context.Context, name string, o SwitchOptions) (Update, error) {
	tx, err := d.tree.Begin(ctx)
	if err != nil {
		return Update{}, err
	}
	defer tx.End()
	if !o.Discard {
		if err := tx.RequireNoMerge(); err != nil {
			return Update{}, err
		}
	}
	name, o, err = d.expandSwitch(ctx, tx, name, o)
	if err != nil {
		return Update{}, err
	}
	next, err := d.destination(ctx, tx, name, o)
	if err != nil {
		return Update{}, err
	}
	if next.Label != tx.State.Label || next.Base != tx.Base && tx.Label == "" {
		tx.State.Previous = new(tx.At(tx.Base))
	}
	create := func() error {
		if !o.Create || next.Base.IsZero() {
			return nil
		}
		r := ledger.Request{Ref: refs.Label(name), Access: ledger.Label}
		_, err := d.ledger.Move(ctx, tx.Batch, r, func(head refs.Target) (refs.Target, Op, error) {
			return refs.TargetOf(next.Base), refs.Create, ledger.RequireNoLabel(name, head.Revision())
		})
		return err
	}
	if next.Base == tx.Base && !o.Discard {
		if err := create(); err != nil {
			return Update{}, err
		}
		return Update{Label: string(next.Label), From: next.Base, To: next.Base}, tx.SetPosition(ctx, next)
	}

	to, err := objects.SnapshotOf(tx.Batch, next.Base)
	if err != nil {
		return Update{}, err
	}
	plan := tx.Carry
	if o.Discard {
		plan = tx.Replace
	}
	r, err := plan(ctx, "switching to "+revision.Abbreviate(name), to)
	if err != nil {
		return Update{}, err
	}
	r.Next = next
	r.Prepare = create
	r.GuardsUntracked = !o.Discard
	return updateOf(tx.Apply(ctx, r))
}

// expandSwitch spells out what "-" and the name of a remote's label are short for.
func (d *Dir) expandSwitch(ctx context.Context, tx *worktree.Tx, name string, o SwitchOptions) (string, SwitchOptions, error) {
	if o.Create {
		return name, o, nil
	}
	if name == "-" {
		previous := tx.State.Previous
		if previous == nil {
			return "", SwitchOptions{}, fault.New(ErrNotFound, "this directory has not switched yet, so there is nowhere to go back to").Try(nextstep.ListLabels)
		}
		name = string(previous.Label)
		if name == "" {
			name = previous.Base.String()
			o.Detach = true
		}
	}
	if o.Detach {
		return name, o, nil
	}
	start, err := d.store.startFor(ctx, name)
	o.Start = start
	o.Create = start != ""
	return name, o, err
}

// destination is the position that a switch goes to.
func (d *Dir) destination(ctx context.Context, tx *worktree.Tx, name string, o SwitchOptions) (dirstate.Position, error) {
	if o.Detach {
		base, err := d.wholeCommit(ctx, tx, name)
		return dirstate.At("", base), err
	}
	if !o.Create {
		return d.existingLabel(ctx, name)
	}
	if err := ledger.CheckLabel(name); err != nil {
		return dirstate.Position{}, err
	}
	head, err := d.ledger.LabelHead(ctx, name)
	if err != nil {
		return dirstate.Position{}, err
	}
	if err := ledger.RequireNoLabel(name, head); err != nil {
		return dirstate.Position{}, err
	}
	if o.Start == "" && tx.Base.IsZero() {
		return dirstate.At(name, Revision{}), nil
	}
	start, err := d.wholeCommit(ctx, tx, o.Start)
	return dirstate.At(name, start), err
}

func (d *Dir) existingLabel(ctx context.Context, name string) (dirstate.Position, error) {
	badName := ledger.CheckLabel(name)
	if badName == nil {
		head, err := d.ledger.LabelHead(ctx, name)
		if err != nil {
			return dirstate.Position{}, err
		}
		if !head.IsZero() {
			return dirstate.At(name, head), d.ledger.Gate.MayPull(ctx, name)
		}
	}
	missing := fault.New(ErrNotFound, "there is no label %q", name)
	if _, err := d.store.Resolve(ctx, name); err == nil {
		return dirstate.Position{}, missing.Try(nextstep.SwitchDetached, name)
	}
	if badName != nil {
		return dirstate.Position{}, badName
	}
	return dirstate.Position{}, missing.Try(nextstep.CreateOnSwitch, name)
}

// GitBranch is the branch of the git checkout that the directory follows, or "" if there is none.
func (d *Dir) GitBranch(ctx context.Context) string {
	state, err := d.tree.Load(ctx)
	if err != nil || state.Git == nil || state.Git.Detached || !d.tree.Settings.FollowGit {
		return ""
	}
	return string(state.Git.Branch)
}
