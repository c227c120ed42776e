package repo

import (
	"context"
	"errors"
	"fmt"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/worktree"
	"github.com/snap/snap/objects"
)

// Revert undoes a commit, a span or a run, keeping all later work. Tracked changes are undone with a new commit,
// which carries uncommitted changes along, and overlapping edits end as in [Dir.Merge]. Private changes are undone
// too, and never block it. If nothing is left to undo it fails with [ErrUnchanged]. If a private file
// could not be written, as when a process has it open, it does the rest and fails with [ErrIncomplete].
func (d *Dir) Revert(ctx context.Context, o RevertOptions) (Reverted, error) {
	if o.DryRun {
		return d.previewRevert(ctx, o)
	}
	tx, err := d.tree.Begin(ctx)
	if err != nil {
		return Reverted{}, err
	}
	defer tx.End()
	if err := d.ledger.Gate.MayPullAt(ctx, tx.Label, tx.Base); err != nil {
		return Reverted{}, err
	}
	if err := d.checkSeen(ctx, o); err != nil {
		return Reverted{}, err
	}
	if err := tx.RecordGitCommits(ctx); err != nil {
		return Reverted{}, err
	}
	s, err := d.selectForRevert(ctx, tx.Checkpoints(), tx.Base, o)
	if err != nil {
		return Reverted{}, err
	}

	if len(o.Picks) > 0 {
		s.Actions = nil
	}
	d.warnOfSharedPrivate(s)
	r := Reverted{MergeUpdate: upToDate(tx), Prompt: s.prompt}
	var tracked func() error
	var unchanged error
	if s.tracked {
		plan, err := d.planTracked(ctx, tx, s.options)
		switch {
		case isUnchangedHere(err) && len(s.Actions) > 0:
			unchanged = err
		case err != nil:
			return Reverted{}, err
		default:
			s.What = plan.what
			tracked = func() error {
				u, err := tx.Conclude(ctx, worktree.Incoming{Result: plan.Result, What: plan.what, Message: plan.message, Revert: true})
				r.MergeUpdate, err = mergeUpdateOf(MergeCommitted, plan.Conflicts, u, err)
				r.Commits = plan.undone()
				return err
			}
		}
	}

	undone, err := tx.Revert(ctx, s.Undo, tracked)
	r.Private = privateUndoOf(undone)
	if err == nil && tracked == nil && !undone.DidSomething() {
		err = s.errUnchanged(unchanged)
	}
	return r, err
}

// checkSeen repeats the dry run, now that the directory is held.
func (d *Dir) checkSeen(ctx context.Context, o RevertOptions) error {
	if o.Seen == "" {
		return nil
	}
	now, err := d.previewRevert(ctx, o)
	switch {
	case now.Seen == o.Seen:
		return nil
	case now.Seen == "" && !errors.Is(err, ErrUnchanged):
		return err
	}
	return fault.New(ErrDirty, "the directory has changed since this undo was shown").Advise("look at it again")
}

// seen sums up the tracked files, and all that a revert would do to them and to private ones.
func (d *Dir) seen(ctx context.Context, r Reverted, private worktree.Undone) (string, error) {
	status, err := d.Status(ctx, StatusOptions{})
	summary := fmt.Append(nil, status.Label, status.Base.Commit, status.Head.Commit, status.CA, r.To.CA, r.Private)
	for _, e := range private.Edits {
		summary = fmt.Append(summary, e.Path, e.From.ID, e.To.ID)
	}
	return objects.Sum(objects.KindChunk, summary).String(), err
}

func (d *Dir) warnOfSharedPrivate(s selection) {
	if s.sharedNames != "" {
		d.store.warnOfShared(s.sharedNames)
	}
}

// isUnchangedHere reports whether err says that no tracked file is left to undo, so that the private part may go on alone.
// It may not if the tracked part is on another label: half an undo would surprise.
func isUnchangedHere(err error) bool {
	return errors.Is(err, ErrUnchanged) && !errors.Is(err, errElsewhere)
}

func (d *Dir) planTracked(ctx context.Context, tx *worktree.Tx, o RevertOptions) (revertPlan, error) {
	if err := tx.RequireNoMerge(); err != nil {
		return revertPlan{}, err
	}
	if err := tx.RequireUpToDate(ctx); err != nil {
		return revertPlan{}, err
	}
	return d.store.planRevert(ctx, tx.Batch, tx.Base, o)
}

func (d *Dir) previewRevert(ctx context.Context, o RevertOptions) (Reverted, error) {
	label, head, err := d.tree.Head(ctx)
	if err != nil {
		return Reverted{}, err
	}
	if err := d.ledger.Gate.MayPullAt(ctx, label, head); err != nil {
		return Reverted{}, err
	}
	checkpoints := d.tree.Checkpoints()
	defer checkpoints.Close()
	s, err := d.selectForRevert(ctx, checkpoints, head, o)
	if err != nil {
		return Reverted{}, err
	}

	if len(o.Picks) > 0 {
		s.Actions = nil
	}
	var r Reverted
	outcome := s.errUnchanged(nil)
	if s.tracked {
		r, outcome = d.store.previewRevert(ctx, head, s.options)
	}
	r.Prompt = s.prompt
	d.warnOfSharedPrivate(s)
	isUnchanged := isUnchangedHere(outcome)
	if outcome != nil && !isUnchanged && !fault.Is[*ConflictError](outcome) {
		return r, outcome
	}
	undone, err := d.tree.PreviewRevert(ctx, checkpoints, s.Undo)
	if err != nil {
		return Reverted{}, err
	}
	r.Private = privateUndoOf(undone)
	if r.Seen, err = d.seen(ctx, r, undone); err != nil {
		return Reverted{}, err
	}
	if isUnchanged && undone.DidSomething() {
		r.Outcome = MergeUpToDate
		r.Update = Update{Label: label, From: head, To: head}
		return r, nil
	}
	return r, outcome
}
