package repo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/snap/snap/internal/revision"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// Reset is [Store.Reset], but when the label is the current one the files follow,
// unless o.Soft. It ends any merge in progress. The Update is zero for another label.
func (d *Dir) Reset(ctx context.Context, rev string, o ResetOptions) (m Move, u Update, err error) {
	t, err := d.takeTurn(ctx)
	if err != nil {
		return m, u, err
	}
	defer t.end()
	o.Label = cmp.Or(o.Label, t.label)
	if o.Label != t.label {
		m, err = t.store.Reset(ctx, rev, o)
		return m, u, err
	}
	req := o.request(rev)
	req.workspace = d.id
	if t.label == "" {
		req.ref, req.message = results, cmp.Or(o.Message, "Reset to "+abbreviate(rev))
	}
	if err := req.check(); err != nil {
		return m, u, err
	}
	if m, found, err := t.store.earlier(ctx, req); found || err != nil {
		return m, u, err
	}
	// Counting back from HEAD would also drop the commits that this directory has not seen.
	if e, err := revision.Parse(rev, t.store.options.Now()); err == nil && e.Name == revision.Head && e.Back == nil {
		if err := t.current(ctx); err != nil {
			return m, u, err
		}
	}
	ctx = t.store.askOnce(ctx)
	target, move, err := t.planReset(ctx, req, rev, o, &m)
	if err != nil {
		return m, u, err
	}
	if err := t.store.mayMove(ctx, req, target.CA); err != nil {
		return m, u, err
	}
	if o.Soft {
		if err := t.warnNotKept(target); err != nil {
			return m, u, err
		}
		if err := move(); err != nil {
			return m, u, err
		}
		u = Update{Label: t.label, From: t.base, To: target}
		return m, u, t.settle(ctx, t.here(target))
	}
	to, err := target.snapshot(t.batch)
	if err != nil {
		return m, u, err
	}
	r, err := t.replace(ctx, "resetting to "+abbreviate(rev), to)
	if err != nil {
		return m, u, err
	}
	r.next, r.move = t.here(target), move
	u, err = t.rewrite(ctx, r)
	return m, u, err
}

// planReset returns the commit that a reset goes to, and the step that logs it in m.
func (t *turn) planReset(ctx context.Context, req request, rev string, o ResetOptions, m *Move) (target Revision, move func() error, err error) {
	if t.label == "" {
		target, err = t.commitAt(ctx, rev)
	} else {
		to, resolveErr := t.store.resolve(ctx, rev)
		head, headErr := t.store.labelHead(ctx, t.label)
		if err = errors.Join(resolveErr, headErr); err == nil {
			target, err = t.store.resetTarget(ctx, t.batch, head, to, o)
		}
	}
	return target, func() (err error) {
		*m, err = t.store.move(ctx, t.batch, req, func(refs.Target) (refs.Target, Op, error) { return target.target(), refs.Reset, nil })
		return err
	}, err
}

// warnNotKept names what a commit straight after a soft reset to target would not put back.
func (t *turn) warnNotKept(target Revision) error {
	from, to, err := snapshots(t.batch, t.base, target)
	if err != nil {
		return err
	}
	if from.Keys != to.Keys {
		t.store.options.Warn(fmt.Sprintf("keys are not files, so they go back too; `snap diff %s %s` shows how they were", target.Short(), t.base.Short()))
	}
	var untracked []string
	rules := treeRules{t.batch, from.Files, map[string]dirRules{}}
	err = objects.Compare(t.batch, to.Files, from.Files, func(c Change) error {
		if !c.To.Exists() {
			return objects.Skip
		}
		ignored, err := rules.ignores(c.Path, c.To.Type == objects.Dir)
		if err != nil || !ignored || c.From.Exists() {
			return err
		}
		untracked = append(untracked, strconv.Quote(c.Path))
		return objects.Skip
	})
	if len(untracked) > 0 {
		t.store.options.Warn("these are ignored, and no longer tracked: " + some(untracked) + "; `snap commit --no-ignore PATH` tracks one again")
	}
	return err
}
