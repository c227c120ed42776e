package cli

import (
	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/config"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/repo"
)

func gcCommand(a *app) *cobra.Command {
	var o repo.GCOptions
	cmd := &cobra.Command{
		Use:   "gc",
		Short: "Free the space of what has expired, and compress history",
		Long: `It keeps all that labels, tags, workspaces and mounts lead to, and every reflog
entry and unlabelled result of the last 30 days (the setting gc.retention).
Other commands can go on beside it.`,
		Example: `snap gc --dry-run
snap gc --retention 0 --all   # leave no trace of what was reset away`,
		Args: takes(0, 0),
	}
	cmd.Flags().BoolVarP(&o.DryRun, "dry-run", "n", false, "only say what it would free")
	cmd.Flags().BoolVar(&o.All, "all", false, "rewrite every pack, however little that frees")
	cmd.Flags().BoolVarP(&o.Force, "force", "f", false, "go on though history is damaged")
	cmd.Flags().Func("retention", "keep log entries for `TIME`, such as 7d or 0", func(text string) error {
		d, err := config.ParseDuration(text)
		o.Retention = &d
		return err
	})
	cmd.RunE = func(*cobra.Command, []string) error {
		s, err := a.store()
		if err != nil {
			return err
		}
		c, err := s.GC(a.ctx, o)
		switch {
		case err != nil:
			return err
		case a.json:
			return a.emit(struct {
				Before  int64 `json:"bytes_before"`
				After   int64 `json:"bytes_after"`
				Objects int   `json:"objects_dropped"`
				Expired int   `json:"entries_expired"`
				DryRun  bool  `json:"dry_run"`
			}{c.Before, c.After, c.Objects, c.Expired, o.DryRun})
		case o.DryRun:
			a.out.printf("It would expire %s and drop %s, freeing %s of %s before compressing history\n",
				words.Count(c.Expired, "log record"), words.Count(c.Objects, "object"), size(c.Before-c.After), size(c.Before))
		default:
			a.confirm("Expired %s and dropped %s; the packs went from %s to %s", words.Count(c.Expired, "log record"), words.Count(c.Objects, "object"), size(c.Before), size(c.After))
		}
		return nil
	}
	return cmd
}

func size(bytes int64) string { return humanize.IBytes(uint64(max(0, bytes))) }
