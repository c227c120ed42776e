package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/mount"
	"github.com/snap/snap/repo"
)

type unmountCommand struct {
	*app
	discard bool
}

func (c *unmountCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "unmount DIR",
		Aliases: []string{"umount"},
		Short:   "End a mount, saving its unpublished changes",
		Long: "Unpublished changes are always saved, as a commit on no label. What a snapshot\n" +
			"leaves out, such as ignored files and .git, comes back with the next mount at DIR.",
		Example: `snap unmount ../fork
snap unmount --discard ../fork   # drop its ignored files too`,
		Args: takes(1, 1),
		RunE: c.run,
	}
	cmd.Flags().BoolVar(&c.discard, "discard", false, "drop what a snapshot leaves out")
	return cmd
}

func (c *unmountCommand) run(_ *cobra.Command, args []string) error {
	u, err := mount.Unmount(c.ctx, c.env.abs(args[0]), mount.UnmountOptions{Discard: c.discard}, c.repo.options())
	if err != nil {
		return err
	}
	c.report.unmounted(u, c.discard)
	return nil
}

func (r *reporter) unmounted(u repo.Unmounted, discarded bool) {
	if r.ui.json {
		r.out.JSON(struct {
			Dir       wire.Text     `json:"dir"`
			Saved     *wire.Version `json:"saved"`
			LeftOut   []wire.Text   `json:"left_out"`
			Discarded bool          `json:"discarded"`
		}{
			Dir:       wire.Text(u.Dir),
			Saved:     wire.VersionOf(u.Saved),
			LeftOut:   wire.List(u.LeftOut, wire.TextOf),
			Discarded: discarded,
		})
	}
	r.ui.confirm("Unmounted %s", term.QuotePath(u.Dir))
	if !u.Saved.IsZero() {
		r.ui.hintAlways("unpublished changes are saved as %s (CA id %s); `snap merge %[1]s` or `snap mount %[1]s DIR` brings them back", u.Saved.Short(), u.Saved.CA.Short())
	}
	switch {
	case len(u.LeftOut) == 0:
	case discarded:
		r.ui.hint("dropped what no snapshot holds: %s", somePaths(u.LeftOut))
	default:
		r.ui.hintAlways("no snapshot holds %s; the next mount here has them again, and `snap unmount --discard %s` drops them", somePaths(u.LeftOut), term.QuotePath(u.Dir))
	}
}

// somePaths joins the first few paths for a message.
func somePaths(paths []string) string {
	const shown = 10
	text := strings.Join(wire.List(paths[:min(len(paths), shown)], term.QuotePath), ", ")
	if len(paths) > shown {
		text += fmt.Sprintf(" and %d more", len(paths)-shown)
	}
	return text
}
