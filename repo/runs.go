package repo

import (
	"context"
	"time"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/history"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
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
	err = s.readHistory(ctx, ID{}, func(x *history.Index) (err error) {
		found, err = x.Runs(limit)
		return err
	})
	for _, r := range found {
		runs = append(runs, summaryOf(r))
	}
	return runs, err
}

// Run returns the run with a name, or [ErrNotFound].
func (s *Store) Run(ctx context.Context, name string) (r Run, err error) {
	if err := s.ledger.Gate.MayReadAll(ctx); err != nil {
		return r, err
	}
	err = s.readHistory(ctx, ID{}, func(x *history.Index) error {
		summary, err := findRun(x, name)
		if err != nil {
			return err
		}
		r = Run{RunSummary: summaryOf(summary)}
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

// withoutRepeats leaves out the commits that only repeat a span's changes because git carried them along, unless it has no other.
func withoutRepeats(g graph.Graph, spans []SpanRecord) ([]SpanRecord, error) {
	counts := map[string]int{}
	for _, span := range spans {
		counts[span.ID]++
	}
	var kept []SpanRecord
	for _, span := range spans {
		if counts[span.ID] > 1 {
			c, err := g.Read(span.Commit)
			if err != nil {
				return nil, err
			}
			if ledger.IsCarried(c) {
				counts[span.ID]--
				continue
			}
		}
		kept = append(kept, span)
	}
	return kept, nil
}

func findRun(x *history.Index, name string) (history.Run, error) {
	r, found, err := x.Run(name)
	if err == nil && !found {
		err = fault.New(ErrNotFound, "there is no run %.200q", name).Try(nextstep.ListRuns)
	}
	return r, err
}

// runCommits lists a run's commits that are in the history of head, newest first.
func (s *Store) runCommits(ctx context.Context, run string, head Revision) ([]graph.Commit, error) {
	var ids []ID
	err := s.readHistory(ctx, head.Commit, func(x *history.Index) (err error) {
		if _, err := findRun(x, run); err != nil {
			return err
		}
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
	return commits, nil
}
