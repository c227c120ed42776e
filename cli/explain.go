package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/repo"
)

type explainCommand struct {
	*app
	limit int
}

func (c *explainCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain PATH [REV]",
		Short: "List the commits, actions and runs that wrote a path",
		Long: `The newest comes first, and renames are followed. PATH may be a folder, or a file
that has been deleted. Only the history of REV counts, or else that of HEAD.`,
		Example: `snap explain go.mod
snap explain src -3        # the last three to write in a folder
snap explain notes.txt v1`,
		Args: takes(1, 2), ValidArgsFunction: c.complete.pathThenRevision,
		RunE: c.run,
	}
	addCount(cmd, &c.limit, "commits")
	return cmd
}

func (c *explainCommand) run(_ *cobra.Command, args []string) error {
	s, path, err := c.paths.storeAndPath(args[0])
	if err != nil {
		return err
	}
	writes, err := s.Explain(c.ctx, arg(args, 1), path, atLeastOne(c.limit))
	if err != nil {
		return err
	}
	writes = firstN(writes, c.limit)
	if c.ui.json {
		return c.ui.emit(struct {
			Path   wire.Text    `json:"path"`
			Writes []wire.Write `json:"writes"`
		}{wire.Text(path), wire.List(writes, wire.WriteOf)})
	}
	c.ui.page()
	for i, w := range writes {
		if i > 0 {
			c.out.Printf("\n")
		}
		c.printWrite(w)
	}
	if len(writes) > 0 && len(args) == 1 {
		c.hintNext(writes[0])
	}
	return nil
}

func (c *explainCommand) printWrite(w repo.Write) {
	const shown = 10
	o := c.out
	o.Printf("%s %s %s\n", c.ui.id(w.Revision()), o.Paint(term.Faint, c.env.localTime(w.Committer.When)), words.Subject(w.Message))
	if w.Span == nil {
		o.Printf("  by %s, in no run\n", w.Author.Name)
	} else {
		o.Printf("  run %s: %s\n", o.Paint(term.Cyan, w.Span.Run), c.ui.action(*w.Span))
	}
	if w.Actor != "" {
		o.Printf("  sent by %s\n", w.Actor)
	}
	for _, pathChange := range firstN(w.Changes, shown) {
		if pathChange.OldPath == "" {
			o.Printf("  %s %s\n", pathChange.Status, c.paths.shown(pathChange.Path))
		} else {
			o.Printf("  %s %s -> %s\n", pathChange.Status, c.paths.shown(pathChange.OldPath), c.paths.shown(pathChange.Path))
		}
	}
	if more := len(w.Changes) - shown; more > 0 {
		o.Printf("  and %d more\n", more)
	}
}

func (c *explainCommand) hintNext(last repo.Write) {
	id := last.ID.Short()
	if pathChanges := last.Changes; len(pathChanges) == 1 && pathChanges[0].Status != "added" && len(last.Parents) == 1 {
		c.ui.hintBelow("`snap cat %s` prints it as it was before", term.ShellWord(id+"~1:"+cmp.Or(pathChanges[0].OldPath, pathChanges[0].Path)))
	}
	if last.Span != nil {
		run := term.ShellWord(last.Span.Run)
		c.ui.hintBelow("`snap show --run %s` shows all that run did, and `snap revert --run %s` undoes it", run, run)
	} else if len(last.Parents) == 1 {
		c.ui.hintBelow("`snap revert %s` undoes the last of these", id)
	}
}
