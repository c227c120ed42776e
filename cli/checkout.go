package cli

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/repo"
)

func checkoutCommand(a *app) *cobra.Command {
	var o repo.SwitchOptions
	cmd := &cobra.Command{
		Use:   "checkout REV DIR | [-b] LABEL | [REV] -- PATH...",
		Short: "Write a snapshot into a folder; or switch or restore, as git does",
		Long: "With REV and DIR it fills a new or empty folder with plain files, which are no\n" +
			"working directory. The other forms are `snap switch` and `snap restore`.",
		Example: `snap checkout v1 /tmp/v1
snap checkout main             # switch
snap checkout -b idea          # switch -c
snap checkout HEAD~1 -- go.mod # restore --from`,
		Args: takes(1, many), ValidArgsFunction: a.completeRevisionsOrFiles,
		RunE: func(cmd *cobra.Command, args []string) error {
			if o.Create {
				if err := takes(1, 2)(cmd, args); err != nil {
					return err
				}
				o.Start = arg(args, 1)
				return a.switchTo(args[0], o)
			}
			s, err := a.store()
			switch dash := cmd.ArgsLenAtDash(); {
			case err != nil:
				return err
			case dash > 1:
				return misuse(cmd, "unexpected argument %q", args[1])
			case dash >= 0 && dash < len(args):
				return a.restore(arg(args[:dash], 0), args[dash:])
			case dash < 0 && a.isPath(args[0]):
				return a.restore("", args)
			case len(args) > 2:
				return misuse(cmd, "unexpected argument %q", args[2])
			case len(args) == 2:
				return a.checkout(args[0], args[1])
			}
			// As in git, a revision that is no label detaches, and HEAD stays where it is.
			label, notLabel := s.Label(a.ctx, args[0])
			if _, err := s.Resolve(a.ctx, args[0]); o.Detach || err == nil && notLabel != nil {
				o.Detach, label.Name = true, ""
			}
			return a.switchTo(cmp.Or(label.Name, args[0]), o)
		},
	}
	cmd.Flags().BoolVarP(&o.Create, "create", "b", false, "make the label, and switch to it")
	cmd.Flags().BoolVar(&o.Detach, "detach", false, "switch to the revision, on no label")
	cmd.Flags().BoolVarP(&a.force, "force", "f", false, "as for switch or restore")
	cmd.MarkFlagsMutuallyExclusive("create", "detach")
	return cmd
}

func (a *app) checkout(rev, dir string) error {
	if info, err := os.Stat(a.abs(dir)); err == nil && !info.IsDir() {
		return fail("%s is not a folder", quotePath(dir)).try("`snap checkout %s -- %s` puts that file back", rev, quotePath(dir))
	}
	// In git these words put a path back, and a whole tree under its name is never what was meant.
	if inside, _ := a.treePath(dir); a.workdir != nil && inside != "" && a.holds(rev, dir) {
		return fail("%s is a path in %s, so the whole snapshot does not belong there", quotePath(dir), rev).
			try("`snap checkout %s -- %s` puts that path back", rev, quotePath(dir))
	}
	u, err := a.opened.Checkout(a.ctx, rev, a.abs(dir))
	if refused(err) {
		return err
	}
	a.warnSkippedIn(dir, u.Skipped)
	if a.json {
		a.out.json(struct {
			*wire.Version
			Dir     wire.Text     `json:"dir"`
			Files   wire.Tally    `json:"files"`
			Skipped []skippedJSON `json:"skipped"`
		}{wire.VersionOf(u.To), wire.Text(a.abs(dir)), wire.Tally(u.Tally), wire.List(u.Skipped, skippedOf)})
	}
	a.confirm("Checked out %s into %s: %s", a.id(u.To), quotePath(dir), words.Count(u.Tally.Total(), "file"))
	return err
}
