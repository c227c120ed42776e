package repo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/hunks"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/revision"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/internal/undo"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

// revertPlan is a revert that has been worked out, with the words for it.
type revertPlan struct {
	undo.Plan
	commits []graph.Commit
	what    string // What is being done, for messages.
	message string // Of the commit that will do it.

	// suspects, if set, picks out those who are being undone, in a commit whose writer is in doubt. None began before since.
	suspects  func(ledger.Suspect) bool
	since     time.Time
	run, span string // Those that are being undone, if any.
	from, to  ID     // The ends of a range, if it is one.
}

func (p revertPlan) undone() []Commit {
	return commitsOf(p.commits)
}

func (p revertPlan) conflictError() error {
	message := fmt.Sprintf("%s conflicts with later changes to %s", p.what, merge.NameConflicts(p.Conflicts))
	return merge.NewConflictError(p.Conflicts, message, nextstep.Do(nextstep.PreferSide))
}

func (o RevertOptions) check() error {
	if len(slices.DeleteFunc([]string{o.Commit, o.Run, o.Span, o.To}, func(s string) bool { return s == "" })) > 1 {
		return fault.New(ErrInvalid, "a revert undoes a commit, a run, a span or all since a revision, but only one of them")
	}
	if o.Prompt != 0 && o.Commit+o.Span+o.To != "" {
		return fault.New(ErrInvalid, "a revert of a prompt can name its run, and nothing else")
	}
	return trees.CheckPaths(o.Paths...)
}

// planRevert works out a revert on top of head. What it makes goes to b.
func (s *Store) planRevert(ctx context.Context, b objects.ReadWriter, head Revision, o RevertOptions) (revertPlan, error) {
	if err := o.check(); err != nil {
		return revertPlan{}, err
	}
	if head.IsZero() {
		return revertPlan{}, fault.New(ErrNotFound, "there are no commits to undo")
	}
	now, err := objects.SnapshotOf(b, head)
	if err != nil {
		return revertPlan{}, err
	}

	var p revertPlan
	if o.To != "" {
		to, err := s.names.Whole(ctx, o.To, head)
		if err != nil {
			return revertPlan{}, err
		}
		earlier, err := objects.SnapshotOf(b, to)
		if err != nil {
			return revertPlan{}, err
		}
		p = revertPlan{Plan: undo.To(now, earlier), what: "reverting to " + revision.Abbreviate(o.To), message: undo.RevertToSubject(to)}
	} else {
		p, err = s.commitsToUndo(ctx, head, o)
		if err != nil {
			return revertPlan{}, err
		}
		if err := s.addDoubted(ctx, &p, head, o); err != nil {
			return revertPlan{}, err
		}
		p.commits = slices.DeleteFunc(slices.Clone(p.commits), o.reverts.Cover)
		rules := s.env.MergeRules(o.Prefer, o.Strict)
		if p.to.IsZero() {
			p.Plan, err = undo.Commits(s.ledger.Graph(ctx), b, now, p.commits, rules)
		} else {
			p.Plan, err = undo.Range(s.ledger.Graph(ctx), b, now, p.from, p.to, rules)
		}
		if err != nil {
			return revertPlan{}, err
		}
	}
	if !trees.IsWhole(o.Paths) {
		if err := trees.RequirePaths(b, o.Paths, now, p.Snapshot); err != nil {
			return revertPlan{}, err
		}
		if err := p.Limit(b, o.Paths); err != nil {
			return revertPlan{}, err
		}
		p.message += " in " + words.Some(o.Paths)
	}
	if len(o.Picks) > 0 {
		picks := picksOf(o.Picks)
		if err := p.Pick(b, picks); err != nil {
			return revertPlan{}, err
		}
		p.message += " in part of " + words.Some(hunks.Paths(picks))
	}
	if err := s.warnOfUnsure(ctx, head, p.commits); err != nil {
		return revertPlan{}, err
	}
	if p.ChangesNothing() {
		return revertPlan{}, fault.New(ErrUnchanged, "%s would change nothing", p.what).Try(nextstep.SeeWhatCommitsDid)
	}
	p.message += undo.RevertBody(p.commits)
	if o.Message != "" {
		p.message, err = undo.Reword(b, o.Message, p.message)
	}
	return p, err
}

