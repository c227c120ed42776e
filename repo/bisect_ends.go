package repo

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/snap/snap/internal/bisect"
	"github.com/snap/snap/internal/checkpoint"
	"github.com/snap/snap/internal/dirstate"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/graph"
)

// bisectEnds works out what a search covers, given the directory's actions, oldest first. It also returns the commits that a person has skipped.
func (d *Dir) bisectEnds(ctx context.Context, o BisectOptions, actions []checkpoint.Action) (r bisect.Request, skipped []ID, err error) {
	state, err := d.tree.Load(ctx)
	switch marks := state.Bisect; {
	case err != nil:
		return r, nil, err
	case o.Run != "" && o.Range != "":
		return r, nil, fault.New(ErrInvalid, "a search covers a run or a range, and not both").Advise("leave out one")
	case o.Range != "":
		r, err = d.rangeEnds(ctx, o.Range)
	case o.Marked && marks == nil:
		return r, nil, errNotBisecting()
	case o.Marked:
		r, err = d.markedEnds(ctx, *marks)
		skipped = marks.Skipped
	default:
		r, err = d.runEnds(ctx, o.Run, actions)
		return r, nil, err
	}
	isExpired := func(a checkpoint.Action) bool { return a.Expired }
	if i := slices.IndexFunc(actions, isExpired); i >= 0 && err == nil && expiredWithin(r, actions[i:]) {
		d.ledger.Report.Warn("the checkpoints of some of these steps have expired, so those are tested with the private files of a later one")
	}
	r.Actions = slices.DeleteFunc(actions, isExpired)
	return r, skipped, err
}

// expiredWithin reports whether an action that has expired began after the good end.
func expiredWithin(r bisect.Request, actions []checkpoint.Action) bool {
	good, err := r.Graph.Commit(r.Good[0])
	return err == nil && slices.ContainsFunc(actions, func(a checkpoint.Action) bool {
		return a.Expired && !a.At.Before(good.Committer.When)
	})
}

func (d *Dir) rangeEnds(ctx context.Context, spec string) (bisect.Request, error) {
	if !strings.Contains(spec, "..") || strings.Contains(spec, "...") {
		return bisect.Request{}, fault.New(ErrInvalid, "%.200q is no range to search", spec).Advise("the form is GOOD..BAD, and BAD is HEAD if it is left out")
	}
	ends, err := d.store.ResolveRange(ctx, spec)
	if err != nil {
		return bisect.Request{}, err
	}
	return d.markedEnds(ctx, dirstate.Bisection{Good: ends.Hidden, Bad: ends.Tips[0]})
}

func (d *Dir) markedEnds(ctx context.Context, marks dirstate.Bisection) (bisect.Request, error) {
	if marks.Bad.IsZero() || len(marks.Good) == 0 {
		return bisect.Request{}, fault.New(ErrInvalid, "the search needs both a good and a bad commit").Advise("mark one of each first")
	}
	r := bisect.Request{Graph: d.ledger.Graph(ctx), Bad: marks.Bad, Good: slices.Clone(marks.Good)}
	slices.Reverse(r.Good) // The newest mark is the nearest.
	between, err := r.Graph.Count(graph.Range{Tips: []ID{r.Bad}, Hidden: r.Good})
	if err == nil && between == 0 && r.Good[0] != r.Bad {
		return r, fault.New(ErrInvalid, "the bad commit %s comes before a good one", r.Bad.Short()).Advise("the good end is the older one")
	}
	return r, err
}

// runEnds covers a run, or for "" the newest, from before its first step to after its last. Any other work in between is searched too.
func (d *Dir) runEnds(ctx context.Context, name string, actions []checkpoint.Action) (bisect.Request, error) {
	r := bisect.Request{Graph: d.ledger.Graph(ctx)}
	run, err := d.runToBisect(ctx, name, actions)
	if err != nil {
		return r, err
	}
	var commits []ID
	for _, span := range run.Spans {
		if !span.Commit.IsZero() {
			commits = append(commits, span.Commit)
		}
	}
	if len(commits) > 0 {
		first, err := r.Graph.Commit(commits[0])
		if err != nil {
			return r, err
		}
		r.Good = first.Parents[:min(len(first.Parents), 1)]
		r.Bad = commits[len(commits)-1]
	}

	isOwn := func(a checkpoint.Action) bool { return string(a.Run) == run.Name }
	start := slices.IndexFunc(actions, isOwn)
	if start < 0 {
		d.ledger.Report.Warnf("run %q has no checkpoints here, or they have expired, so each step is tested with the private files as they are now", run.Name)
		return r, nil
	}
	r.Actions = actions[start:]
	for !isOwn(r.Actions[len(r.Actions)-1]) {
		r.Actions = r.Actions[:len(r.Actions)-1]
	}
	if slices.ContainsFunc(r.Actions, func(a checkpoint.Action) bool { return a.Expired }) {
		return r, fault.New(ErrNotFound, "the checkpoints of run %q have expired, so its private files cannot be put back", run.Name).
			Advise("search its commits alone, as the range %s..%s", cmp.Or(append(r.Good, r.Bad)...).Short(), r.Bad.Short())
	}
	return r, widen(&r)
}

// widen takes in the actions that made no commit, at either end.
func widen(r *bisect.Request) error {
	first := r.Actions[0]
	last := r.Actions[len(r.Actions)-1]
	if r.Bad.IsZero() {
		r.Good = []ID{first.Base}
		r.Bad = last.Base
		return nil
	}
	isBefore := func(older, newer ID) (bool, error) {
		return r.Graph.IsAncestor(Revision{Commit: older, CA: older}, Revision{Commit: newer, CA: newer})
	}
	if len(r.Good) > 0 && !first.Commits {
		if before, err := isBefore(first.Base, r.Good[0]); err != nil {
			return err
		} else if before {
			r.Good = []ID{first.Base}
		}
	}
	after, err := isBefore(r.Bad, last.Base)
	if after && !last.Commits {
		r.Bad = last.Base
	}
	return err
}

func (d *Dir) runToBisect(ctx context.Context, name string, actions []checkpoint.Action) (Run, error) {
	for _, a := range slices.Backward(actions) {
		if name == "" && a.Changes() {
			name = string(a.Run)
		}
	}
	if name == "" {
		return Run{}, fault.New(ErrNotFound, "no run has changed anything in this directory").Advise("name a range to search, as GOOD..BAD")
	}
	return d.store.Run(ctx, name)
}
