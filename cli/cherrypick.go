package cli

import (
	"github.com/spf13/cobra"

	"github.com/snap/snap/repo"
)

type cherryPickCommand struct {
	*app
	opts     repo.PickOptions
	sequence sequenceFlags
}

func (c *cherryPickCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cherry-pick COMMIT... | A..B",
		Short: "Copy commits onto this label",
		Long: `Each copy keeps its author, its message and its span. One whose changes are here
already is left out. A conflict leaves markers and exits 4.`,
		Example: `snap cherry-pick idea
snap cherry-pick main..idea   # all that idea has and main lacks
snap cherry-pick --continue`,
		ValidArgsFunction: c.complete.revisions(many),
		RunE:              c.run,
	}
	cmd.Flags().BoolVarP(&c.opts.NoCommit, "no-commit", "n", false, "only change the files")
	cmd.Flags().BoolVarP(&c.opts.NoteOrigin, "note-origin", "x", false, "name the original in each message")
	cmd.Flags().IntVarP(&c.opts.Mainline, "mainline", "m", 0, "for a merge, take what it brought to its `N`th parent")
	c.sequence.add(c.app, cmd, repo.SequenceCherryPick)
	addPrefer(cmd, &c.opts.Prefer)
	addStrict(cmd, &c.opts.Strict)
	return cmd
}

func (c *cherryPickCommand) run(cmd *cobra.Command, args []string) error {
	if c.sequence.isGiven() {
		return c.sequence.run(cmd, args)
	}
	if err := takes(1, many)(cmd, args); err != nil {
		return err
	}
	d, err := c.repo.openDir()
	if err != nil {
		return err
	}
	return c.sequence.show(d.CherryPick(c.ctx, args, c.opts))
}
