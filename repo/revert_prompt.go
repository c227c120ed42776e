package repo

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/snap/snap/internal/checkpoint"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/undo"
	"github.com/snap/snap/internal/words"
)

// LastPrompt is the [RevertOptions].Prompt for the last one that changed anything and has not been undone.
const LastPrompt = -1

// selectPrompt selects the steps of one prompt.
func (d *Dir) selectPrompt(ctx context.Context, checkpoints *checkpoint.Store, s *selection, history undo.History) error {
	logged, err := checkpoints.Prompts("", everyRun)
	if err != nil {
		return err
	}
	all := promptsOf(logged)
	if s.options.Run == "" { // The last prompt is this directory's, though a run that is named may be a fork's.
		logged = slices.DeleteFunc(logged, func(p checkpoint.Prompt) bool { return p.Workspace != d.tree.ID() })
	}
	p, err := all.choose(s.options, logged, history.Actions)
	if err != nil {
		return err
	}
	isStep := func(run string, start time.Time) bool { return run == p.Run && all.at(run, start) == p }
	s.Actions = history.Where(func(a checkpoint.Action) bool { return isStep(string(a.Run), a.Start()) })
	s.What = fmt.Sprintf("reverting prompt %d of run %q", p.Number, p.Run)
	s.Again = nextstep.Do(nextstep.FinishPromptUndo, p.Run, strconv.Itoa(p.Number))
	s.prompt = p

	spans := map[string]bool{}
	for _, a := range s.Actions {
		spans[a.Owner()] = true
	}
	s.suspects = func(suspect ledger.Suspect) bool { return spans[suspect.Span] }
	commits, err := d.store.runCommits(ctx, p.Run, history.Head)
	if err != nil {
		return err
	}
	commits = slices.DeleteFunc(commits, func(c graph.Commit) bool { return !isStep(c.Span.Run, c.Span.Start) })
	s.options.chosen = &revertPlan{
		commits:  commits,
		what:     s.What,
		message:  fmt.Sprintf("Revert prompt %d of run %s", p.Number, p.Run),
		suspects: s.suspects,
		since:    p.At,
		run:      p.Run,
	}
	s.tracked = len(commits) > 0 || slices.ContainsFunc(s.Actions, func(a checkpoint.Action) bool { return a.Commits })
	return nil
}

// choose finds the prompt that o means. Unless it names a run, a number counts in the one that was prompted last.
func (all prompts) choose(o RevertOptions, logged []checkpoint.Prompt, actions []checkpoint.Action) (Prompt, error) {
	if len(logged) == 0 {
		return Prompt{}, fault.New(ErrNotFound, "no prompt has been recorded in this directory").Try(nextstep.InstallAgent)
	}
	if o.Prompt != LastPrompt {
		run := cmp.Or(o.Run, string(logged[len(logged)-1].Run))
		if o.Prompt < 1 || o.Prompt > len(all[run]) {
			return Prompt{}, fault.New(ErrNotFound, "run %q has %s", run, words.Count(len(all[run]), "prompt")).Try(nextstep.ShowRun, run)
		}
		return all[run][o.Prompt-1], nil
	}
	undone := checkpoint.Undone(actions)
	began := map[string]checkpoint.Action{}
	for _, a := range actions {
		began[a.ID] = a
	}
	for _, a := range actions {
		if !a.Changes() || undone[a.ID] {
			continue
		}
		steps := []checkpoint.Action{a}
		for _, suspect := range slices.Concat(a.Doubt.OneOf, a.Doubt.Possibly) { // The undo must name this, and not go on to an earlier prompt.
			if !undone[suspect.Span] || o.Shared {
				steps = append(steps, began[suspect.Span])
			}
		}
		for _, step := range steps {
			if p := all.at(string(step.Run), step.Start()); p.Number > 0 && (o.Run == "" || o.Run == p.Run) {
				return p, nil
			}
		}
	}
	return Prompt{}, fault.New(ErrUnchanged, "no prompt is left that changed anything").Try(nextstep.ListRuns)
}
