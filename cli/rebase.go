package cli

import (
	"github.com/spf13/cobra"

	"github.com/snap/snap/repo"
)

type rebaseCommand struct {
	*app
	opts     repo.RebaseOptions
	sequence sequenceFlags
}

func (c *rebaseCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rebase [--onto REV] [UPSTREAM [LABEL]]",
		Short: "Put this label's commits after those of another",
		Long: `It copies the commits that UPSTREAM lacks onto it, and moves the label to the
copies. The default is the label on the remote. A copy keeps its span, and the
originals stay in the reflog. Uncommitted changes come along.
A conflict leaves markers and exits 4. Ours is then what the commits go onto.`,
		Example: `snap rebase main
snap rebase --onto main idea~3   # only the last three commits
snap rebase --continue`,
		Args: takes(0, 2), ValidArgsFunction: c.complete.revisions(2),
		RunE: c.run,
	}
	cmd.Flags().StringVar(&c.opts.Onto, "onto", "", "put the copies on `REV` instead")
	completeFlag(cmd, "onto", c.complete.revisions(many))
	c.sequence.add(c.app, cmd, repo.SequenceRebase)
	addPrefer(cmd, &c.opts.Prefer)
	addStrict(cmd, &c.opts.Strict)
	addGitFlag(cmd, "autostash", "")
	return cmd
}

func (c *rebaseCommand) run(cmd *cobra.Command, args []string) error {
	if c.sequence.isGiven() {
		return c.sequence.run(cmd, args)
	}
	d, err := c.repo.openDir()
	if err != nil {
		return err
	}
	c.opts.Label = arg(args, 1)
	return c.sequence.show(d.Rebase(c.ctx, arg(args, 0), c.opts))
}
