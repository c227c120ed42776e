package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/repo"
)

type initCommand struct {
	*app
	bare, shared bool
}

func (c *initCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Start recording a folder",
		Long: `No file is changed, and a git checkout is left as it is. The history is kept
outside the folder, under $SNAP_HOME or at --store, so that deleting the files
cannot take it too. Several folders may share one store. Only you can read a new
store, unless --shared gives it to the group of its folder.`,
		Example: `snap init
snap init site --store /srv/history   # keep the history there, or join it
snap init --bare /srv/site            # only a store, to push to`,
		Args: takes(0, 1),
		RunE: c.run,
	}
	cmd.Flags().BoolVar(&c.bare, "bare", false, "make DIR a store, with no working directory")
	cmd.Flags().BoolVar(&c.shared, "shared", false, "with --bare, let the group of DIR read and write it")
	return cmd
}

func (c *initCommand) run(_ *cobra.Command, args []string) error {
	switch {
	case c.bare && c.shared:
		return c.initBare(arg(args, 0), repo.InitShared)
	case c.bare:
		return c.initBare(arg(args, 0), repo.Init)
	case c.shared:
		return usage("--shared needs --bare").Advise("`snap init --bare --shared DIR` makes the store, and `snap init --store DIR` joins it")
	}
	d, created, err := repo.InitDir(c.ctx, c.env.abs(cmp.Or(arg(args, 0), ".")), c.repo.namedStore(), c.repo.options())
	if err != nil {
		return err
	}
	c.repo.store = d.Store()
	label, base, err := c.repo.store.Head(c.ctx)
	if err != nil {
		return err
	}
	if c.ui.json {
		return c.ui.emit(struct {
			Root    wire.Text  `json:"root"`
			Store   wire.Text  `json:"store"`
			Label   *wire.Text `json:"label"`
			Created bool       `json:"created"`
		}{
			Root:    wire.Text(d.Root()),
			Store:   wire.Text(c.repo.store.Location()),
			Label:   labelOf(label),
			Created: created,
		})
	}
	verb := "Already recording"
	if created {
		verb = "Recording"
	}
	c.ui.confirm("%s %s\nIts history is kept in %s", verb, term.QuotePath(d.Root()), term.QuotePath(c.repo.store.Location()))
	if !base.IsZero() {
		return nil
	}
	if _, err := c.repo.store.Label(c.ctx, label); err == nil {
		c.ui.hint("the store already has a label %q; `snap pull` brings its files here", label)
	} else {
		c.ui.hint("`snap commit` takes the first snapshot")
	}
	return nil
}

func (c *initCommand) initBare(location string, create func(string, repo.Options) (*repo.Store, error)) (err error) {
	location = cmp.Or(location, c.repo.namedStore(), ".")
	if !repo.IsURL(location) {
		location = c.env.abs(location)
	}
	if c.repo.store, err = create(location, c.repo.options()); err != nil {
		return err
	}
	if c.ui.json {
		return c.ui.emit(struct {
			Store wire.Text `json:"store"`
		}{wire.Text(c.repo.store.Location())})
	}
	c.ui.confirm("The store %s is ready", term.QuotePath(c.repo.store.Location()))
	c.ui.hint("in a working directory, `snap remote add origin %s` and `snap push` fill it", term.QuotePath(c.repo.store.Location()))
	return nil
}
