package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/repo"
)

func initCommand(a *app) *cobra.Command {
	var bare, shared bool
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
		RunE: func(_ *cobra.Command, args []string) error {
			switch {
			case bare && shared:
				return a.initBare(arg(args, 0), repo.InitShared)
			case bare:
				return a.initBare(arg(args, 0), repo.Init)
			case shared:
				return usage("--shared needs --bare").try("`snap init --bare --shared DIR` makes the store, and `snap init --store DIR` joins it")
			}
			d, created, err := repo.InitDir(a.ctx, a.abs(cmp.Or(arg(args, 0), ".")), a.namedStore(), a.options())
			if err != nil {
				return err
			}
			a.opened = d.Store()
			label, base, err := a.opened.Head(a.ctx)
			if err != nil {
				return err
			}
			if a.json {
				return a.emit(struct {
					Root    wire.Text  `json:"root"`
					Store   wire.Text  `json:"store"`
					Label   *wire.Text `json:"label"`
					Created bool       `json:"created"`
				}{wire.Text(d.Root()), wire.Text(a.opened.Location()), labelOf(label), created})
			}
			verb := "Already recording"
			if created {
				verb = "Recording"
			}
			a.confirm("%s %s\nIts history is kept in %s", verb, quotePath(d.Root()), quotePath(a.opened.Location()))
			if !base.IsZero() {
				return nil
			}
			if _, err := a.opened.Label(a.ctx, label); err == nil {
				a.hint("the store already has a label %q; `snap pull` brings its files here", label)
			} else {
				a.hint("`snap commit` takes the first snapshot")
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&bare, "bare", false, "make DIR a store, with no working directory")
	cmd.Flags().BoolVar(&shared, "shared", false, "with --bare, let the group of DIR read and write it")
	return cmd
}

func (a *app) initBare(location string, create func(string, repo.Options) (*repo.Store, error)) (err error) {
	location = cmp.Or(location, a.namedStore(), ".")
	if !repo.IsURL(location) {
		location = a.abs(location)
	}
	if a.opened, err = create(location, a.options()); err != nil {
		return err
	}
	if a.json {
		return a.emit(struct {
			Store wire.Text `json:"store"`
		}{wire.Text(a.opened.Location())})
	}
	a.confirm("The store %s is ready", quotePath(a.opened.Location()))
	a.hint("in a working directory, `snap remote add origin %s` and `snap push` fill it", quotePath(a.opened.Location()))
	return nil
}