// warnOfUnsure names the files that stay because the edits of the commits' spans cannot be told from git's.
func (s *Store) warnOfUnsure(ctx context.Context, head Revision, commits []graph.Commit) error {
	var spans []Span
	for _, c := range commits {
		if c.Span != nil {
			spans = append(spans, *c.Span)
		}
	}
	unsure, err := undo.UnsurePaths(s.ledger.Graph(ctx), head.Commit, spans)
	if len(unsure) > 0 {
		s.ledger.Report.Warnf("git's changes stay, and in these files they may hold some of the run's: %s", words.SomeQuoted(unsure))
	}
	return err
}

// commitsToUndo fills in the commits of a plan, and its words. A run, a prompt or a span may have none.
func (s *Store) commitsToUndo(ctx context.Context, head Revision, o RevertOptions) (revertPlan, error) {
	switch {
	case o.chosen != nil:
		return *o.chosen, nil
	case o.Prompt != 0:
		return revertPlan{}, fault.New(ErrInvalid, "prompts are known only in the directory where they were made, and on its label").Try(nextstep.ListRuns)
	case o.Run != "":
		return s.commitsOfRun(ctx, head, o.Run)
	case strings.Contains(o.Commit, ".."):
		return s.commitsOfRange(ctx, o.Commit)
	}
	commits, span, err := s.stepCommits(ctx, head, o)
	if err != nil {
		return revertPlan{}, err
	}
	p := revertPlan{commits: commits}
	if span != nil {
		p.suspects = func(suspect ledger.Suspect) bool { return suspect.Span == span.ID }
		p.since = span.Start
		p.what = fmt.Sprintf("reverting the span %.12s", span.ID)
		p.message = `Revert "` + ledger.CommandLine(*span) + `"`
		p.run = span.Run
		p.span = span.ID
	}
	if len(commits) > 0 {
		p.what = "reverting " + commits[0].ID.Short()
		p.message = `Revert "` + words.Title(commits[0].Message) + `"`
	}
	return p, nil
}

func (s *Store) commitsOfRange(ctx context.Context, spec string) (revertPlan, error) {
	r, err := s.ResolveRange(ctx, spec)
	if err != nil {
		return revertPlan{}, err
	}
	if len(r.Tips) > 1 {
		return revertPlan{}, fault.New(ErrInvalid, "%.200q has two ends, so it cannot be undone", spec).Advise("write the range with two dots")
	}
	g := s.ledger.Graph(ctx)
	p := revertPlan{what: "reverting " + spec, from: r.Hidden[0], to: r.Tips[0]}
	for c, err := range g.Walk(graph.Range{Tips: r.Tips, Hidden: r.Hidden}) {
		if err != nil {
			return revertPlan{}, err
		}
		p.commits = append(p.commits, c)
	}
	if len(p.commits) == 0 {
		return revertPlan{}, errEmptyRange(spec)
	}
	p.message = fmt.Sprintf("Revert %s..%s", p.from.Short(), p.to.Short())
	return p, nil
}

func (s *Store) commitsOfRun(ctx context.Context, head Revision, name string) (revertPlan, error) {
	run, err := s.findRun(ctx, name)
	if err != nil {
		return revertPlan{}, err
	}
	commits, err := s.runCommits(ctx, run.Name, head)
	return revertPlan{
		commits:  commits,
		what:     fmt.Sprintf("reverting run %q", run.Name),
		message:  "Revert run " + run.Name,
		run:      run.Name,
		suspects: func(suspect ledger.Suspect) bool { return suspect.Run == run.Name },
		since:    run.Start,
	}, err
}

