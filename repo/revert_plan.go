package repo

import (
	"cmp"
	"context"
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
	if p.ChangesNothing() {
		return revertPlan{}, fault.New(ErrUnchanged, "%s would change nothing", p.what).Try(nextstep.SeeWhatCommitsDid)
	}
	p.message = cmp.Or(o.Message, p.message+revertBody(p.commits))
	return p, nil
}

// commitsToUndo fills in the commits of a plan, and its words.
func (s *Store) commitsToUndo(ctx context.Context, head Revision, o RevertOptions) (revertPlan, error) {
	if o.Run != "" {
		commits, err := s.runCommits(ctx, o.Run, head)
		if err != nil {
			return revertPlan{}, err
		}
		if len(commits) == 0 {
			return revertPlan{}, fault.New(ErrUnchanged, "run %q made no commit in this history", o.Run).Try(nextstep.ShowRun, o.Run)
		}
		return revertPlan{commits: commits, what: fmt.Sprintf("reverting run %q", o.Run), message: "Revert run " + o.Run}, nil
	}
	var c graph.Commit
	var err error
	switch {
	case o.Span != "":
		c, err = s.spanCommit(ctx, o.Span)
	case o.Commit != "":
		c, err = s.names.Commit(ctx, o.Commit)
	default:
		c, err = undo.Last(s.ledger.Graph(ctx), head.Commit)
	}
	return revertPlan{commits: []graph.Commit{c}, what: "reverting " + c.ID.Short(), message: `Revert "` + words.Title(c.Message) + `"`}, err
}

// spanCommit returns the commit of the span whose id starts with prefix.
func (s *Store) spanCommit(ctx context.Context, prefix string) (graph.Commit, error) {
	commits := map[string]ID{}
	err := s.ledger.Spans.Each(func(r ledger.SpanRecord) {
		if strings.HasPrefix(r.ID, prefix) {
			commits[r.ID] = r.Commit
		}
	})
	switch {
	case err != nil:
		return graph.Commit{}, err
	case len(commits) > 1:
		return graph.Commit{}, errAmbiguousSpan(prefix)
	}
	for _, commit := range commits {
		if commit.IsZero() {
			return graph.Commit{}, fault.New(ErrUnchanged, "the span %s changed nothing", prefix).Try(nextstep.ListRuns)
		}
		return s.names.Commit(ctx, commit.String())
	}
	return graph.Commit{}, fault.New(ErrNotFound, "there is no span %.200q", prefix).Try(nextstep.ListRuns)
}

func errAmbiguousSpan(prefix string) error {
	return fault.New(ErrInvalid, "the ids of several spans start with %q", prefix).Advise("give more of the id")
}

// revertBody is what follows the first line of a revert's message.
func revertBody(commits []graph.Commit) string {
	if len(commits) == 0 {
		return ""
	}
	body := "\n"
	for _, c := range commits {
		body += fmt.Sprintf("\nThis reverts commit %s.", c.ID)
	}
	return body
}
