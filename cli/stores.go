package cli

import (
	"cmp"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/term"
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
	return storeJSON{
		Name: wire.Text(s.Name),
		Path: wire.Text(s.Path),
		Size: s.Size,
		Workspaces: wire.List(s.Workspaces, func(w repo.WorkspaceInfo) workspaceJSON {
			return workspaceJSON{Path: wire.Text(w.Path), Present: w.Present, Mount: w.Mount}
		}),
	}
}

type storesCommand struct {
	*app
}

func (c *storesCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "stores",
		Short: "List every store, with its size and workspaces",
		Long:  "These are the stores under $SNAP_HOME. One made with `snap init --store` is not listed.",
		Example: `snap stores
snap stores rm project-4kq2mx7a   # once its directories are gone`,
		Args: cobra.ArbitraryArgs,
		RunE: c.run,
	}
	addCommands(cmd, &storesForgetCommand{app: c.app}, &storesRemoveCommand{app: c.app}, &storesUpgradeCommand{app: c.app})
	return cmd
}

func (c *storesCommand) run(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return unknownCommand(cmd, args[0])
	}
	stores, err := repo.Stores(c.repo.options())
	if err != nil {
		return err
	}
	if c.ui.json {
		return c.ui.emit(map[string][]storeJSON{"stores": wire.List(stores, storeOf)})
	}
	c.list(stores)
	return nil
}

func (c *storesCommand) list(stores []repo.StoreInfo) {
	unused := ""
	for _, s := range stores {
		c.out.Printf("%s  %s\n", c.out.Paint(term.Green, term.QuotePath(s.Name)), humanize.IBytes(uint64(s.Size)))
		used := false
		for _, w := range s.Workspaces {
			style, state := term.Plain, cmp.Or(string(w.Mount), "present")
			used = used || w.Present
			if !w.Present {
				style, state = term.Red, "gone"
			}
			c.out.Printf("  %s  %s\n", c.out.Paint(style, term.Pad(state, len("present"))), term.QuotePath(w.Path))
		}
		if !used {
			unused = cmp.Or(unused, s.Name)
		}
	}
	if len(stores) == 0 {
		c.ui.hint("there are no stores; `snap init` makes one")
	} else if unused != "" {
		c.ui.hint("`snap stores rm %s` deletes that store and its history; %s", term.QuotePath(unused), movedLooksGone)
	}
}

type storesForgetCommand struct {
	*app
}

func (c *storesForgetCommand) build() *cobra.Command {
	return &cobra.Command{
		Use:   "forget DIR",
		Short: "Forget a working directory that was deleted",
		Long: `gc keeps the commit that each working directory is on, even a deleted one. Run this
in another directory of the same store, or with --store, to let that commit go.`,
		Example: `snap stores forget ../project-copy`,
		Args:    takes(1, 1),
		RunE:    c.run,
	}
}

func (c *storesForgetCommand) run(_ *cobra.Command, args []string) error {
	s, err := c.repo.openStore()
	if err != nil {
		return err
	}
	path := c.env.abs(args[0])
	if err := s.ForgetDir(c.ctx, path); err != nil {
		return err
	}
	if c.ui.json {
		return c.ui.emit(map[string]wire.Text{"forgotten": wire.Text(path)})
	}
	c.ui.confirm("Forgot the working directory %s", term.QuotePath(path))
	return nil
}

type storesRemoveCommand struct {
	*app
}

func (c *storesRemoveCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rm NAME",
		Short: "Delete a store whose directories are gone",
		Long:  "All its history and checkpoints are lost for good. Take care: " + movedLooksGone + ".",
		Example: `snap stores rm project-4kq2mx7a
snap stores rm --yes project-4kq2mx7a   # in a script`,
		Args: takes(1, 1),
		RunE: c.run,
	}
	c.ui.addYes(cmd, "do not ask")
	return cmd
}

func (c *storesRemoveCommand) run(_ *cobra.Command, args []string) error {
	var removed repo.StoreInfo
	err := repo.RemoveStore(args[0], func(s repo.StoreInfo) error {
		removed = s
		if c.ui.ask("Take care: %s.\nDelete %s and all its history for good?", movedLooksGone, term.QuotePath(s.Name)) {
			return nil
		}
		if err := c.ctx.Err(); err != nil {
			return err
		}
		return fail("the store %s was not removed, since that was not confirmed", term.QuotePath(s.Name)).
			Advise("--yes deletes its history for good; %s", movedLooksGone)
	}, c.repo.options())
	if err != nil {
		return err
	}
	if c.ui.json {
		return c.ui.emit(map[string]storeJSON{"removed": storeOf(removed)})
	}
	c.ui.confirm("Removed the store %s, freeing %s", term.QuotePath(removed.Name), humanize.IBytes(uint64(removed.Size)))
	return nil
}

type storesUpgradeCommand struct {
	*app
}

func (c *storesUpgradeCommand) build() *cobra.Command {
	return &cobra.Command{
		Use:   "upgrade STORE",
		Short: "Give a shared store the newest format",
		Long: `snap's first release then refuses to open it, so run this once everyone has upgraded.
That release does not heed a bucket's rules. No object or id changes.`,
		Example: `snap stores upgrade /srv/history`,
		Args:    takes(1, 1),
		RunE:    c.run,
	}
}

func (c *storesUpgradeCommand) run(_ *cobra.Command, args []string) (err error) {
	c.repo.store, err = repo.OpenStoreOrDir(c.env.remoteLocation(args[0]), c.repo.options())
	if err != nil {
		return err
	}
	if err := c.repo.store.Upgrade(c.ctx); err != nil {
		return err
	}
	location := c.repo.store.Location()
	if c.ui.json {
		return c.ui.emit(map[string]wire.Text{"upgraded": wire.Text(location)})
	}
	c.ui.confirm("%s has the newest format", term.QuotePath(location))
	return nil
}
