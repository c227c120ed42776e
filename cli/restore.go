package cli

import "github.com/spf13/cobra"

func restoreCommand(a *app) *cobra.Command {
	var from string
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
	}
	cmd.Flags().StringVarP(&from, "from", "s", "", "take the files from `REV`")
	cmd.Flags().StringVar(&from, "source", "", "")
	cmd.Flags().Lookup("source").Hidden = true
	completeFlag(cmd, "from", a.completeRevisions(many))
	a.addForce(cmd)
	staged := addGitFlag(cmd, "staged", "S")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if *staged {
			return errNothingStaged()
		}
		return a.restore(from, args)
	}
	return cmd
}

func errNothingStaged() error {
	return usage("there is no staging area, so nothing to unstage").try("`snap commit PATH` commits only some paths, and `snap restore PATH` drops edits")
}

func (a *app) restore(from string, typed []string) error {
	d, paths, err := a.dirAndPaths(typed)
	if err != nil {
		return err
	}
	u, err := d.Restore(a.ctx, from, paths)
	if refused(err) {
		return err
	}
	switch {
	case u.Tally.Total() > 0:
		a.confirm("Restored from %s", orHead(from))
	case len(u.Skipped) > 0:
		a.confirm("No file was restored")
	default:
		a.confirm("No file differs from %s", orHead(from))
	}
	return a.reportUpdate(u, "", err)
}
