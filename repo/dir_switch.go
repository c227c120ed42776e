package repo

import (
	"context"

	"github.com/snap/snap/internal/policy"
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
	t, err := d.takeTurn(ctx)
	if err != nil {
		return Update{}, err
	}
	defer t.end()
	if err := t.idle(); err != nil && !o.Discard {
		return Update{}, err
	}
	if name == "-" && !o.Create {
		previous := t.state.Previous
		if previous == nil {
			return Update{}, refuse(ErrNotFound, "this directory has not switched yet, so there is nowhere to go back to").try("`snap label` lists the labels")
		}
		name = string(previous.Label)
		if name == "" {
			name, o.Detach = previous.Base.String(), true
		}
	}
	if !o.Create && !o.Detach {
		if o.Start, err = t.store.startFor(ctx, name); err != nil {
			return Update{}, err
		}
		o.Create = o.Start != ""
	}
	next, err := t.destination(ctx, name, o)
	if err != nil {
		return Update{}, err
	}
	if next.Label != t.state.Label || next.Base != t.base && t.label == "" {
		t.state.Previous = &position{Label: t.state.Label, Base: t.base}
	}
	create := func() error {
		if !o.Create || next.Base.IsZero() {
			return nil
		}
		_, err := t.store.move(ctx, t.batch, request{ref: labelRef(name), op: policy.Label}, func(head refs.Target) (refs.Target, Op, error) {
			return next.Base.target(), refs.Create, errLabelExists(name, revisionOf(head))
		})
		return err
	}
	if next.Base == t.base && !o.Discard {
		if err := create(); err != nil {
			return Update{}, err
		}
		return Update{Label: string(next.Label), From: next.Base, To: next.Base}, t.settle(ctx, next)
	}
	to, err := next.Base.snapshot(t.batch)
	if err != nil {
		return Update{}, err
	}
	plan := t.carry
	if o.Discard {
		plan = t.replace
	}
	r, err := plan(ctx, "switching to "+abbreviate(name), to)
	if err != nil {
		return Update{}, err
	}
	r.next, r.prepare = next, create
	return t.rewrite(ctx, r)
}

func (t *turn) destination(ctx context.Context, name string, o SwitchOptions) (position, error) {
	if o.Detach {
		base, err := t.commitAt(ctx, name)
		return position{Base: base}, err
	}
	if err := (request{ref: labelRef(name)}).check(); err != nil && o.Create {
		return position{}, err
	}
	var head Revision
	var err error
	if refs.CheckName(name) == nil {
		head, err = t.store.labelHead(ctx, name)
	}
	switch {
	case err != nil:
	case o.Create:
		if err = errLabelExists(name, head); err == nil && (o.Start != "" || !t.base.IsZero()) {
			head, err = t.commitAt(ctx, o.Start)
		}
	case head.IsZero():
		hint := "`snap switch -c %s` makes it, and `snap label` lists the labels"
		if _, err := t.store.Resolve(ctx, name); err == nil {
			hint = "`snap switch --detach %s` goes to that revision, on no label"
		} else if err := (request{ref: labelRef(name)}).check(); err != nil {
			return position{}, err
		}
		err = refuse(ErrNotFound, "there is no label %q", name).try(hint, name)
	default:
		err = t.store.mayPull(ctx, name)
	}
	return position{Label: rawString(name), Base: head}, err
}

// commitAt resolves rev to a whole commit.
func (t *turn) commitAt(ctx context.Context, rev string) (Revision, error) {
	to, err := t.store.resolve(ctx, rev)
	if err != nil {
		return Revision{}, err
	}
	return t.store.anyCommit(ctx, t.batch, t.base, to, "")
}
