package cli

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/repo"
)

type checkoutCommand struct {
	*app
	opts           repo.SwitchOptions
	update, byHunk bool
	sides          sideFlags
}

func (c *checkoutCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "checkout REV[:FOLDER] DIR | [-b] LABEL | [REV] -- PATH...",
		Short: "Write a snapshot into a folder; or switch or restore, as git does",
		Long: "With REV and DIR it fills a new or empty folder with plain files, which are no\n" +
			"working directory. --update brings such a folder to another revision. It writes\n" +
			"only what differs, leaves what others have added, and refuses to lose an edit.\n" +
			"The other forms are `snap switch` and `snap restore`.",
		Example: `snap checkout v1 /tmp/v1
snap checkout --update v2 /tmp/v1
snap checkout v1:docs /tmp/docs
snap checkout main             # switch
snap checkout -b idea          # switch -c
snap checkout HEAD~1 -- go.mod # restore --from`,
		ValidArgsFunction: c.complete.revisionsOrFiles,
		RunE:              c.run,
	}
	cmd.Flags().BoolVarP(&c.opts.Create, "create", "b", false, "make the label, and switch to it")
	cmd.Flags().BoolVar(&c.opts.Detach, "detach", false, "switch to the revision, on no label")
	cmd.Flags().BoolVarP(&c.repo.force, "force", "f", false, "as for switch or restore")
	cmd.Flags().BoolVar(&c.update, "update", false, "let DIR be an earlier checkout, and write only what differs")
	addByHunk(cmd, &c.byHunk)
	c.sides.add(cmd)
	cmd.MarkFlagsMutuallyExclusive("create", "detach", "update", "patch", "ours", "theirs")
	return cmd
}

func (c *checkoutCommand) run(cmd *cobra.Command, args []string) error {
	if c.byHunk {
		return c.chooseHunks(cmd, args)
	}
	count := takes(1, many)
	if c.update {
		count = takes(2, 2)
	}
	if err := count(cmd, args); err != nil {
		return err
	}
	if side := c.sides.chosen(); side != merge.None {
		return resolve(c.app, repo.ResolveOptions{Take: side}, args)
	}
	if c.opts.Create {
		if err := takes(1, 2)(cmd, args); err != nil {
			return err
		}
		c.opts.Start = arg(args, 1)
		return switchTo(c.app, args[0], c.opts)
	}
	s, err := c.repo.openStore()
	if err != nil {
		return err
	}
	switch dash := cmd.ArgsLenAtDash(); {
	case c.update:
		return c.writeOut(args[0], args[1])
	case dash > 1:
		return misuse(cmd, "unexpected argument %q", args[1])
	case dash >= 0 && dash < len(args):
		return restore(c.app, arg(args[:dash], 0), args[dash:])
	case dash < 0 && c.paths.isPath(args[0]):
		return restore(c.app, "", args)
	case len(args) > 2:
		return misuse(cmd, "unexpected argument %q", args[2])
	case len(args) == 2:
		return c.writeOut(args[0], args[1])
	}
	// As in git, a revision that is no label detaches, and HEAD stays where it is.
	label, notLabel := s.Label(c.ctx, args[0])
	if c.opts.Detach || notLabel != nil && c.repo.resolves(args[0]) {
		c.opts.Detach = true
		return switchTo(c.app, args[0], c.opts)
	}
	return switchTo(c.app, cmp.Or(label.Name, args[0]), c.opts)
}

func (c *checkoutCommand) chooseHunks(cmd *cobra.Command, args []string) error {
	_, revisions, _, err := c.paths.revisionsAndPaths(cmd, args)
	if err != nil {
		return err
	}
	if len(revisions) > 1 {
		return misuse(cmd, "unexpected argument %q", revisions[1])
	}
	return restoreHunks(c.app, arg(revisions, 0), args[len(revisions):])
}

func (c *checkoutCommand) writeOut(spec, dir string) error {
	rev, folder, err := c.paths.fromRootIn(spec)
	if err != nil {
		return err
	}
	if info, err := os.Stat(c.env.abs(dir)); err == nil && !info.IsDir() {
		return fail("%s is not a folder", term.QuotePath(dir)).Advise("`snap checkout %s -- %s` puts that file back", rev, term.QuotePath(dir))
	}
	// In git these words put a path back, and a whole tree under its name is never what was meant.
	if inside, _ := c.paths.fromRoot(dir); c.repo.dir != nil && folder == "" && inside != "" && c.paths.existsIn(rev, dir) {
		return fail("%s is a path in %s, so the whole snapshot does not belong there", term.QuotePath(dir), rev).
			Advise("`snap checkout %s -- %s` puts that path back", rev, term.QuotePath(dir))
	}
	write := c.repo.store.Checkout
	if c.update {
		write = c.repo.store.UpdateCheckout
	}
	u, err := write(c.ctx, rev+":"+folder, c.env.abs(dir))
	if hasNoOutcome(err) {
		return err
	}
	c.ui.warnSkippedIn(dir, u.Skipped)
	if c.ui.json {
		c.out.JSON(struct {
			*wire.Version
			Dir     wire.Text     `json:"dir"`
			Files   wire.Tally    `json:"files"`
			Skipped []skippedJSON `json:"skipped"`
		}{
			Version: wire.VersionOf(u.To),
			Dir:     wire.Text(c.env.abs(dir)),
			Files:   wire.Tally(u.Tally),
			Skipped: wire.List(u.Skipped, skippedOf),
		})
	}
	if c.update {
		c.ui.confirm("Updated %s to %s", term.QuotePath(dir), c.ui.id(u.To))
		c.report.tally(u.Tally)
		return err
	}
	c.ui.confirm("Checked out %s into %s: %s", c.ui.id(u.To), term.QuotePath(dir), words.Count(u.Tally.Total(), "file"))
	return err
}
