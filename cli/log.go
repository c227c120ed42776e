package cli

import (
	"cmp"
	"iter"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

func logCommand(a *app) *cobra.Command {
	var view commitView
	var all, drawGraph bool
	var limit int
	cmd := &cobra.Command{
		Use:   "log [REV | A..B | A...B]... [-- PATH...]",
		Short: "List commits, newest first",
		Long:  "A..B is the history of B without that of A, and A...B is what only one of them\nhas. A merge shows its changes from its first parent.",
		Example: `snap log --oneline --graph --all
snap log -3 --stat
snap log main..idea    # what idea has that main lacks
snap log -p -- go.mod  # every change to one file`,
		ValidArgsFunction: a.completeRevisionsOrFiles,
		RunE: func(cmd *cobra.Command, args []string) error {
			s, revisions, paths, err := a.revisionsAndPaths(cmd, args)
			if err != nil {
				return err
			}
			if err := cmp.Or(view.settle(a, cmd, false), view.loadNames(a)); err != nil {
				return err
			}
			if revisions, err = a.logRanges(revisions); err != nil {
				return err
			}
			view.paths = paths
			commits := firstOf(s.Log(a.ctx, repo.LogOptions{Revisions: revisions, All: all, Paths: paths}), limit)
			if a.json {
				return a.emitLog(&view, commits)
			}
			return a.printLog(&view, commits, drawGraph)
		},
	}
	view.addFlags(cmd)
	cmd.Flags().BoolVar(&all, "all", false, "start from every label and tag")
	cmd.Flags().BoolVar(&drawGraph, "graph", false, "draw the lines of history")
	addCount(cmd, &limit, "commits")
	addGitFlag(cmd, "decorate", "")
	return cmd
}

// firstOf ends commits after limit of them, unless that is negative. An error is never left out.
func firstOf(commits iter.Seq2[repo.Commit, error], limit int) iter.Seq2[repo.Commit, error] {
	return func(yield func(repo.Commit, error) bool) {
		n := 0
		for c, err := range commits {
			n++
			if limit == 0 && err == nil || !yield(c, err) || n == limit {
				return
			}
		}
	}
}

func (a *app) emitLog(view *commitView, commits iter.Seq2[repo.Commit, error]) error {
	list := jsonList{out: a.out, key: "commits"}
	for c, err := range commits {
		if err := cmp.Or(err, a.stopped()); err != nil {
			return err
		}
		item, err := view.json(a, c)
		if err != nil {
			return err
		}
		list.add(item)
	}
	list.end()
	return nil
}

func (a *app) printLog(view *commitView, commits iter.Seq2[repo.Commit, error], drawGraph bool) error {
	a.page()
	o, g, first := a.out, graph[objects.ID]{paint: a.out.paint}, true
	if drawGraph {
		o.margin = g.margin
	}
	flushed := time.Now()
	for c, err := range commits {
		if err := cmp.Or(err, a.stopped()); err != nil {
			return err
		}
		if !first && !view.oneline {
			o.printf("\n")
		}
		first = false
		if drawGraph {
			g.add(c.ID, c.Follows)
		}
		if err := view.print(a, c); err != nil {
			return err
		}
		for !g.settled() {
			o.printf("\n")
		}
		// A slow search shows each commit as it is found.
		if o.terminal && time.Since(flushed) > progressTick {
			flushed, _ = time.Now(), o.flush()
		}
	}
	if first && strings.ContainsAny(strings.Join(view.paths, ""), "*?[") {
		a.hint("a path is not a pattern: leave it unquoted for the shell to expand, or name its folder")
	}
	return nil
}
