package cli

import (
	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/repo"
)

type mergeCommand struct {
	*app
	opts   repo.MergeOptions
	abort  bool
	resume bool
}

func (c *mergeCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "merge [OURS] THEIRS",
		Short: "Combine two lines of work",
		Long: "With one revision it merges into the files here. A clean merge is committed;\n" +
			"otherwise it leaves markers and exits 4, and `snap commit` or --abort ends it.\n" +
			"With two revisions it only reports the result, and no file or label changes.",
		Example: `snap merge idea
snap merge idea --prefer theirs
snap merge --abort
snap merge main idea   # would they merge?`,
		ValidArgsFunction: c.complete.revisions(2),
		RunE:              c.run,
	}
	cmd.Flags().BoolVar(&c.abort, "abort", false, "give up the merge in progress")
	cmd.Flags().StringVar(&c.opts.Base, "base", "", "take `REV` as what both sides started from")
	cmd.Flags().StringVarP(&c.opts.Message, "message", "m", "", "use `TEXT` as the commit's message")
	cmd.Flags().BoolVar(&c.opts.NoFastForward, "no-ff", false, "make a merge commit even if the label could just move ahead")
	cmd.Flags().BoolVar(&c.resume, "continue", false, "commit the merge in progress, once its conflicts are settled")
	cmd.Flags().BoolVar(&c.opts.Squash, "squash", false, "leave the result in the files, for a commit with one parent")
	addFastForwardOnly(cmd, &c.opts)
	completeFlag(cmd, "base", c.complete.revisions(many))
	addMergeRules(cmd, &c.opts)
	c.repo.addForce(cmd)
	addGitFlag(cmd, "no-edit", "")
	addGitFlag(cmd, "ff", "")
	cmd.MarkFlagsMutuallyExclusive("abort", "continue", "ff-only", "no-ff", "squash")
	return cmd
}

func (c *mergeCommand) run(cmd *cobra.Command, args []string) error {
	count := takes(1, 2)
	if c.abort || c.resume {
		count = takes(0, 0)
	} else if c.opts.Squash || c.opts.FastForwardOnly {
		count = takes(1, 1)
	}
	if err := count(cmd, args); err != nil {
		return err
	}
	switch {
	case c.abort:
		return abortMerge(c.app, "merge")
	case c.resume:
		return endMerge(c.app, c.opts.Message)
	case len(args) == 2:
		return c.mergeRevisions(args[0], args[1])
	}
	d, err := c.repo.openDir()
	if err != nil {
		return err
	}
	m, err := d.Merge(c.ctx, args[0], c.opts)
	return c.report.merge(m, resetBack(m.Update), err)
}

// abortMerge gives up the merge or revert in progress.
func abortMerge(a *app, what string) error {
	d, err := a.repo.openDir()
	if err != nil {
		return err
	}
	u, err := d.AbortMerge(a.ctx)
	if hasNoOutcome(err) {
		return err
	}
	a.ui.confirm("Gave up the %s", what)
	return a.report.update(u, "", err)
}

func addMergeRules(cmd *cobra.Command, o *repo.MergeOptions) {
	addPrefer(cmd, &o.Prefer)
	addStrict(cmd, &o.Strict)
	addAllowUnrelated(cmd, &o.AllowUnrelatedHistories)
}

func addStrict(cmd *cobra.Command, strict *bool) {
	cmd.Flags().BoolVar(strict, "strict", false, "treat edits to neighbouring lines as conflicts, as git does")
}

func addFastForwardOnly(cmd *cobra.Command, o *repo.MergeOptions) {
	cmd.Flags().BoolVar(&o.FastForwardOnly, "ff-only", false, "fail unless the label can just move ahead")
}

func addAllowUnrelated(cmd *cobra.Command, allow *bool) {
	cmd.Flags().BoolVar(allow, "allow-unrelated-histories", false, "merge even if the two sides have no commit in common")
}

func (c *mergeCommand) mergeRevisions(ours string, theirs string) error {
	s, err := c.repo.openStore()
	if err != nil {
		return err
	}
	m, err := s.Merge(c.ctx, ours, theirs, c.opts)
	if err != nil {
		return err
	}
	if c.ui.json {
		reply, err := wire.MergeReplyOf(m)
		if err != nil {
			return err
		}
		c.out.JSON(reply)
	}
	c.report.mergeNotes(m.Conflicts, m.Neighbours)
	if len(m.Conflicts) > 0 {
		return fault.New(exitConflicts, "merging %s into %s would leave %s", theirs, ours, words.Count(len(m.Conflicts), "conflict")).
			Advise("nothing has changed; --prefer ours or --prefer theirs settles them")
	}
	if !c.ui.json {
		c.out.Printf("commit %s\nCA id: %s\n", m.Commit.String(), m.CA.String())
	}
	c.ui.hint("no label has moved; `snap push --local %s --label LABEL` publishes the result", m.Short())
	return nil
}
