package cli

import (
	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/repo"
)

type usageJSON struct {
	Current     int64           `json:"current"`
	History     int64           `json:"history"`
	Unreachable int64           `json:"unreachable"`
	Staged      int64           `json:"staged"`
	Caches      int64           `json:"caches"`
	Other       int64           `json:"other"`
	Total       int64           `json:"total"`
	Collectable int64           `json:"collectable"`
	Private     int64           `json:"private"`
	Paths       []pathUsageJSON `json:"paths"`
}

type pathUsageJSON struct {
	Path  wire.Text `json:"path"`
	Bytes int64     `json:"size"`
}

type duCommand struct {
	*app
}

func (c *duCommand) build() *cobra.Command {
	return &cobra.Command{
		Use:     "du",
		Short:   "Show where the store's space goes",
		Long:    `Sizes are as stored, after compression. A path's size covers all its versions.`,
		Example: `snap du`,
		Args:    takes(0, 0),
		RunE:    c.run,
	}
}

func (c *duCommand) run(*cobra.Command, []string) error {
	s, err := c.repo.openStore()
	if err != nil {
		return err
	}
	u, err := s.Usage(c.ctx)
	if err != nil {
		return err
	}
	if c.ui.json {
		return c.ui.emit(usageJSON{
			Current:     u.Current,
			History:     u.History,
			Unreachable: u.Unreachable,
			Staged:      u.Staged,
			Caches:      u.Caches,
			Other:       u.Other,
			Total:       u.Total,
			Collectable: u.Collectable,
			Private:     u.Private,
			Paths:       wire.List(u.Paths, func(p repo.PathUsage) pathUsageJSON { return pathUsageJSON{wire.Text(p.Path), p.Bytes} }),
		})
	}
	line := func(bytes int64, what string) { c.out.Printf("%9s  %s\n", size(bytes), what) }
	line(u.Current, "current snapshots")
	line(u.History, "history")
	line(u.Unreachable, "unreachable, of which gc would free "+size(u.Collectable))
	line(u.Staged, "staged in mounts")
	line(u.Caches, "caches")
	line(u.Other, "logs and the rest")
	line(u.Total, "in all, in "+s.Location())
	if u.Private > 0 {
		line(u.Private, "more in checkpoints, which stay on this machine")
	}
	if len(u.Paths) > 0 {
		c.out.Printf("\nLargest paths:\n")
	}
	for _, p := range u.Paths[:min(len(u.Paths), 10)] {
		line(p.Bytes, term.QuotePath(p.Path))
	}
	return nil
}
