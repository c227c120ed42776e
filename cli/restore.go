package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/snap/snap/merge"
	"github.com/snap/snap/repo"
)

type restoreCommand struct {
	*app
	from    string
	staged  bool
	private bool
	byHunk  bool
	sides   sideFlags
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
snap restore -p                  # choose which edits to drop
snap restore :/                  # drop every uncommitted change
snap restore --private .env      # an ignored file, as it last was`,
		RunE: c.run,
	}
	cmd.Flags().StringVarP(&c.from, "from", "s", "", "take the files from `REV`")
	cmd.Flags().StringVar(&c.from, "source", "", "")
	cmd.Flags().Lookup("source").Hidden = true
	completeFlag(cmd, "from", c.complete.revisions(many))
	addPrivate(cmd, &c.private)
	c.repo.addForce(cmd)
	addByHunk(cmd, &c.byHunk)
	c.sides.add(cmd)
	cmd.MarkFlagsMutuallyExclusive("patch", "private", "ours", "theirs")
	cmd.MarkFlagsMutuallyExclusive("from", "ours", "theirs")
	addGitFlagVar(cmd, &c.staged, "staged", "S")
	return cmd
}

func (c *restoreCommand) run(cmd *cobra.Command, args []string) error {
	if c.staged {
		return errNothingStaged()
	}
	if c.byHunk {
		return restoreHunks(c.app, c.from, args)
	}
	if err := takes(1, many)(cmd, args); err != nil {
		return err
	}
	if side := c.sides.chosen(); side != merge.None {
		return resolve(c.app, repo.ResolveOptions{Take: side}, args)
	}
	if c.private {
		return c.restoreWithPrivate(args)
	}
	return restore(c.app, c.from, args)
}

func (c *restoreCommand) restoreWithPrivate(typed []string) error {
	_, spec, err := c.paths.dirAndSpec(typed)
	if err != nil {
		return err
	}
	p, err := c.repo.openPrivate()
	if err != nil {
		return err
	}
	paths, err := c.paths.spellOut(spec, "", func() ([]string, error) {
		d, err := p.Diff(c.ctx, c.from, "", spec.Roots()...)
		if err == nil && c.from == "" && d.Only(spec.Match).Empty() { // The last action may have made the change.
			d, err = p.Diff(c.ctx, "^", "", spec.Roots()...)
		}
		return changedPaths(d), err
	})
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
	d, spec, err := a.paths.dirAndSpec(typed)
	if err != nil {
		return err
	}
	paths, err := a.paths.spellOutChanged(spec, repo.StatusOptions{Against: from})
	if err != nil && !errors.Is(err, repo.ErrUnchanged) {
		return err
	}
	u, err := d.Restore(a.ctx, from, paths) // With no paths, it changes nothing.
	return reportRestore(a, from, u, err)
}

func restoreHunks(a *app, from string, typed []string) error {
	d, spec, err := a.paths.dirAndSpec(typed)
	if err != nil {
		return err
	}
	st, err := d.Status(a.ctx, repo.StatusOptions{Against: from, Paths: spec.Roots()})
	if err != nil {
		return err
	}
	changes := st.Only(spec.Matcher())
	if changes.Empty() {
		return reportRestore(a, from, repo.Update{}, nil)
	}
	picks, err := chooseHunks(a, changes, "Discard this change from the files")
	if err != nil || len(picks) == 0 {
		return err
	}
	u, err := d.RestoreParts(a.ctx, from, picks)
	return reportRestore(a, from, u, err)
}

func reportRestore(a *app, from string, u repo.Update, err error) error {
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
