package cli

import (
	"iter"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/render"
	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

type logCommand struct {
	*app
	view           render.CommitView
	all, drawGraph bool
	limit          int
}

func (c *logCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "log [REV | A..B | A...B]... [-- PATH...]",
		Short: "List commits, newest first",
		Long:  "A..B is the history of B without that of A, and A...B is what only one of them\nhas. A merge shows its changes from its first parent.",
		Example: `snap log --oneline --graph --all
snap log -3 --stat
snap log main..idea    # what idea has that main lacks
snap log -p -- go.mod  # every change to one file`,
		ValidArgsFunction: c.complete.revisionsOrFiles,
		RunE:              c.run,
	}
	addCommitFlags(cmd, &c.view)
	cmd.Flags().BoolVar(&c.all, "all", false, "start from every label and tag")
	cmd.Flags().BoolVar(&c.drawGraph, "graph", false, "draw the lines of history")
	addCount(cmd, &c.limit, "commits")
	addGitFlag(cmd, "decorate", "")
	return cmd
}

func (c *logCommand) run(cmd *cobra.Command, args []string) error {
	s, revisions, paths, err := c.paths.revisionsAndPaths(cmd, args)
	if err != nil {
		return err
	}
	if err := applyDiffDefaults(c.app, cmd, &c.view.DiffView, false); err != nil {
		return err
	}
	if err := c.view.Load(c.ctx, s); err != nil {
		return err
	}
	c.view.Paths = paths
	commits := firstOf(s.Log(c.ctx, repo.LogOptions{Revisions: revisions, All: c.all, Paths: paths}), c.limit)
	if c.ui.json {
		return c.printJSON(commits)
	}
	return c.print(commits)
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

func (c *logCommand) printJSON(commits iter.Seq2[repo.Commit, error]) error {
	list := term.NewJSONList(c.out, "commits")
	for commit, err := range commits {
		if err != nil {
			return err
		}
		if err := c.out.Stopped(c.ctx); err != nil {
			return err
		}
		item, err := c.view.JSON(c.ctx, c.out, commit)
		if err != nil {
			return err
		}
		list.Add(item)
	}
	list.End()
	return nil
}

func (c *logCommand) print(commits iter.Seq2[repo.Commit, error]) error {
	c.ui.page()
	o := c.out
	g := render.Graph[objects.ID]{Paint: c.out.Paint}
	first := true
	if c.drawGraph {
		o.Margin = g.Margin
	}
	flushed := time.Now()
	for commit, err := range commits {
		if err != nil {
			return err
		}
		if err := c.out.Stopped(c.ctx); err != nil {
			return err
		}
		if !first && !c.view.Oneline {
			o.Printf("\n")
		}
		first = false
		if c.drawGraph {
			g.Add(commit.ID, commit.Follows)
		}
		if err := c.view.Print(c.ctx, c.out, commit); err != nil {
			return err
		}
		for !g.Drawn() {
			o.Printf("\n")
		}
		// A slow search shows each commit as it is found.
		if o.Terminal && time.Since(flushed) > term.RedrawInterval {
			flushed = time.Now()
			_ = o.Flush() // The next round stops at a failure.
		}
	}
	if first && strings.ContainsAny(strings.Join(c.view.Paths, ""), "*?[") {
		c.ui.hint("a path is not a pattern: leave it unquoted for the shell to expand, or name its folder")
	}
	return nil
}
