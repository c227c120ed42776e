package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/repo"
)

type commitCommand struct {
	*app
	opts       repo.CommitOptions
	paragraphs []string
}

func (c *commitCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "commit [PATH...]",
		Short: "Record the files as they are now",
		Long: `Every new, changed and deleted file is recorded unless it is ignored, or only
those under the paths given. With no message, one is made up from the changes.
If the label has moved in the meantime, it exits 3 and the work is kept.`,
		Example: `snap commit -m "Fix the parser"
snap commit -m "Subject" -m "Body." docs   # only what is under docs
snap commit --amend                        # add to the last commit`,
		RunE: c.run,
	}
	cmd.Flags().StringArrayVarP(&c.paragraphs, "message", "m", nil, "use `TEXT` as the message; each -m is a paragraph")
	cmd.Flags().BoolVar(&c.opts.AllowEmpty, "allow-empty", false, "commit even if nothing has changed")
	cmd.Flags().BoolVar(&c.opts.AllowMarkers, "allow-markers", false, "end a merge though conflict markers remain")
	c.ui.addYes(cmd, "make a first commit of a home folder without asking")
	addNoIgnore(cmd, &c.opts.NoIgnore)
	addRequestID(cmd, &c.opts.RequestID)
	addGitFlag(cmd, "all", "a")
	cmd.Flags().BoolVar(&c.opts.Amend, "amend", false, "replace the last commit, which stays in the reflog")
	addGitFlag(cmd, "no-edit", "")
	return cmd
}

func (c *commitCommand) run(_ *cobra.Command, args []string) error {
	d, spec, err := c.paths.dirAndSpec(args)
	if err != nil {
		return err
	}
	c.opts.Paths, err = c.paths.spellOutChanged(spec, repo.StatusOptions{NoIgnore: c.opts.NoIgnore})
	if err != nil {
		return err
	}
	c.opts.Message = strings.Join(c.paragraphs, "\n\n")
	committed, err := d.Commit(c.ctx, c.opts)
	c.report.warnSkipped(committed.Skipped)
	if err != nil {
		return err
	}
	if c.ui.json {
		return c.ui.emit(struct {
			moveJSON
			Files      wire.Tally    `json:"files"`
			Skipped    []skippedJSON `json:"skipped"`
			WasPrivate []wire.Text   `json:"was_private"`
		}{
			moveJSON:   moveOf(committed.Move),
			Files:      wire.Tally(committed.Tally),
			Skipped:    wire.List(committed.Skipped, skippedOf),
			WasPrivate: wire.List(committed.WasPrivate, wire.TextOf),
		})
	}
	c.ui.confirm("[%s %s] %s", c.out.Paint(term.Green, cmp.Or(committed.Label, "no label")), c.ui.id(committed.To), committed.Message)
	c.report.tally(committed.Tally)
	c.warnWasPrivate(committed.WasPrivate)
	c.report.hintRepeated(committed.Move)
	if c.opts.Amend {
		c.ui.hint("to go back: `snap reset --soft %s`", committed.From.Short())
	}
	return nil
}

// warnWasPrivate names the first few private files that a commit began to track.
func (c *commitCommand) warnWasPrivate(paths []string) {
	const most = 20
	for _, path := range paths[:min(len(paths), most)] {
		c.ui.warn(c.paths.shown(path) + " was private, and is now tracked")
	}
	if len(paths) > most {
		c.ui.warn(fmt.Sprintf("and so are %d more; `snap show --stat` lists the commit's files", len(paths)-most))
	}
}

// endMerge commits the merge or revert in progress, as --continue asks.
func endMerge(a *app, message string) error {
	commit := commitCommand{app: a, opts: repo.CommitOptions{EndsMerge: true}, paragraphs: []string{message}}
	return commit.run(nil, nil)
}
