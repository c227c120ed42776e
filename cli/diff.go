package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/render"
	"github.com/snap/snap/repo"
)

type diffCommand struct {
	*app
	view         render.DiffView
	exitOnChange bool
	private      bool
	runs         []string
}

func (c *diffCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff [A [B]] [-- PATH...]",
		Short: "Show changes as a patch",
		Long: `With no revision it compares the last commit with the files, new ones included;
with one, that revision with the files; with two, or A..B, one with the other.
A...B shows what B has changed since it parted from A.
--run shows a run's net change, without what a person or git did meanwhile.
In a pipe, binary changes are written whole, so that git can apply the patch.

` + checkpointHelp,
		Example: `snap diff
snap diff main idea --stat
snap diff HEAD~1 -- src
snap diff -w -- '*.go' ':!vendor'
snap diff v1 v2 | git apply
snap diff --run night-1
snap diff --private 'night-1^' night-1 -- .env`,
		ValidArgsFunction: c.complete.revisionsOrFiles,
		RunE:              c.run,
	}
	addDiffFlags(cmd, &c.view)
	cmd.Flags().BoolVar(&c.exitOnChange, "exit-code", false, "exit 1 if anything differs; -q does so and prints nothing")
	cmd.Flags().StringArrayVar(&c.runs, "run", nil, "show what this `RUN` changed in all; repeat it for several")
	addPrivate(cmd, &c.private)
	addGitFlag(cmd, "cached", "")
	addGitFlag(cmd, "staged", "")
	return cmd
}

func (c *diffCommand) run(cmd *cobra.Command, args []string) error {
	s, revisions, spec, err := c.paths.splitArgs(cmd, args, func(typed string) bool { return c.paths.isPathIn(c.private, typed) })
	if err != nil {
		return err
	}
	if err := applyDiffDefaults(c.app, cmd, &c.view, true); err != nil {
		return err
	}
	if len(c.runs) > 0 && c.private {
		return misuse(cmd, "for a run's private files, give RUN^ and RUN as the revisions, without --run")
	}
	if len(c.runs) > 0 && len(revisions) > 0 {
		return misuse(cmd, "--run takes no revision; if %q is a path, put -- before it", revisions[0])
	}
	if len(revisions) > 0 {
		ends, err := s.ResolveDiff(c.ctx, revisions[0])
		if err != nil {
			return err
		}
		if ends.Warning != "" {
			c.ui.warn(ends.Warning)
		}
		revisions = append(ends.Revisions, revisions[1:]...)
	}
	if len(revisions) > 2 {
		return misuse(cmd, "unexpected argument %q", revisions[2])
	}
	d, skipped, err := c.compare(revisions, spec.Roots())
	if err != nil {
		return err
	}
	d, err = c.view.Visible(d.Only(spec.Matcher()))
	if err != nil {
		return err
	}
	if err := c.show(d); err != nil {
		return err
	}
	if slices.ContainsFunc(skipped, func(s repo.Skipped) bool { return s.Failed }) {
		return fail("the diff leaves out what cannot be read").Advise("make it readable, or list it in .snapignore")
	}
	if (c.exitOnChange || c.ui.quiet) && !d.Empty() {
		return exitFailed
	}
	return nil
}

func (c *diffCommand) compare(revisions, paths []string) (repo.Diff, []repo.Skipped, error) {
	if c.private {
		p, err := c.repo.openPrivate()
		if err != nil {
			return repo.Diff{}, nil, err
		}
		d, err := p.Diff(c.ctx, arg(revisions, 0), arg(revisions, 1), paths...)
		return d, nil, err
	}
	if len(c.runs) > 0 {
		d, err := c.repo.store.DiffRuns(c.ctx, c.runs, paths...)
		return d, nil, err
	}
	if len(revisions) == 2 {
		d, err := c.repo.store.Diff(c.ctx, revisions[0], revisions[1], paths...)
		return d, nil, err
	}
	d, err := c.repo.openDir()
	if err != nil {
		return repo.Diff{}, nil, err
	}
	st, err := d.Status(c.ctx, repo.StatusOptions{Against: arg(revisions, 0), Paths: paths})
	c.report.warnSkipped(st.Skipped)
	return st.Diff, st.Skipped, err
}

func (c *diffCommand) show(d repo.Diff) error {
	if c.ui.json {
		result, err := c.view.JSON(c.ctx, c.out, d)
		if err != nil {
			return err
		}
		return c.ui.emit(result)
	}
	if c.ui.quiet {
		return nil
	}
	c.ui.page()
	return c.view.Print(c.ctx, c.out, d)
}
