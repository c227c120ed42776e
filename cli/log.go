package cli

import (
	"iter"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/render"
	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

type logCommand struct {
	*app
	view                       render.CommitView
	opts                       repo.LogOptions
	filters                    logFilters
	drawGraph, follow, reverse bool
	limit                      int
}

func (c *logCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "log [REV | A..B | A...B]... [-- PATH...]",
		Short: "List commits, newest first",
		Long: "A..B is the history of B without that of A, and A...B is what only one of them\nhas. A merge shows its changes from its first parent.\n" +
			"--format takes git's %H %h %P %p %an %ae %ad %ar %at %ai %aI %as, the same with\n" +
			"c for the committer, %s %b %B %d %D %n %xNN, %C(COLOUR) and %<(N). %T is the CA\n" +
			"id, and %(run) and %(span) say what made the commit.",
		Example: `snap log --oneline --graph --all
snap log -3 --stat
snap log main..idea    # what idea has that main lacks
snap log -p -- go.mod  # every change to one file
snap log --author Ann --since '2 weeks ago' --format '%h %as %s'
snap log -S parseFlags # where that text came or went`,
		ValidArgsFunction: c.complete.revisionsOrFiles,
		RunE:              c.run,
	}
	addCommitFlags(cmd, &c.view)
	cmd.Flags().BoolVar(&c.opts.All, "all", false, "start from every label and tag")
	cmd.Flags().BoolVar(&c.drawGraph, "graph", false, "draw the lines of history")
	cmd.Flags().BoolVar(&c.reverse, "reverse", false, "list the oldest first")
	cmd.Flags().BoolVar(&c.follow, "follow", false, "follow one file through its renames")
	c.filters.add(c.app, cmd, &c.opts)
	cmd.MarkFlagsMutuallyExclusive("graph", "reverse")
	addCount(cmd, &c.limit, "commits")
	addGitFlag(cmd, "decorate", "")
	return cmd
}

func (c *logCommand) run(cmd *cobra.Command, args []string) error {
	s, revisions, spec, err := c.paths.revisionsAndPaths(cmd, args)
	if err != nil {
		return err
	}
	if err := applyDiffDefaults(c.app, cmd, &c.view.DiffView, false); err != nil {
		return err
	}
	if err := loadCommitView(c.app, &c.view, s); err != nil {
		return err
	}
	if err := c.filters.compile(&c.opts); err != nil {
		return err
	}
	c.opts.Revisions = revisions
	c.opts.Paths = spec.Roots()
	c.opts.Match = spec.Matcher()
	c.view.Paths = c.opts.Paths
	c.view.Match = c.opts.Match
	if c.follow {
		c.opts.Follow = func(names ...string) { c.view.Paths = names }
	}

	commits := firstOf(s.Log(c.ctx, c.opts), c.limit)
	if c.reverse {
		commits = c.reversed(commits)
	}
	if c.ui.json {
		return c.printJSON(commits)
	}
	return c.print(commits)
}

// reversed gives each commit the paths that the view had when it was found.
func (c *logCommand) reversed(commits iter.Seq2[repo.Commit, error]) iter.Seq2[repo.Commit, error] {
	return func(yield func(repo.Commit, error) bool) {
		var all []repo.Commit
		var paths [][]string
		for commit, err := range commits {
			if err != nil {
				yield(commit, err)
				return
			}
			all = append(all, commit)
			paths = append(paths, c.view.Paths)
		}
		for i, commit := range slices.Backward(all) {
			c.view.Paths = paths[i]
			if !yield(commit, nil) {
				return
			}
		}
	}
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
		if !first {
			o.Printf("%s", c.view.Separator())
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
	return nil
}
