package wire

import (
	"context"

	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

type explainRequest struct {
	Path Text `json:"path" jsonschema:"a file or directory, which may since have been deleted"`
	Source
	Paging
}

type explainReply struct {
	Path Text `json:"path"`
	Page
	Writes []Write `json:"writes"`
}

func (s *Service) explain(ctx context.Context, r explainRequest) (explainReply, error) {
	return observe(ctx, s, "explain", r.Run, func() (explainReply, error) {
		if err := r.check(); err != nil {
			return explainReply{}, err
		}
		if err := require("path", r.Path); err != nil {
			return explainReply{}, err
		}
		rev, err := s.revision(ctx, r.Label)
		if err != nil {
			return explainReply{}, err
		}
		path, err := s.treePath(r.Path)
		if err != nil {
			return explainReply{}, err
		}
		writes, err := s.Store.Explain(ctx, rev, path, r.end()+1)
		shown := defaultItems // fs_diff lists them all.
		if isForModel(ctx) {
			shown = 20
		}
		return fit(ctx, r.Paging, func(p Paging) explainReply {
			return explainReply{
				Path: Text(path),
				Page: p.of(len(writes)),
				Writes: List(pageOf(p, writes), func(w repo.Write) Write {
					w.Changes = w.Changes[:min(len(w.Changes), shown)]
					return WriteOf(w)
				}),
			}
		}), err
	}, r.Path)
}

type timelineReply struct {
	Page
	Runs []RunSummary `json:"runs"`
}

func (s *Service) timeline(ctx context.Context, r Paging) (timelineReply, error) {
	return observe(ctx, s, "timeline", "", func() (timelineReply, error) {
		if err := r.check(); err != nil {
			return timelineReply{}, err
		}
		runs, err := s.Store.Runs(ctx, r.end()+1)
		return fit(ctx, r, func(p Paging) timelineReply {
			return timelineReply{Page: p.of(len(runs)), Runs: List(pageOf(p, runs), RunSummaryOf)}
		}), err
	})
}

type showRunRequest struct {
	Run Text `json:"run" jsonschema:"its name, as timeline and explain give it"`
	Paging
}

type step struct {
	Action
	Commit *objects.ID `json:"commit"`
}

type showRunReply struct {
	RunSummary
	Page
	Paths []Text `json:"paths"`
	Keys  []Text `json:"keys"`
	Spans []step `json:"spans"`
}

func (s *Service) showRun(ctx context.Context, r showRunRequest) (showRunReply, error) {
	return observe(ctx, s, "show_run", "", func() (showRunReply, error) {
		if err := r.check(); err != nil {
			return showRunReply{}, err
		}
		if err := require("run", r.Run); err != nil {
			return showRunReply{}, err
		}
		run, err := s.Store.Run(ctx, string(r.Run))
		return fit(ctx, r.Paging, func(p Paging) showRunReply {
			return showRunReply{
				RunSummary: RunSummaryOf(run.RunSummary),
				Page:       p.of(max(len(run.Paths), len(run.Keys), len(run.Spans))),
				Paths:      List(pageOf(p, run.Paths), TextOf),
				Keys:       List(pageOf(p, run.Keys), TextOf),
				Spans:      List(pageOf(p, run.Spans), func(s repo.SpanRecord) step { return step{Action: ActionOf(s.Span), Commit: nullable(s.Commit)} }),
			}
		}), err
	}, r.Run)
}

type toolStatsRequest struct {
	Run Text `json:"run,omitempty" jsonschema:"count only the actions of this run"`
	Paging
}

type toolStat struct {
	Name    Text  `json:"name"`
	Calls   int64 `json:"calls"`
	Failed  int64 `json:"failed"`
	Total   int64 `json:"total_ms"`
	Longest int64 `json:"max_ms"`
}

type toolStatsReply struct {
	Page
	Tools []toolStat `json:"tools"` // the most used first
}

func (s *Service) toolStats(ctx context.Context, r toolStatsRequest) (toolStatsReply, error) {
	const query = `SELECT name, count(*), sum(status IN ('failed', 'interrupted')), sum(duration_ms), max(duration_ms)
		FROM spans WHERE ?1 = '' OR run = ?1 GROUP BY name ORDER BY 2 DESC, 1`
	return observe(ctx, s, "tool_stats", "", func() (toolStatsReply, error) {
		var all []toolStat
		header := func([]string) error {
			all = nil // The query starts again if the index has to be rebuilt.
			return r.check()
		}
		err := s.Store.Query(ctx, query, header, func(row []any) error {
			name, _ := row[0].(string)
			number := func(i int) int64 { n, _ := row[i].(int64); return n }
			all = append(all, toolStat{Name: Text(name), Calls: number(1), Failed: number(2), Total: number(3), Longest: number(4)})
			return nil
		}, string(r.Run))
		return fit(ctx, r.Paging, func(p Paging) toolStatsReply {
			return toolStatsReply{Page: p.of(len(all)), Tools: append([]toolStat{}, pageOf(p, all)...)}
		}), err
	})
}
