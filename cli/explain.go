package cli

import (
	"cmp"
	"errors"
	"slices"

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
that has been deleted. Only the history of REV counts, or else that of HEAD.
Without REV, the actions that changed it as a private file are listed too.`,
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
	s, path, err := c.paths.storeAndPath(args[0], arg(args, 1))
	if err != nil {
		return err
	}
	var private []repo.PrivateWrite
	if len(args) == 1 {
		private = c.privateWrites(path)
	}
	writes, err := s.Explain(c.ctx, arg(args, 1), path, atLeastOne(c.limit))
	isOnlyPrivate := errors.Is(err, repo.ErrNotFound) && len(private) > 0
	if err != nil && !isOnlyPrivate {
		return err
	}
	writes = firstN(writes, c.limit)
	private = firstN(private, c.limit)
	if c.ui.json {
		return c.ui.emit(struct {
			Path    wire.Text          `json:"path"`
			Writes  []writeJSON        `json:"writes"`
			Private []privateWriteJSON `json:"private"`
		}{Path: wire.Text(path), Writes: wire.List(writes, c.writeOf), Private: wire.List(private, privateWriteOf)})
	}

	c.ui.page()
	for i, w := range writes {
		if i > 0 {
			c.out.Printf("\n")
		}
		c.printWrite(w)
	}
	for i, w := range private {
		if i > 0 || len(writes) > 0 {
			c.out.Printf("\n")
		}
		c.printPrivateWrite(w)
	}
	switch {
	case len(writes) > 0 && len(args) == 1:
		c.hintNext(writes[0])
	case len(private) > 0:
		c.hintPrivate(private[0], path)
	}
	return nil
}

type writeJSON struct {
	wire.Write
	Prompt *promptJSON `json:"prompt,omitempty"`
}

func (c *explainCommand) writeOf(w repo.Write) writeJSON {
	return writeJSON{Write: wire.WriteOf(w), Prompt: promptOf(c.repo.promptOf(w.Span))}
}

func (c *explainCommand) printPrompt(p repo.Prompt) {
	if p.Number > 0 {
		c.out.Printf("  prompt %d: %s\n", p.Number, promptLine(p))
	}
}

func (c *explainCommand) printDoubt(d repo.Doubt) {
	o := c.out
	if len(d.OneOf) > 0 {
		o.Printf("  by one of these, which were open together:\n")
	} else if len(d.Possibly) > 0 {
		o.Printf("  in no run, but possibly by this, whose end never came:\n")
	}
	for _, s := range slices.Concat(d.OneOf, d.Possibly) {
		o.Printf("    run %s: %s %s\n", o.Paint(term.Cyan, s.Run), s.Title, o.Paint(term.Faint, "span "+shortSpan(s.Span)))
	}
}

func (c *explainCommand) privateWrites(path string) []repo.PrivateWrite {
	p := c.repo.privateIfAny()
	if p == nil {
		return nil
	}
	writes, err := p.Explain(c.ctx, path, atLeastOne(c.limit))
	if err != nil {
		c.repo.warnNoPrivate(err)
	}
	return writes
}

func (c *explainCommand) printPrivateWrite(w repo.PrivateWrite) {
	o := c.out
	o.Printf("%s %s %s\n", o.Paint(term.Magenta, "private"), o.Paint(term.Faint, c.env.localTime(w.At)), w.Name)
	c.printDoubt(w.Doubt)
	if w.Run == "" {
		o.Printf("  span %s, in no run\n", shortSpan(w.ID))
	} else {
		o.Printf("  span %s of run %s\n", shortSpan(w.ID), o.Paint(term.Cyan, w.Run))
	}
	c.printPrompt(w.Prompt)
	for _, line := range c.report.privateView(o).Changes(w.Changes) {
		o.Printf("  %s\n", line)
	}
}

func (c *explainCommand) hintPrivate(last repo.PrivateWrite, path string) {
	span := shortSpan(last.ID)
	if slices.ContainsFunc(last.Changes.Files, func(f repo.PrivateChange) bool { return f.Status != "added" && f.Unsaved == "" }) {
		c.ui.hintBelow("%s", c.report.wayToRead(span+"^", path))
	}
	c.ui.hintBelow("`snap revert --span %s` undoes the last of these", span)
}

func (c *explainCommand) printWrite(w repo.Write) {
	const shown = 10
	o := c.out
	o.Printf("%s %s %s\n", c.ui.id(w.Revision()), o.Paint(term.Faint, c.env.localTime(w.Committer.When)), words.Subject(w.Message))
	switch {
	case w.ByGit() && w.Unsure():
		o.Printf("  by git, perhaps with somebody's edits\n")
	case w.ByGit():
		o.Printf("  by git\n")
	case w.Doubt().Exists():
		c.printDoubt(w.Doubt())
	case w.Span == nil:
		o.Printf("  by %s, in no run\n", w.Author.Name)
	default:
		o.Printf("  run %s: %s\n", o.Paint(term.Cyan, w.Span.Run), c.ui.action(*w.Span))
	}
	c.printPrompt(c.repo.promptOf(w.Span))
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
	} else if len(last.Parents) == 1 && !last.ByGit() {
		c.ui.hintBelow("`snap revert %s` undoes the last of these", id)
	}
}
