package repo

import (
	"context"
	"errors"
	"fmt"

	"github.com/snap/snap/internal/checkpoint"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/rawjson"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/internal/worktree"
)

// InStep runs work, which acts on the store, as if it acted on the directory too. Edits to
// the files are committed beforehand, as belonging to no run, and afterwards the files follow
// the label. During a merge or an action that cannot be done, so only work that reads goes on.
// It returns each change that it made to the files.
func (d *Dir) InStep(ctx context.Context, name string, onlyReads bool, work func() error) ([]Update, error) {
	if !onlyReads {
		updates, _, err := d.inStep(ctx, name, "", func() (worktree.Undo, error) { return worktree.Undo{}, work() })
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

// Checkpoint commits any edits, as belonging to no run, and saves the private files, so that the next span has little to do.
// name says what it comes before.
func (d *Dir) Checkpoint(ctx context.Context, name string) error {
	call, err := d.tree.BeginCall(ctx, name, true)
	if err != nil {
		return err
	}
	_, err = d.tree.EndCall(ctx, call, worktree.Undo{})
	return err
}

// RevertInStep is [Store.Revert] within [Dir.InStep]. On the directory's own label it undoes private changes too, as
// [Dir.Revert] does, but not when a request is repeated. It fails with [ErrUnchanged] if it made no commit, whatever it did
// to private files. If o names nothing, it undoes only what a span or a call did: the caller may know of nothing else.
func (d *Dir) RevertInStep(ctx context.Context, name, label string, o RevertOptions, publish PublishOptions) (Reverted, []Update, error) {
	var r Reverted
	if o.DryRun {
		updates, err := d.InStep(ctx, name, true, func() (err error) {
			r, err = d.previewInStep(ctx, label, o)
			return err
		})
		return r, updates, err
	}

	var run string
	if publish.Span != nil {
		run = publish.Span.Run
	}
	var unchanged error
	updates, undone, err := d.inStep(ctx, name, run, func() (u worktree.Undo, err error) {
		r, u, err = d.revertLabel(ctx, label, o, publish)
		if errors.Is(err, ErrUnchanged) {
			unchanged = err
			return u, nil
		}
		return u, err
	})
	r.Private = privateUndoOf(undone)
	if err != nil {
		return r, updates, err
	}
	return r, updates, unchanged
}

// revertLabel does the tracked part of a revert, and returns the private part. Even with no commit to undo it
// goes to the label, which checks the policy and what was expected, and keeps the receipt.
func (d *Dir) revertLabel(ctx context.Context, label string, o RevertOptions, publish PublishOptions) (Reverted, worktree.Undo, error) {
	head, err := d.store.Label(ctx, label)
	if err != nil {
		return Reverted{}, worktree.Undo{}, err
	}
	var private worktree.Undo
	r, err := d.store.publishRevert(ctx, head.Name, o, publish, func(w *Workspace) (revertPlan, error) {
		s, _, err := d.selectInStep(ctx, head.Name, w.Base(), o)
		if err != nil {
			return revertPlan{}, err
		}
		private = s.Undo
		if !s.tracked {
			return revertPlan{}, s.errUnchanged(nil)
		}
		return d.store.planRevert(ctx, w.batch, w.Base(), s.options)
	})
	if r.Repeated {
		return r, worktree.Undo{}, err
	}
	return r, private, err
}

func (d *Dir) previewInStep(ctx context.Context, label string, o RevertOptions) (Reverted, error) {
	head, err := d.store.Label(ctx, label)
	if err != nil {
		return Reverted{}, err
	}
	s, isOwn, err := d.selectInStep(ctx, head.Name, head.Revision, o)
	if err != nil {
		return Reverted{}, err
	}
	var r Reverted
	outcome := s.errUnchanged(nil)
	if s.tracked {
		r, outcome = d.store.previewRevert(ctx, head.Revision, s.options)
	}
	if !isOwn || outcome != nil && !errors.Is(outcome, ErrUnchanged) {
		return r, outcome
	}

	checkpoints := d.tree.Checkpoints()
	defer checkpoints.Close()
	undone, err := d.tree.PreviewRevert(ctx, checkpoints, s.Undo)
	if err != nil {
		return Reverted{}, worktree.ConcealFailure(err)
	}
	r.Private = privateUndoOf(undone)
	return r, outcome
}

// selectInStep finds what o stands for on a label, and reports whether that is the directory's own. No other has private files.
func (d *Dir) selectInStep(ctx context.Context, label string, head Revision, o RevertOptions) (s selection, isOwn bool, err error) {
	own, _, err := d.tree.Head(ctx)
	if err != nil {
		return selection{}, false, err
	}
	s = selection{tracked: true, options: o}
	isOwn = label == own
	if isOwn {
		checkpoints := d.tree.Checkpoints()
		defer checkpoints.Close()
		s, err = d.selectForRevert(ctx, checkpoints, head, o)
		if errors.Is(err, fault.ErrDamaged) {
			return selection{}, false, worktree.ConcealFailure(err)
		}
		if err != nil {
			return selection{}, false, err
		}
	}
	if o.Commit+o.Run+o.Span+o.To != "" || o.Prompt != 0 {
		return s, isOwn, nil
	}
	return s, isOwn, d.requireCallersOwn(ctx, s, head)
}

// requireCallersOwn refuses to guess what "the last thing" means, unless a span or a call did it.
// Edits to the files are committed before each call, so the caller may never have heard of the last commit.
func (d *Dir) requireCallersOwn(ctx context.Context, s selection, head Revision) error {
	if len(s.Actions) > 0 && !s.Actions[0].Commits {
		if kind := s.Actions[0].Kind; kind == checkpoint.Span || kind == checkpoint.Call {
			return nil
		}
		return fault.New(ErrInvalid, "the last change to the files was not made by a tool call").Try(nextstep.NameWhatToUndo)
	}
	last, err := d.ledger.Graph(ctx).Read(head.Commit)
	if err != nil || last.Span != nil {
		return err
	}
	return fault.New(ErrInvalid, "the last commit, %s (%q), was not made by a tool call", head.Commit.Short(), words.Subject(last.Message)).
		Try(nextstep.NameWhatToUndo)
}

// inStep makes an action of work, which returns the private changes that are to be undone after it.
func (d *Dir) inStep(ctx context.Context, name, run string, work func() (worktree.Undo, error)) ([]Update, worktree.Undone, error) {
	updates, err := d.followLabel(ctx)
	if err != nil {
		return updates, worktree.Undone{}, err
	}
	call, err := d.tree.BeginCall(ctx, name, true)
	if err != nil {
		return updates, worktree.Undone{}, err
	}
	call.Run = rawjson.String(run)

	u, outcome := work()
	if outcome != nil {
		u = worktree.Undo{}
	}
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
