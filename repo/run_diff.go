package repo

import (
	"context"
	"slices"

	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/undo"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

// DiffRuns is the net change that some runs made to files, or only to the given paths. It leaves out
// what a person or git did meanwhile, and what has since been reverted in the history of HEAD.
func (s *Store) DiffRuns(ctx context.Context, runs []string, paths ...string) (Diff, error) {
	commits, err := s.commitsOfRuns(ctx, runs)
	if err != nil {
		return Diff{}, err
	}
	return s.netDiff(ctx, commits, paths)
}

// DiffCommits is the net change that some commits, oldest first, made to files or only to the given paths. It leaves out what came between them.
func (s *Store) DiffCommits(ctx context.Context, commits []Commit, paths ...string) (Diff, error) {
	switch err := s.ledger.Gate.MayReadAll(ctx); {
	case err != nil || len(commits) == 0:
		return Diff{}, err
	case len(commits) == 1:
		return s.Changes(ctx, commits[0], paths...)
	}
	return s.netDiff(ctx, convertAll(commits, func(c Commit) graph.Commit { return graph.Commit(c) }), paths)
}

func (s *Store) netDiff(ctx context.Context, commits []graph.Commit, paths []string) (Diff, error) {
	scratch := objects.NewOverlay(lastingReader(ctx, s.ledger))
	net, err := undo.NetOf(s.ledger.Graph(ctx), scratch, commits, paths, s.env.MergeRules(merge.None, false))
	if err != nil {
		return Diff{}, err
	}
	if len(net.Tangled) > 0 {
		s.ledger.Report.Warnf("the run changed lines that somebody else wrote meanwhile, so some of theirs show too in %s", merge.NameConflicts(net.Tangled))
	}
	d, err := diffSnapshots(scratch, net.From, net.To, nil, merge.StoreOpener(scratch))
	d.Changes = slices.DeleteFunc(d.Changes, func(c Change) bool { return c.From.Type == objects.Dir || c.To.Type == objects.Dir })
	d.warnOfLimits(s.ledger.Report)
	return d, err
}

// commitsOfRuns lists the commits that some runs made on any label, and the reverts of them behind HEAD, oldest first.
func (s *Store) commitsOfRuns(ctx context.Context, runs []string) ([]graph.Commit, error) {
	g := s.ledger.Graph(ctx)
	var commits []graph.Commit
	runs, err := s.fullNames(ctx, runs)
	if err != nil {
		return nil, err
	}
	for _, name := range runs {
		run, err := s.Run(ctx, name)
		if err != nil {
			return nil, err
		}
		for _, span := range run.Spans {
			if span.Commit.IsZero() {
				continue
			}
			c, err := g.Commit(span.Commit)
			if err != nil {
				return nil, err
			}
			commits = append(commits, c)
		}
	}
	_, head, err := s.Head(ctx)
	if err != nil {
		return nil, err
	}
	return undo.WithReverts(g, head.Commit, commits)
}

// fullNames spells out the names of runs, which may be cut short, and gives each once.
func (s *Store) fullNames(ctx context.Context, runs []string) (names []string, err error) {
	for _, text := range runs {
		run, err := s.findRun(ctx, text)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(names, run.Name) {
			names = append(names, run.Name)
		}
	}
	return names, nil
}
