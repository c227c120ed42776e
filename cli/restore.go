package cli

import "github.com/spf13/cobra"

type restoreCommand struct {
	*app
	from   string
	staged bool
}

func (c *restoreCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore PATH...",
		Short: "Put files back as they were",
		Long: `Paths go back to how they are in the last commit, or in --from. Files under them
that it lacks are deleted, but ignored files stay. What is overwritten is saved
first, and the way back to it is printed. No label moves.`,
		Example: `snap restore main.go             # drop the edits to one file
snap restore --from HEAD~3 src
snap restore :/                  # drop every uncommitted change`,
		Args: takes(1, many),
		RunE: c.run,
	}
	cmd.Flags().StringVarP(&c.from, "from", "s", "", "take the files from `REV`")
	cmd.Flags().StringVar(&c.from, "source", "", "")
	cmd.Flags().Lookup("source").Hidden = true
	completeFlag(cmd, "from", c.complete.revisions(many))
	c.repo.addForce(cmd)
	addGitFlagVar(cmd, &c.staged, "staged", "S")
	return cmd
}

func (c *restoreCommand) run(_ *cobra.Command, args []string) error {
	if c.staged {
		return errNothingStaged()
	}
	return restore(c.app, c.from, args)
}

func errNothingStaged() error {
	return usage("there is no staging area, so nothing to unstage").Advise("`snap commit PATH` commits only some paths, and `snap restore PATH` drops edits")
}

func restore(a *app, from string, typed []string) error {
	d, paths, err := a.paths.dirAndPaths(typed)
	if err != nil {
		return err
	}
	u, err := d.Restore(a.ctx, from, paths)
	if hasNoOutcome(err) {
		return err
	}
	switch {
	case u.Tally.Total() > 0:
		a.ui.confirm("Restored from %s", orHead(from))
	case len(u.Skipped) > 0:
		a.ui.confirm("No file was restored")
	default:
		a.ui.confirm("No file differs from %s", orHead(from))
	}
	return a.report.update(u, "", err)
}
