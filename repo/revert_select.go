package repo

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/snap/snap/internal/attrtree"
	"github.com/snap/snap/internal/checkpoint"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/revision"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/internal/undo"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/internal/worktree"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// selection is what a revert in a working directory takes back.
type selection struct {
	worktree.Undo
	tracked     bool          // There may be commits to undo.
	options     RevertOptions // They find those commits.
	prompt      Prompt
	sharedNames string                    // Of the private files that stay, because something else may have changed them.
	suspects    func(ledger.Suspect) bool // As in [revertPlan].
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

	history.Actions, err = d.withoutUnderWay(ctx, history.Actions)
	if err != nil {
		return selection{}, err
	}
	if o.Run != "" {
		s.options.Run, err = d.store.RunName(ctx, o.Run)
		if err != nil {
			return selection{}, err
		}
	}
	if o.Run != "" || o.Prompt != 0 {
		s.options.reverts, err = history.Reverts()
		if err != nil {
			return selection{}, err
		}
	}
	if o.Prompt != 0 {
		err = d.selectPrompt(ctx, checkpoints, &s, history)
	} else {
		err = d.selectActions(ctx, &s, history)
	}
	if err != nil {
		return selection{}, err
	}
	d.selectDoubted(&s, history)
	if len(s.Actions) == 0 {
		return s, nil
	}
	if o.Run == "" && o.To == "" && o.Prompt == 0 && !isRange(o.Commit) {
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

// withoutUnderWay leaves out the actions that open spans began with. All that those have done is in others.
func (d *Dir) withoutUnderWay(ctx context.Context, actions []checkpoint.Action) ([]checkpoint.Action, error) {
	state, err := d.tree.Load(ctx)
	return slices.DeleteFunc(actions, func(a checkpoint.Action) bool { return a.IsOpen() && state.Spans.Find(a.ID) != nil }), err
}

// selectDoubted names the private changes that the selected writers may share with others or, if asked, selects them too.
func (d *Dir) selectDoubted(s *selection, history undo.History) {
	if s.suspects == nil {
		return
	}
	isSelected := map[string]bool{}
	for _, a := range s.Actions {
		isSelected[a.ID] = true
	}
	var names []string
	for _, a := range history.Where(func(a checkpoint.Action) bool { return !isSelected[a.ID] && a.Doubt.Names(s.suspects) }) {
		isSelected[a.ID] = s.options.Shared
		s.tracked = s.tracked || a.Commits
		if a.Summary.Matters() {
			names = append(names, string(a.Summary.Names))
		}
	}
	s.Actions = history.Where(func(a checkpoint.Action) bool { return isSelected[a.ID] })
	if len(names) > 0 && !s.options.Shared {
		s.sharedNames = words.Some(names)
	}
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
		s.suspects = func(suspect ledger.Suspect) bool { return suspect.Run == o.Run }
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
			s.selectAction(a, history)
		}
		return err

	case o.Commit == "":
		a, err := history.LastWithoutCommit()
		if err == nil && a.ID == "" {
			a, err = history.LastSpan()
		}
		if err != nil || a.ID != "" {
			s.selectAction(a, history)
			return err
		}
	}

	if history.Head.IsZero() {
		return nil
	}
	plan, err := d.store.commitsToUndo(ctx, history.Head, o)
	s.Actions = history.OfCommits(plan.commits)
	s.suspects = plan.suspects
	s.What = plan.what
	s.Again = nextstep.Do(nextstep.FinishRangeUndo, o.Commit)
	return err
}

// selectAction selects one action, with the others of its span, and with its commit if it made one.
func (s *selection) selectAction(a checkpoint.Action, history undo.History) {
	s.Actions = history.Where(func(other checkpoint.Action) bool { return other.Owner() == a.Owner() })
	if a.Kind == checkpoint.Displaced {
		s.Actions = []checkpoint.Action{a}
	}
	s.options.Span = ""
	s.tracked = slices.ContainsFunc(s.Actions, func(a checkpoint.Action) bool { return a.Commits || a.IsOpen() })
	switch {
	case !a.Commit.IsZero():
		s.options.Commit = a.Commit.String()
		s.tracked = true
	case a.Kind == checkpoint.Span:
		s.options.Span = a.Owner()
		s.suspects = func(suspect ledger.Suspect) bool { return suspect.Span == a.Owner() }
	default:
		s.tracked = false
	}
}

// findAction returns the newest action of the span, or the other action, whose id starts with prefix.
// What the caller of a span knew it by works too. If there is none, it returns the zero Action.
func findAction(actions []checkpoint.Action, prefix string) (checkpoint.Action, error) {
	var found checkpoint.Action
	for _, a := range actions {
		switch {
		case string(a.Key) == prefix && prefix != "":
			return a, nil
		case !strings.HasPrefix(a.Owner(), prefix) || a.Owner() == found.Owner():
		case found.ID != "":
			return checkpoint.Action{}, ledger.AmbiguousSpan(prefix)
		default:
			found = a
		}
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
