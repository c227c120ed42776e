package repo

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/snap/snap/internal/attrtree"
	"github.com/snap/snap/internal/checkpoint"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/revision"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/internal/undo"
	"github.com/snap/snap/internal/worktree"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// selection is what a revert in a working directory takes back.
type selection struct {
	worktree.Undo
	tracked bool          // There may be commits to undo.
	options RevertOptions // They find those commits.
}

func (s selection) errUnchanged(tracked error) error {
	if tracked != nil {
		return tracked
	}
	return fault.New(ErrUnchanged, "%s would change nothing", s.What).Try(nextstep.ListRuns)
}

// selectForRevert finds the actions that o stands for. If there are none, the tracked part explains any mistake in o.
func (d *Dir) selectForRevert(ctx context.Context, checkpoints *checkpoint.Store, head Revision, o RevertOptions) (selection, error) {
	if err := o.check(); err != nil {
		return selection{}, err
	}
	s := selection{Undo: worktree.Undo{Paths: o.Paths}, tracked: true, options: o}
	history := undo.History{Graph: d.ledger.Graph(ctx), Head: head}
	var err error
	history.Actions, err = checkpoints.Select(d.tree.ID(), func(checkpoint.Action) bool { return true })
	if err != nil {
		d.ledger.Report.Suggest(nextstep.Do(nextstep.CheckStore), "private files cannot be put back: %v", err)
		return s, nil
	}

	if err := d.selectActions(ctx, &s, history); err != nil {
		return selection{}, err
	}
	if len(s.Actions) == 0 {
		return s, nil
	}
	if o.Run == "" && o.To == "" {
		only := s.Actions[0]
		s.What = "reverting " + only.Title()
		s.Again = nextstep.Do(nextstep.FinishSpanUndo, only.ShortID())
	}
	if s.tracked && !trees.IsWhole(o.Paths) {
		s.options.Paths, err = d.withoutPrivate(ctx, checkpoints, s, head)
		s.tracked = len(s.options.Paths) > 0
	}
	return s, err
}

func (d *Dir) selectActions(ctx context.Context, s *selection, history undo.History) (err error) {
	o := s.options
	switch {
	case o.Run != "":
		s.What = fmt.Sprintf("reverting run %q", o.Run)
		s.Again = nextstep.Do(nextstep.FinishRunUndo, o.Run)
		commits, err := d.store.runCommits(ctx, o.Run, history.Head)
		if err != nil {
			return err
		}
		s.Actions = history.OfRun(o.Run, commits)
		s.tracked = len(commits) > 0 || len(s.Actions) == 0 || slices.ContainsFunc(s.Actions, func(a checkpoint.Action) bool { return a.Commits })
		return nil

	case o.To != "":
		s.What = "reverting to " + revision.Abbreviate(o.To)
		s.Again = nextstep.Do(nextstep.FinishUndoTo, o.To)
		to, err := d.store.names.Resolve(ctx, o.To)
		if err != nil {
			return err
		}
		tagged, _ := d.ledger.Refs.Head(ctx, refs.Tag(o.To)) // If it is no tag, all that followed its commit counts.
		s.Actions, err = history.Since(to.Revision, tagged.At)
		return err

	case o.Span != "":
		a, err := findAction(history.Actions, o.Span)
		if err == nil && a.ID != "" {
			s.selectAction(a)
		}
		return err

	case o.Commit == "":
		a, err := history.LastWithoutCommit()
		if err == nil && a.ID == "" {
			a, err = history.LastSpan()
		}
		if err != nil || a.ID != "" {
			s.selectAction(a)
			return err
		}
	}

	if history.Head.IsZero() {
		return nil
	}
	plan, err := d.store.commitsToUndo(ctx, history.Head, o)
	s.Actions = history.OfCommits(plan.commits)
	return err
}

// selectAction selects one action, with its commit if it made one.
func (s *selection) selectAction(a checkpoint.Action) {
	s.Actions = []checkpoint.Action{a}
	s.options.Span = ""
	s.tracked = true
	switch {
	case !a.Commit.IsZero():
		s.options.Commit = a.Commit.String()
	case a.Kind == checkpoint.Span && (a.Commits || a.IsOpen()):
		s.options.Span = a.ID
	default:
		s.tracked = false
	}
}

// findAction returns the action whose id starts with prefix, or the zero Action.
func findAction(actions []checkpoint.Action, prefix string) (checkpoint.Action, error) {
	var found checkpoint.Action
	for _, a := range actions {
		if !strings.HasPrefix(a.ID, prefix) {
			continue
		}
		if found.ID != "" {
			return checkpoint.Action{}, errAmbiguousSpan(prefix)
		}
		found = a
	}
	return found, nil
}

// withoutPrivate takes out of a revert's paths those that only checkpoints have.
func (d *Dir) withoutPrivate(ctx context.Context, checkpoints *checkpoint.Store, s selection, head Revision) ([]string, error) {
	r, err := checkpoints.Reader(ctx, d.ledger.Objects(ctx))
	if err != nil {
		return nil, err
	}
	now, err := objects.SnapshotOf(r, head)
	if err != nil {
		return nil, err
	}
	private, tracked := map[string]bool{}, map[string]bool{}
	for _, a := range s.Actions {
		for _, c := range a.Checkpoints() {
			view, err := checkpoint.NewView(r, c)
			if err != nil {
				return nil, err
			}
			for _, path := range s.Paths {
				n, err := view.Files.Lookup(path)
				if err != nil {
					return nil, err
				}
				e, err := objects.Lookup(r, now.Files, path)
				if err != nil {
					return nil, err
				}
				private[path] = private[path] || n.Exists()
				tracked[path] = tracked[path] || n.Class == attrtree.Tracked || e.Exists()
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(s.Paths), func(path string) bool { return private[path] && !tracked[path] }), nil
}
