package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/wire"
)

type untrackCommand struct{ *app }

func (c *untrackCommand) build() *cobra.Command {
	return &cobra.Command{
		Use:   "untrack PATH...",
		Short: "Stop recording paths, and leave them on disk",
		Long: `It makes a commit without the paths. They are then private in this directory,
even if no rule ignores them, until ` + "`snap commit PATH`" + ` names them. Earlier
commits still hold them.`,
		Example: "snap untrack .venv",
		Args:    cobra.MinimumNArgs(1),
		RunE:    c.run,
	}
}

func (c *untrackCommand) run(_ *cobra.Command, args []string) error {
	d, spec, err := c.paths.dirAndSpec(args)
	if err != nil {
		return err
	}
	paths, err := c.paths.spellOut(spec, "", func() ([]string, error) { return c.paths.filesOf("") })
	if err != nil {
		return err
	}
	published, err := d.Untrack(c.ctx, paths)
	if err != nil {
		return err
	}
	if c.ui.json {
		return c.ui.emit(struct {
			moveJSON
			Files wire.Tally `json:"files"`
		}{
			moveJSON: moveOf(published.Move),
			Files:    wire.Tally(published.Tally),
		})
	}
	c.ui.confirm("[%s %s] %s", c.out.Paint(term.Green, cmp.Or(published.Label, "no label")), c.ui.id(published.To), published.Message)
	c.ui.hint("the files stay on disk, and earlier commits still hold them")
	return nil
}

// rmCommand answers git's rm, of which snap needs only --cached. It is not listed in the help.
type rmCommand struct {
	*app
	cached bool
}

func (c *rmCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "rm",
		Hidden:  true,
		Short:   "With --cached, the same as untrack",
		Long:    "To remove a file, delete it as usual, and `snap commit` records that.",
		Example: "snap rm --cached .env",
		RunE:    c.run,
	}
	cmd.Flags().BoolVar(&c.cached, "cached", false, "stop recording the paths, and leave them on disk")
	addGitFlag(cmd, "recursive", "r")
	addGitFlag(cmd, "force", "f")
	return cmd
}

func (c *rmCommand) run(cmd *cobra.Command, args []string) error {
	if !c.cached {
		return usage("removing a file needs no command").
			Advise("delete it as usual, and `snap commit` records that; `snap untrack PATH` stops recording it and leaves it on disk")
	}
	if len(args) == 0 {
		return usage("no path was given").Advise("write `snap untrack PATH`")
	}
	untrack := untrackCommand{app: c.app}
	return untrack.run(cmd, args)
}
