package repo

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/snap/snap/internal/undo"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

// RevertOptions says what to undo: at most one of Commit, Run, Span and To. With none, it is the last commit,
// or the newest run's last step if snap made the last commit by itself. In a working directory,
// a later action that made no commit comes before both.
type RevertOptions struct {
	Commit string // a revision, or a range A..B; for a merge, what it brought to its first parent
	Run    string // every commit of this run
	Span   string // one action, by its id or the start of that
	To     string // all that has happened since this revision
	// Paths limits the undo to these, by their present names, and leaves keys alone.
	// A rename to or from one of them is undone whole.
	Paths []string
	// Picks, if there are any, limits the undo to these parts of what a dry run showed. It leaves private files alone.
	Picks   []Pick
	Prefer  Side // Ours keeps the later work, and Theirs the undo
	Strict  bool
	DryRun  bool // only work out the Diff
	Message string

	// Prompt is one prompt of Run, or else of the run that was prompted last: its number, or [LastPrompt].
	// Only a working directory has prompts.
	Prompt int
	// Shared also undoes the changes that may be the run's, prompt's or span's, and may be another's. Otherwise they are named.
	Shared bool
	// Seen, from a dry run in a working directory, makes the revert fail with [ErrDirty] if the directory has changed since.
	Seen string

	reverts undo.Reverts // Those that a run or a prompt has had already.
	chosen  *revertPlan  // The commits of the prompt, once they have been found.
}

// Reverted is the outcome of a revert.
type Reverted struct {
	MergeUpdate
	Commits  []Commit    // what was undone, newest first; none for To
	Diff     Diff        // set by a dry run
	Private  PrivateUndo // only a working directory has private files
	Prompt   Prompt      // the one that was undone, if that was asked for
	Seen     string      // set by a dry run in a working directory, for [RevertOptions]
	Repeated bool        // it was done by an earlier call with the same request id
}

// Revert is [Dir.Revert] for a label, and touches no file. A conflict changes nothing.
func (s *Store) Revert(ctx context.Context, label string, o RevertOptions, publish PublishOptions) (Reverted, error) {
	head, err := s.Label(ctx, label)
	if err != nil {
		return Reverted{}, err
	}
	if o.DryRun {
		return s.previewRevert(ctx, head.Revision, o)
	}
	return s.publishRevert(ctx, head.Name, o, publish, func(w *Workspace) (revertPlan, error) {
		return s.planRevert(ctx, w.batch, w.Base(), o)
	})
}

// publishRevert commits what makePlan returns. o is the revert as it was asked for, by which a repeat is known.
func (s *Store) publishRevert(ctx context.Context, label string, o RevertOptions, publish PublishOptions, makePlan func(*Workspace) (revertPlan, error)) (Reverted, error) {
	publish.Message = cmp.Or(publish.Message, o.Message)
	var r Reverted
	var needless error
	p, err := s.Edit(ctx, label, publish, func(w *Workspace) error {
		w.note("revert", o.Commit, o.Run, o.To, fmt.Sprintf("%q", o.Paths))
		if o.Span != "" {
			w.note("span", o.Span)
		}
		if len(o.Picks) > 0 {
			w.note("picks", fmt.Sprint(o.Picks))
		}
		if o.Prompt != 0 || o.Shared {
			w.note("prompt", fmt.Sprint(o.Prompt, o.Shared))
		}
		if _, repeated, err := w.earlier(ctx, publish); repeated || err != nil {
			return err
		}
		plan, err := makePlan(w)
		if errors.Is(err, ErrUnchanged) && !publish.AllowEmpty { // Publishing still checks Expected, and logs the request id.
			needless = err
			return nil
		}
		if err != nil {
			return err
		}
		if len(plan.Conflicts) > 0 {
			return plan.conflictError()
		}
		r.Commits = plan.undone()
		r.Neighbours = plan.Neighbours
		w.summary = plan.message
		w.stage(plan.Snapshot)
		return nil
	})
	if err != nil && !errors.Is(err, ErrUnchanged) {
		return Reverted{}, err
	}
	r.Update = Update{Label: label, From: p.From, To: p.To, Tally: p.Tally, Neighbours: r.Neighbours}
	r.Repeated = p.Repeated
	if err != nil && needless != nil {
		return r, needless
	}
	if err != nil {
		return r, err
	}

	r.Outcome = MergeCommitted
	stored := s.ledger.Objects(ctx)
	from, to, err := objects.SnapshotsOf(stored, r.From, r.To)
	if err != nil {
		return r, err
	}
	r.Changes, err = objects.Diff(stored, from.Files, to.Files)
	return r, err
}

func (s *Store) previewRevert(ctx context.Context, head Revision, o RevertOptions) (Reverted, error) {
	scratch := objects.NewOverlay(lastingReader(ctx, s.ledger))
	plan, err := s.planRevert(ctx, scratch, head, o)
	if err != nil {
		return Reverted{}, err
	}
	now, err := objects.SnapshotOf(scratch, head)
	if err != nil {
		return Reverted{}, err
	}
	r := Reverted{Commits: plan.undone()}
	r.Outcome = MergeCommitted
	r.Update = Update{From: head, To: Revision{CA: plan.Snapshot.ID()}, Neighbours: plan.Neighbours}
	r.Diff, err = diffSnapshots(scratch, now, plan.Snapshot, nil, merge.StoreOpener(scratch))
	if err != nil || len(plan.Conflicts) == 0 {
		return r, err
	}
	r.Outcome = MergeConflicted
	return r, plan.conflictError()
}
