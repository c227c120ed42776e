package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/mount"
	"github.com/snap/snap/repo"
)

func unmountCommand(a *app) *cobra.Command {
	var discard bool
	cmd := &cobra.Command{
		Use:     "unmount DIR",
		Aliases: []string{"umount"},
		Short:   "End a mount, saving its unpublished changes",
		Long: "Unpublished changes are always saved, as a commit on no label. What a snapshot\n" +
			"leaves out, such as ignored files and .git, comes back with the next mount at DIR.",
		Example: `snap unmount ../fork
snap unmount --discard ../fork   # drop its ignored files too`,
		Args: takes(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			u, err := mount.Unmount(a.ctx, a.abs(args[0]), mount.UnmountOptions{Discard: discard}, a.options())
			if err == nil {
				a.reportUnmounted(u, discard)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&discard, "discard", false, "drop what a snapshot leaves out")
	return cmd
}

func (a *app) reportUnmounted(u repo.Unmounted, discarded bool) {
	if a.json {
		a.out.json(struct {
			Dir       wire.Text     `json:"dir"`
			Saved     *wire.Version `json:"saved"`
			LeftOut   []wire.Text   `json:"left_out"`
			Discarded bool          `json:"discarded"`
		}{wire.Text(u.Dir), wire.VersionOf(u.Saved), wire.List(u.LeftOut, wire.TextOf), discarded})
	}
	a.confirm("Unmounted %s", quotePath(u.Dir))
	if !u.Saved.IsZero() {
		a.insist("unpublished changes are saved as %s (CA id %s); `snap merge %[1]s` or `snap mount %[1]s DIR` brings them back", u.Saved.Short(), u.Saved.CA.Short())
	}
	switch {
	case len(u.LeftOut) == 0:
	case discarded:
		a.hint("dropped what no snapshot holds: %s", somePaths(u.LeftOut))
	default:
		a.insist("no snapshot holds %s; the next mount here has them again, and `snap unmount --discard %s` drops them", somePaths(u.LeftOut), quotePath(u.Dir))
	}
}

// somePaths joins the first few paths for a message.
func somePaths(paths []string) string {
	const shown = 10
	text := strings.Join(wire.List(paths[:min(len(paths), shown)], quotePath), ", ")
	if len(paths) > shown {
		text += fmt.Sprintf(" and %d more", len(paths)-shown)
	}
	return text
}