// addDoubted names the changes that the plan's writers may share with others or, if o says so, adds them to it.
// It fails if the plan then has no commit.
func (s *Store) addDoubted(ctx context.Context, p *revertPlan, head Revision, o RevertOptions) error {
	g := s.ledger.Graph(ctx)
	var doubted []graph.Commit
	if p.suspects != nil {
		var err error
		doubted, err = undo.Doubted(g, head.Commit, p.since, p.suspects)
		if err != nil {
			return err
		}
	}
	doubted = slices.DeleteFunc(doubted, func(c graph.Commit) bool {
		return slices.ContainsFunc(p.commits, func(own graph.Commit) bool { return own.ID == c.ID })
	})
	if o.Shared {
		p.commits = slices.Concat(p.commits, doubted)
		slices.SortStableFunc(p.commits, func(a, b graph.Commit) int { return cmp.Compare(b.Generation, a.Generation) })
	} else if len(doubted) > 0 {
		paths, err := undo.PathsOf(g, doubted)
		if err != nil {
			return err
		}
		s.warnOfShared(words.SomeQuoted(paths))
	}
	switch {
	case len(p.commits) > 0:
		return nil
	case p.span != "":
		unchanged := fault.New(ErrUnchanged, "the span %.12s made no commit in this history", p.span).Try(nextstep.ShowRun, p.run)
		return s.elsewhereOr(ctx, head, p.run, p.span, unchanged)
	}
	unchanged := fault.New(ErrUnchanged, "run %q made no commit in this history", p.run).Try(nextstep.ShowRun, p.run)
	if o.chosen != nil && len(doubted) > 0 {
		return fault.New(ErrUnchanged, "%s would change nothing", p.what).Try(nextstep.UndoShared)
	}
	return s.elsewhereOr(ctx, head, p.run, "", unchanged)
}

func (s *Store) warnOfShared(names string) {
	s.ledger.Report.Suggest(nextstep.Do(nextstep.UndoShared), "these stay, since something else may have changed them: %s", names)
}

// stepCommits lists the one commit that o names or, for a span, all of its own. There is at least one, unless it returns a span.
func (s *Store) stepCommits(ctx context.Context, head Revision, o RevertOptions) ([]graph.Commit, *Span, error) {
	g := s.ledger.Graph(ctx)
	if o.Commit != "" {
		c, err := s.names.Commit(ctx, o.Commit)
		return []graph.Commit{c}, nil, err
	}
	if o.Span != "" {
		span, err := s.findSpan(o.Span)
		if err != nil {
			return nil, nil, err
		}
		commits, err := s.spanCommits(ctx, span, head)
		return commits, &span, err
	}
	last, err := undo.Last(g, head.Commit)
	if err != nil {
		return nil, nil, err
	}
	// The usual undo has no need of the index.
	hasSiblings, err := undo.MayHaveSiblings(g, last)
	if err != nil || !hasSiblings {
		return []graph.Commit{last}, last.Span, err
	}
	commits, err := s.spanCommits(ctx, *last.Span, head)
	return commits, last.Span, err
}

// spanCommits lists a span's commits in the history of head, newest first.
func (s *Store) spanCommits(ctx context.Context, span Span, head Revision) ([]graph.Commit, error) {
	g := s.ledger.Graph(ctx)
	// Nor has that of the last step, if its parent is from before it began.
	if last, err := undo.Last(g, head.Commit); err == nil && last.Span != nil && last.Span.ID == span.ID {
		if hasSiblings, err := undo.MayHaveSiblings(g, last); err == nil && !hasSiblings {
			return []graph.Commit{last}, nil
		}
	}
	commits, err := s.runCommits(ctx, span.Run, head)
	return slices.DeleteFunc(commits, func(c graph.Commit) bool { return c.Span.ID != span.ID }), err
}

// findSpan returns the span whose id starts with prefix.
func (s *Store) findSpan(prefix string) (Span, error) {
	found, err := s.ledger.Spans.Find(prefix)
	if err == nil && found.ID == "" {
		err = fault.New(ErrNotFound, "there is no span %.200q", prefix).Try(nextstep.ListRuns)
	}
	return found.Span, err
}

// errElsewhere marks the failure to undo what was done on another label.
var errElsewhere = errors.New("it is on another label")

// elsewhereOr is the error for a run, or one span of it, with nothing to undo behind head. It names a label that has it, if any does.
func (s *Store) elsewhereOr(ctx context.Context, head Revision, run, span string, unchanged error) error {
	labels, err := s.ledger.RecentLabels(ctx)
	if err != nil {
		return err
	}
	for _, label := range labels {
		if label.To.ID == head.Commit {
			continue
		}
		commits, err := s.runCommits(ctx, run, label.To.Revision())
		if err != nil {
			return err
		}
		if slices.ContainsFunc(commits, func(c graph.Commit) bool { return span == "" || c.Span.ID == span }) {
			name := label.Ref.Name
			return fault.New(errors.Join(ErrUnchanged, errElsewhere), "what run %q did is not here, but on %q", run, name).Try(nextstep.UndoThere, name)
		}
	}
	return unchanged
}
