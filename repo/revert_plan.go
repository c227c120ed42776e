package repo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/graph"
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
}

func (p revertPlan) undone() []Commit {
	return convertAll(p.commits, func(c graph.Commit) Commit { return Commit(c) })
}

func (p revertPlan) conflictError() error {
	message := fmt.Sprintf("%s conflicts with later changes to %s", p.what, merge.NameConflicts(p.Conflicts))
	return merge.NewConflictError(p.Conflicts, message, nextstep.Do(nextstep.PreferSide))
}

func (o RevertOptions) check() error {
	if len(slices.DeleteFunc([]string{o.Commit, o.Run, o.Span, o.To}, func(s string) bool { return s == "" })) > 1 {
		return fault.New(ErrInvalid, "a revert undoes a commit, a run, a span or all since a revision, but only one of them")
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
		p = revertPlan{Plan: undo.To(now, earlier), what: "reverting to " + revision.Abbreviate(o.To), message: "Revert to " + to.Short()}
	} else {
		p, err = s.commitsToUndo(ctx, head, o)
		if err != nil {
			return revertPlan{}, err
		}
		p.Plan, err = undo.Commits(s.ledger.Graph(ctx), b, now, p.commits, s.env.MergeRules(o.Prefer, o.Strict))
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
	if err := s.warnOfUnsure(ctx, head, p.commits); err != nil {
		return revertPlan{}, err
	}
	if p.ChangesNothing() {
		return revertPlan{}, fault.New(ErrUnchanged, "%s would change nothing", p.what).Try(nextstep.SeeWhatCommitsDid)
	}
	p.message = cmp.Or(o.Message, p.message+undo.RevertBody(p.commits))
	return p, nil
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

// commitsToUndo fills in the commits of a plan, and its words.
func (s *Store) commitsToUndo(ctx context.Context, head Revision, o RevertOptions) (revertPlan, error) {
	if o.Run != "" {
		commits, err := s.runCommits(ctx, o.Run, head)
		if err != nil {
			return revertPlan{}, err
		}
		if len(commits) == 0 {
			unchanged := fault.New(ErrUnchanged, "run %q made no commit in this history", o.Run).Try(nextstep.ShowRun, o.Run)
			return revertPlan{}, s.elsewhereOr(ctx, head, o.Run, "", unchanged)
		}
		return revertPlan{commits: commits, what: fmt.Sprintf("reverting run %q", o.Run), message: "Revert run " + o.Run}, nil
	}

	commits, err := s.stepCommits(ctx, head, o)
	if err != nil {
		return revertPlan{}, err
	}
	c := commits[0]
	return revertPlan{commits: commits, what: "reverting " + c.ID.Short(), message: `Revert "` + words.Title(c.Message) + `"`}, nil
}

// stepCommits lists the one commit that o names or, for a span, all of its own. There is at least one.
func (s *Store) stepCommits(ctx context.Context, head Revision, o RevertOptions) ([]graph.Commit, error) {
	g := s.ledger.Graph(ctx)
	if o.Commit != "" {
		c, err := s.names.Commit(ctx, o.Commit)
		return []graph.Commit{c}, err
	}
	last, err := undo.Last(g, head.Commit)
	isAsked := err == nil && (o.Span == "" || last.Span != nil && last.Span.ID == o.Span)
	if !isAsked && o.Span == "" {
		return nil, err
	}
	if !isAsked {
		span, err := s.findSpan(o.Span)
		if err != nil {
			return nil, err
		}
		return s.spanCommits(ctx, span, head)
	}

	// The usual undo has no need of the index.
	hasSiblings, err := undo.MayHaveSiblings(g, last)
	if err != nil || !hasSiblings {
		return []graph.Commit{last}, err
	}
	return s.spanCommits(ctx, *last.Span, head)
}

// spanCommits lists a span's commits in the history of head, newest first. It fails if there are none.
func (s *Store) spanCommits(ctx context.Context, span Span, head Revision) ([]graph.Commit, error) {
	commits, err := s.runCommits(ctx, span.Run, head)
	if err != nil {
		return nil, err
	}
	commits = slices.DeleteFunc(commits, func(c graph.Commit) bool { return c.Span.ID != span.ID })
	if len(commits) == 0 {
		unchanged := fault.New(ErrUnchanged, "the span %.12s made no commit in this history", span.ID).Try(nextstep.ShowRun, span.Run)
		return nil, s.elsewhereOr(ctx, head, span.Run, span.ID, unchanged)
	}
	return commits, nil
}

// findSpan returns the span whose id starts with prefix.
func (s *Store) findSpan(prefix string) (Span, error) {
	spans := map[string]Span{}
	err := s.ledger.Spans.Each(func(r ledger.SpanRecord) {
		if strings.HasPrefix(r.ID, prefix) {
			spans[r.ID] = r.Span
		}
	})
	switch {
	case err != nil:
		return Span{}, err
	case len(spans) > 1:
		return Span{}, errAmbiguousSpan(prefix)
	}
	for _, span := range spans {
		return span, nil
	}
	return Span{}, fault.New(ErrNotFound, "there is no span %.200q", prefix).Try(nextstep.ListRuns)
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

func errAmbiguousSpan(prefix string) error {
	return fault.New(ErrInvalid, "the ids of several spans start with %q", prefix).Advise("give more of the id")
}
