package cli

import (
	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/config"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/repo"
)

type gcCommand struct {
	*app
	opts repo.GCOptions
}

func (c *gcCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "gc",
		Short: "Free the space of what has expired, and compress history",
		Long: `It keeps all that labels, tags, workspaces and mounts lead to, and every reflog
entry and unlabelled result of the last 30 days (the setting gc.retention).
Checkpoints last as long as private.retention says, or --retention.
Other commands can go on beside it.`,
		Example: `snap gc --dry-run
snap gc --retention 0 --all   # leave no trace of what was reset away`,
		Args: takes(0, 0),
		RunE: c.run,
	}
	cmd.Flags().BoolVarP(&c.opts.DryRun, "dry-run", "n", false, "only say what it would free")
	cmd.Flags().BoolVar(&c.opts.All, "all", false, "rewrite every pack, however little that frees")
	cmd.Flags().BoolVarP(&c.opts.Force, "force", "f", false, "go on though history is damaged")
	cmd.Flags().Func("retention", "keep log entries and checkpoints for `TIME`, such as 7d or 0", func(text string) error {
		d, err := config.ParseDuration(text)
		c.opts.Retention = &d
		return err
	})
	return cmd
}

func (c *gcCommand) run(*cobra.Command, []string) error {
	s, err := c.repo.openStore()
	if err != nil {
		return err
	}
	collected, err := s.GC(c.ctx, c.opts)
	switch {
	case err != nil:
		return err
	case c.ui.json:
		return c.ui.emit(struct {
			Before  int64 `json:"bytes_before"`
			After   int64 `json:"bytes_after"`
			Objects int   `json:"objects_dropped"`
			Expired int   `json:"entries_expired"`
			DryRun  bool  `json:"dry_run"`

			PrivateBefore  int64 `json:"private_bytes_before"`
			PrivateAfter   int64 `json:"private_bytes_after"`
			PrivateExpired int   `json:"private_actions_expired"`
		}{
			Before:  collected.Before,
			After:   collected.After,
			Objects: collected.Objects,
			Expired: collected.Expired,
			DryRun:  c.opts.DryRun,

			PrivateBefore:  collected.PrivateBefore,
			PrivateAfter:   collected.PrivateAfter,
			PrivateExpired: collected.PrivateExpired,
		})
	case c.opts.DryRun:
		c.out.Printf("It would expire %s and drop %s, freeing %s of %s before compressing history\n",
			words.Count(collected.Expired, "log record"), words.Count(collected.Objects, "object"), size(collected.Before-collected.After), size(collected.Before))
	default:
		c.ui.confirm("Expired %s and dropped %s; the packs went from %s to %s", words.Count(collected.Expired, "log record"), words.Count(collected.Objects, "object"), size(collected.Before), size(collected.After))
	}
	c.printPrivate(collected)
	return nil
}

func (c *gcCommand) printPrivate(collected repo.Collected) {
	actions := words.Count(collected.PrivateExpired, "action")
	switch {
	case collected.PrivateBefore == 0:
	case c.opts.DryRun:
		c.out.Printf("It would expire the checkpoints of %s\n", actions)
	default:
		c.ui.confirm("Expired the checkpoints of %s; their packs went from %s to %s", actions, size(collected.PrivateBefore), size(collected.PrivateAfter))
	}
}

func size(bytes int64) string { return words.Size(bytes) }
