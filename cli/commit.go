package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/repo"
)

func commitCommand(a *app) *cobra.Command {
	var o repo.CommitOptions
	var paragraphs []string
	cmd := &cobra.Command{
		Use:   "commit [PATH...]",
		Short: "Record the files as they are now",
		Long: `Every new, changed and deleted file is recorded unless it is ignored, or only
those under the paths given. With no message, one is made up from the changes.
If the label has moved in the meantime, it exits 3 and the work is kept.`,
		Example: `snap commit -m "Fix the parser"
snap commit -m "Subject" -m "Body." docs   # only what is under docs`,
	}
	cmd.Flags().StringArrayVarP(&paragraphs, "message", "m", nil, "use `TEXT` as the message; each -m is a paragraph")
	cmd.Flags().BoolVar(&o.AllowEmpty, "allow-empty", false, "commit even if nothing has changed")
	cmd.Flags().BoolVar(&o.AllowMarkers, "allow-markers", false, "end a merge though conflict markers remain")
	a.addYes(cmd, "make a first commit of a home folder without asking")
	addNoIgnore(cmd, &o.NoIgnore)
	addRequestID(cmd, &o.RequestID)
	addGitFlag(cmd, "all", "a")
	amend := addGitFlag(cmd, "amend", "")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if *amend {
			return usage("a commit is never amended").try("`snap reset --soft HEAD~1` takes it back and keeps the files; then commit again")
		}
		d, paths, err := a.dirAndPaths(args)
		if err != nil {
			return err
		}
		o.Paths, o.Message = paths, strings.Join(paragraphs, "\n\n")
		c, err := d.Commit(a.ctx, o)
		a.warnSkipped(c.Skipped)
		if err != nil {
			return err
		}
		if a.json {
			return a.emit(struct {
				moveJSON
				Files   wire.Tally    `json:"files"`
				Skipped []skippedJSON `json:"skipped"`
			}{moveOf(c.Move), wire.Tally(c.Tally), wire.List(c.Skipped, skippedOf)})
		}
		a.confirm("[%s %s] %s", a.out.paint(green, cmp.Or(c.Label, "no label")), a.id(c.To), c.Message)
		a.confirmTally(c.Tally)
		a.hintRepeated(c.Move)
		return nil
	}
	return cmd
}
