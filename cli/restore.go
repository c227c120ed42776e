package cli

import "github.com/spf13/cobra"

type restoreCommand struct {
	*app
	from    string
	staged  bool
	private bool
}

func (c *restoreCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore PATH...",
		Short: "Put files back as they were",
		Long: `Paths go back to how they are in the last commit, or in --from. Files under them
that it lacks are deleted, but ignored files stay. What is overwritten is saved
first, and the way back to it is printed. No label moves.

` + checkpointHelp + `
Here, with no REV, a private path takes its newest version that differs.`,
		Example: `snap restore main.go             # drop the edits to one file
snap restore --from HEAD~3 src
snap restore :/                  # drop every uncommitted change
snap restore --private .env      # an ignored file, as it last was`,
		Args: takes(1, many),
		RunE: c.run,
	}
	cmd.Flags().StringVarP(&c.from, "from", "s", "", "take the files from `REV`")
	cmd.Flags().StringVar(&c.from, "source", "", "")
	cmd.Flags().Lookup("source").Hidden = true
	completeFlag(cmd, "from", c.complete.revisions(many))
	addPrivate(cmd, &c.private)
	c.repo.addForce(cmd)
	addGitFlagVar(cmd, &c.staged, "staged", "S")
	return cmd
}

func (c *restoreCommand) run(_ *cobra.Command, args []string) error {
	if c.staged {
		return errNothingStaged()
	}
	if c.private {
		return c.restoreWithPrivate(args)
	}
	return restore(c.app, c.from, args)
}

func (c *restoreCommand) restoreWithPrivate(typed []string) error {
	_, paths, err := c.paths.dirAndPaths(typed)
	if err != nil {
		return err
	}
	p, err := c.repo.openPrivate()
	if err != nil {
		return err
	}
	r, err := p.Restore(c.ctx, c.from, paths)
	if hasNoOutcome(err) && r.Tally.Total() == 0 && !hasPrivateNews(r.Private) {
		return err
	}
	if c.ui.json {
		c.out.JSON(struct {
			updateJSON
			Private privateUndoJSON `json:"private"`
		}{updateJSON: updateOf(r.Update), Private: privateUndoOf(r.Private)})
	}

	if r.Tally.Total() > 0 {
		c.ui.confirm("Restored from %s", orHead(c.from))
	} else if !hasPrivateNews(r.Private) {
		c.ui.confirm("No file was restored")
	}
	err = c.report.finishUpdate(r.Update, "", err)
	c.report.privateUndo("Private files:", r.Private)
	if changedPrivate(r.Private) {
		c.ui.hint("to take the private files back: `snap revert --span %s`", r.Private.Action)
	}
	return err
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
