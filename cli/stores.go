package cli

import (
	"cmp"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/repo"
)

const movedLooksGone = "a directory that was moved looks gone until snap is run in it"

type storeJSON struct {
	Name       wire.Text       `json:"name"`
	Path       wire.Text       `json:"path"`
	Size       int64           `json:"size"`
	Workspaces []workspaceJSON `json:"workspaces"`
}

type workspaceJSON struct {
	Path    wire.Text       `json:"path"`
	Present bool            `json:"present"`
	Mount   repo.MountState `json:"mount,omitempty"`
}

func storeOf(s repo.StoreInfo) storeJSON {
	return storeJSON{wire.Text(s.Name), wire.Text(s.Path), s.Size, wire.List(s.Workspaces, func(w repo.WorkspaceInfo) workspaceJSON {
		return workspaceJSON{wire.Text(w.Path), w.Present, w.Mount}
	})}
}

func storesCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "stores",
		Short: "List every store, with its size and workspaces",
		Long:  "These are the stores under $SNAP_HOME. One made with `snap init --store` is not listed.",
		Example: `snap stores
snap stores rm project-4kq2mx7a   # once its directories are gone`,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return unknownCommand(cmd, args[0])
			}
			stores, err := repo.Stores(a.options())
			if err != nil {
				return err
			}
			if a.json {
				return a.emit(map[string][]storeJSON{"stores": wire.List(stores, storeOf)})
			}
			a.listStores(stores)
			return nil
		},
	}
	cmd.AddCommand(storesForgetCommand(a), storesRemoveCommand(a))
	return cmd
}

func (a *app) listStores(stores []repo.StoreInfo) {
	unused := ""
	for _, s := range stores {
		a.out.printf("%s  %s\n", a.out.paint(green, quotePath(s.Name)), humanize.IBytes(uint64(s.Size)))
		used := false
		for _, w := range s.Workspaces {
			look, state := plain, cmp.Or(string(w.Mount), "present")
			used = used || w.Present
			if !w.Present {
				look, state = red, "gone"
			}
			a.out.printf("  %s  %s\n", a.out.paint(look, pad(state, len("present"))), quotePath(w.Path))
		}
		if !used {
			unused = cmp.Or(unused, s.Name)
		}
	}
	if len(stores) == 0 {
		a.hint("there are no stores; `snap init` makes one")
	} else if unused != "" {
		a.hint("`snap stores rm %s` deletes that store and its history; %s", quotePath(unused), movedLooksGone)
	}
}

func storesForgetCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "forget DIR",
		Short: "Forget a working directory that was deleted",
		Long: `gc keeps the commit that each working directory is on, even a deleted one. Run this
in another directory of the same store, or with --store, to let that commit go.`,
		Example: `snap stores forget ../project-copy`,
		Args:    takes(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			s, err := a.store()
			if err != nil {
				return err
			}
			path := a.abs(args[0])
			if err := s.ForgetDir(a.ctx, path); err != nil {
				return err
			}
			if a.json {
				return a.emit(map[string]wire.Text{"forgotten": wire.Text(path)})
			}
			a.confirm("Forgot the working directory %s", quotePath(path))
			return nil
		},
	}
}

func storesRemoveCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rm NAME",
		Short: "Delete a store whose directories are gone",
		Long:  "All its history is lost for good. Take care: " + movedLooksGone + ".",
		Example: `snap stores rm project-4kq2mx7a
snap stores rm --yes project-4kq2mx7a   # in a script`,
		Args: takes(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			var removed repo.StoreInfo
			err := repo.RemoveStore(args[0], func(s repo.StoreInfo) error {
				removed = s
				if a.agrees("Take care: %s.\nDelete %s and all its history for good?", movedLooksGone, quotePath(s.Name)) {
					return nil
				}
				return cmp.Or(a.ctx.Err(), error(fail("the store %s was not removed, since that was not confirmed", quotePath(s.Name)).
					try("--yes deletes its history for good; %s", movedLooksGone)))
			}, a.options())
			if err != nil {
				return err
			}
			if a.json {
				return a.emit(map[string]storeJSON{"removed": storeOf(removed)})
			}
			a.confirm("Removed the store %s, freeing %s", quotePath(removed.Name), humanize.IBytes(uint64(removed.Size)))
			return nil
		},
	}
	a.addYes(cmd, "do not ask")
	return cmd
}
