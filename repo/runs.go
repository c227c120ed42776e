package repo

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/history"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/replay"
)

// RunSummary is a run as a timeline shows it.
type RunSummary struct {
	Name string
	// Status is the first of running, interrupted, failed and ok that any of its spans has.
	Status     SpanStatus
	Start, End time.Time // of its first span and of its last
	SpanCount  int
	FileCount  int // the distinct paths that it wrote, counting a rename once
}

// Run is all that one run did, on any label.
type Run struct {
	RunSummary
	Spans       []SpanRecord // oldest first
	Paths, Keys []string     // what it wrote, sorted, with both names of what it renamed
}

func summaryOf(r history.Run) RunSummary {
	return RunSummary{
		Name:      r.Name,
		Status:    r.Status,
		Start:     time.UnixMilli(r.Start).UTC(),
		End:       time.UnixMilli(r.End).UTC(),
		SpanCount: r.Spans,
		FileCount: r.Files,
	}
}

// Runs lists the runs, the last to start first, and at most limit of them if that is positive.
func (s *Store) Runs(ctx context.Context, limit int) (runs []RunSummary, err error) {
	if err := s.ledger.Gate.MayReadAll(ctx); err != nil {
		return nil, err
	}
	var found []history.Run
	err = s.readRuns(ctx, ID{}, func(x *history.Index) (err error) {
		found, err = x.Runs(limit)
		return err
	})
	for _, r := range found {
		runs = append(runs, summaryOf(r))
	}
	return runs, err
}

// Run returns the run that a name stands for, as in [Store.RunName].
func (s *Store) Run(ctx context.Context, name string) (r Run, err error) {
	if err := s.ledger.Gate.MayReadAll(ctx); err != nil {
		return r, err
	}
	r.RunSummary, err = s.findRun(ctx, name)
	if err != nil {
		return Run{}, err
	}
	name = r.Name
	err = s.readRuns(ctx, ID{}, func(x *history.Index) (err error) {
		r.Spans = nil
		if r.Paths, r.Keys, err = x.Touched(name); err != nil {
			return err
		}
		return x.Spans(name, func(span Span, commit ID) { r.Spans = append(r.Spans, SpanRecord{Span: span, Commit: commit}) })
	})
	if err != nil {
		return Run{}, err
	}
	r.Spans, err = withoutRepeats(s.ledger.Graph(ctx), r.Spans)
	return r, err
}

// withoutRepeats lists each change of a span once. It leaves out a commit that has since been picked or rebased,
// and one that only repeats a span's changes because git carried them along, unless the span has no other.
func withoutRepeats(g graph.Graph, spans []SpanRecord) ([]SpanRecord, error) {
	counts := map[string]int{}
	for _, span := range spans {
		counts[span.ID]++
	}
	isRepeat := map[ID]bool{}
	var several []graph.Commit
	for _, span := range spans {
		if counts[span.ID] < 2 || span.Commit.IsZero() {
			continue
		}
		c, err := g.Commit(span.Commit)
		if err != nil {
			return nil, err
		}
		isRepeat[c.ID] = true
		if ledger.IsCarried(c.Commit) {
			counts[span.ID]--
		} else {
			several = append(several, c)
		}
	}
	newest, err := replay.WithoutCopied(g, several)
	for _, c := range newest {
		delete(isRepeat, c.ID)
	}
	return slices.DeleteFunc(spans, func(span SpanRecord) bool { return isRepeat[span.Commit] }), err
}

// RunName returns the whole name of a run, given that, the id of an agent's conversation, or the start of only one run's name.
// Otherwise it fails with [ErrNotFound].
func (s *Store) RunName(ctx context.Context, text string) (string, error) {
	run, err := s.findRun(ctx, text)
	return run.Name, err
}

func (s *Store) findRun(ctx context.Context, text string) (RunSummary, error) {
	var found []history.Run
	err := s.readRuns(ctx, ID{}, func(x *history.Index) (err error) {
		for _, search := range []func() ([]history.Run, error){
			func() ([]history.Run, error) { return x.RunsCalled(text) },
			func() ([]history.Run, error) { return x.RunsEnding(ledger.ConversationSuffix(text)) },
			func() ([]history.Run, error) { return x.RunsCalled(s.runOfConversation(text)) },
			func() ([]history.Run, error) { return x.RunsStarting(text) },
		} {
			found, err = search()
			if err != nil || len(found) > 0 {
				break
			}
		}
		return err
	})
	switch {
	case err != nil:
		return RunSummary{}, err
	case len(found) == 0 || text == "" || cutsNumberShort(text, found[0].Name):
		return RunSummary{}, fault.New(ErrNotFound, "there is no run %.200q", text).Try(nextstep.ListRuns)
	case len(found) > 1:
		return RunSummary{}, fault.New(ErrNotFound, "%.200q could be the run %q or %q", text, found[0].Name, found[1].Name).Try(nextstep.ListRuns)
	}
	return summaryOf(found[0]), nil
}

// cutsNumberShort reports whether text is to a name as night-1 is to night-10. It then means another run, which does not exist.
func cutsNumberShort(text, name string) bool {
	const digits, shortestID = "0123456789", 8
	stem := strings.TrimRight(name, digits)
	rest, isPrefix := strings.CutPrefix(name, text)
	lastWord := name[strings.LastIndexByte(name, '-')+1:]
	return isPrefix && rest != "" && len(text) > len(stem) && len(lastWord) != shortestID
}

// runCommits lists a run's commits that are in the history of head, newest first.
func (s *Store) runCommits(ctx context.Context, run string, head Revision) ([]graph.Commit, error) {
	var ids []ID
	err := s.readRuns(ctx, head.Commit, func(x *history.Index) (err error) {
		ids, err = x.RunCommits(run, head.Commit)
		return err
	})
	if err != nil {
		return nil, err
	}
	commits := make([]graph.Commit, len(ids))
	for i, id := range ids {
		commits[i], err = s.ledger.Graph(ctx).Commit(id)
		if err != nil {
			return nil, err
		}
	}
	return replay.WithoutCopied(s.ledger.Graph(ctx), commits)
}
