package cli

import (
	"github.com/spf13/cobra"

	"github.com/snap/snap/repo"
)

type resolveCommand struct {
	*app
	opts               repo.ResolveOptions
	ours, theirs, keep bool
}

func (c *resolveCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resolve --ours|--theirs|--keep [PATH...]",
		Short: "Settle conflicts by choosing a side",
		Long: "A conflict that has no markers, such as one in a binary file, stops `snap commit`\n" +
			"until its file is changed or a choice is made here. A side's version is taken\n" +
			"whole, and what it overwrites is saved first. A folder stands for the conflicts\n" +
			"that remain under it, and :/ for all of them. In a revert, ours is the later\n" +
			"work and theirs the undo.",
		Example: `snap resolve --theirs logo.png
snap resolve --ours :/
snap resolve --keep old.c   # renamed two ways: keep both names
snap resolve --theirs --key model`,
		RunE: c.run,
	}
	cmd.Flags().BoolVar(&c.ours, "ours", false, "take the version that was here before")
	cmd.Flags().BoolVar(&c.theirs, "theirs", false, "take the version that was brought in")
	cmd.Flags().BoolVar(&c.keep, "keep", false, "accept what is there now")
	cmd.Flags().StringArrayVar(&c.opts.Keys, "key", nil, "settle the conflict in `KEY`; may be repeated")
	c.repo.addForce(cmd)
	cmd.MarkFlagsMutuallyExclusive("ours", "theirs", "keep")
	return cmd
}

func (c *resolveCommand) run(cmd *cobra.Command, args []string) error {
	done := "Kept what is there"
	switch {
	case c.ours:
		c.opts.Take = repo.Ours
		done = "Took ours"
	case c.theirs:
		c.opts.Take = repo.Theirs
		done = "Took theirs"
	case !c.keep:
		return misuse(cmd, "choose --ours, --theirs or --keep")
	}
	if len(args)+len(c.opts.Keys) == 0 {
		return misuse(cmd, "name a path or a --key, or :/ for every conflict")
	}
	d, paths, err := c.paths.dirAndPaths(args)
	if err != nil {
		return err
	}
	c.opts.Paths = paths
	u, err := d.Resolve(c.ctx, c.opts)
	if hasNoOutcome(err) {
		return err
	}
	c.ui.confirm("%s", done)
	return c.report.update(u, "", err)
}
