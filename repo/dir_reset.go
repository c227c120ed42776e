package repo

import (
	"cmp"
	"context"

	"github.com/snap/snap/internal/ignore"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/revision"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/internal/worktree"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// Reset is [Store.Reset], but when the label is the current one the files follow,
// unless o.Soft. It ends any merge in progress. The Update is zero for another label.
func (d *Dir) Reset(ctx context.Context, rev string, o ResetOptions) (m Move, u Update, err error) {
	tx, err := d.tree.Begin(ctx)
	if err != nil {
		return Move{}, Update{}, err
	}
	defer tx.End()
	o.Label = cmp.Or(o.Label, tx.Label)
	if o.Label != tx.Label {
		m, err = d.store.Reset(ctx, rev, o)
		return m, Update{}, err
	}
	request := o.request(rev)
	request.Ref = tx.Ref()
	request.Follower = tx.Follower
	if tx.Label == "" {
		request.Message = cmp.Or(o.Message, "Reset to "+revision.Abbreviate(rev))
	}
	if err := request.Check(); err != nil {
		return Move{}, Update{}, err
	}
	if m, found, err := d.ledger.Earlier(ctx, request); found || err != nil {
		return m, Update{}, err
	}
	ctx = d.ledger.Gate.AskOnce(ctx)
	target, err := d.resetTarget(ctx, tx, request, rev)
	if err != nil {
		return Move{}, Update{}, err
	}
	if err := d.ledger.Gate.MayMove(ctx, request, target.CA); err != nil {
		return Move{}, Update{}, err
	}
	move := func() (err error) {
		m, err = d.ledger.Move(ctx, tx.Batch, request, ledger.To(refs.TargetOf(target), refs.Reset))
		return err
	}

	if o.Soft {
		if err := warnNotKept(tx, target); err != nil {
			return Move{}, Update{}, err
		}
		if err := move(); err != nil {
			return Move{}, Update{}, err
		}
		u = Update{Label: tx.Label, From: tx.Base, To: target}
		return m, u, tx.SetPosition(ctx, tx.At(target))
	}
	to, err := objects.SnapshotOf(tx.Batch, target)
	if err != nil {
		return Move{}, Update{}, err
	}
	r, err := tx.Replace(ctx, "resetting to "+revision.Abbreviate(rev), to)
	if err != nil {
		return Move{}, Update{}, err
	}
	r.Next = tx.At(target)
	r.Move = move
	u, err = updateOf(tx.Apply(ctx, r))
	return m, u, err
}

// resetTarget returns the commit that a reset of the directory goes to.
func (d *Dir) resetTarget(ctx context.Context, tx *worktree.Tx, request ledger.Request, rev string) (Revision, error) {
	// Counting back from HEAD would also drop the commits that this directory has not seen.
	if e, err := revision.Parse(rev, d.ledger.Now()); err == nil && e.Name == revision.Head && e.Back == nil {
		if err := tx.RequireUpToDate(ctx); err != nil {
			return Revision{}, err
		}
	}
	if tx.Label == "" {
		return d.wholeCommit(ctx, tx, rev)
	}
	to, err := d.store.names.Resolve(ctx, rev)
	if err != nil {
		return Revision{}, err
	}
	head, err := d.ledger.LabelHead(ctx, tx.Label)
	if err != nil {
		return Revision{}, err
	}
	return d.ledger.ResetTarget(ctx, tx.Batch, request, head, to)
}

// wholeCommit resolves rev to a commit that the files can be staged on.
func (d *Dir) wholeCommit(ctx context.Context, tx *worktree.Tx, rev string) (Revision, error) {
	to, err := d.store.names.Resolve(ctx, rev)
	if err != nil {
		return Revision{}, err
	}
	return d.ledger.CommitFor(ctx, tx.Batch, tx.Base, to, "")
}

// warnNotKept names what a commit straight after a soft reset to target would not put back.
func warnNotKept(tx *worktree.Tx, target Revision) error {
	from, to, err := objects.SnapshotsOf(tx.Batch, tx.Base, target)
	if err != nil {
		return err
	}
	if from.Keys != to.Keys {
		tx.Ledger.Report.Suggest(nextstep.Do(nextstep.DiffKeys, target.Short(), tx.Base.Short()), "keys are not files, so they go back too")
	}
	var untracked []string
	rules := ignore.OfTree(tx.Batch, from.Files)
	err = objects.Compare(tx.Batch, to.Files, from.Files, func(c Change) error {
		if !c.To.Exists() {
			return objects.Skip
		}
		ignored, err := rules.Ignored(c.Path, c.To.Type == objects.Dir)
		if err != nil || !ignored || c.From.Exists() {
			return err
		}
		untracked = append(untracked, c.Path)
		return objects.Skip
	})
	if len(untracked) > 0 {
		tx.Ledger.Report.Suggest(nextstep.Do(nextstep.TrackIgnored), "these are ignored, and no longer tracked: %s", words.SomeQuoted(untracked))
	}
	return err
}
