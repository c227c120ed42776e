package cli

import (
	"github.com/spf13/cobra"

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
	Paths       []pathUsageJSON `json:"paths"`
}

type pathUsageJSON struct {
	Path  wire.Text `json:"path"`
	Bytes int64     `json:"size"`
}

func duCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "du",
		Short:   "Show where the store's space goes",
		Long:    `Sizes are as stored, after compression. A path's size covers all its versions.`,
		Example: `snap du`,
		Args:    takes(0, 0),
		RunE: func(*cobra.Command, []string) error {
			s, err := a.store()
			if err != nil {
				return err
			}
			u, err := s.Usage(a.ctx)
			if err != nil {
				return err
			}
			if a.json {
				return a.emit(usageJSON{u.Current, u.History, u.Unreachable, u.Staged, u.Caches, u.Other, u.Total, u.Collectable,
					wire.List(u.Paths, func(p repo.PathUsage) pathUsageJSON { return pathUsageJSON{wire.Text(p.Path), p.Bytes} })})
			}
			line := func(bytes int64, what string) { a.out.printf("%9s  %s\n", size(bytes), what) }
			line(u.Current, "current snapshots")
			line(u.History, "history")
			line(u.Unreachable, "unreachable, of which gc would free "+size(u.Collectable))
			line(u.Staged, "staged in mounts")
			line(u.Caches, "caches")
			line(u.Other, "logs and the rest")
			line(u.Total, "in all, in "+s.Location())
			if len(u.Paths) > 0 {
				a.out.printf("\nLargest paths:\n")
			}
			for _, p := range u.Paths[:min(len(u.Paths), 10)] {
				line(p.Bytes, quotePath(p.Path))
			}
			return nil
		},
	}
}
