package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/render"
	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

type statusCommand struct {
	*app
	opts                      repo.StatusOptions
	short, porcelain, ignored bool
}

func (c *statusCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [PATH...]",
		Short: "Show what has changed since the last commit",
		Long:  "There is no staging area: all that is listed goes into the next `snap commit`.",
		Example: `snap status
snap status -s src   # one line a change, under src only`,
		RunE: c.run,
	}
	cmd.Flags().BoolVarP(&c.short, "short", "s", false, "print one line a change, as git does")
	cmd.Flags().BoolVar(&c.porcelain, "porcelain", false, "as --short, with paths from the root and no colour")
	cmd.Flags().BoolVar(&c.ignored, "ignored", false, "list ignored paths too")
	addNoIgnore(cmd, &c.opts.NoIgnore)
	return cmd
}

func (c *statusCommand) run(_ *cobra.Command, args []string) error {
	d, spec, err := c.paths.dirAndSpec(args)
	if err != nil {
		return err
	}
	c.opts.Paths = spec.Roots()
	st, err := d.Status(c.ctx, c.opts)
	if err != nil {
		return err
	}
	c.report.warnSkipped(st.Skipped)
	st.Diff = st.Only(spec.Matcher())
	st.Ignored = slices.DeleteFunc(st.Ignored, func(path string) bool { return !c.ignored || !spec.IsPlain() && !spec.Match(path) })
	switch {
	case c.ui.json:
		return c.ui.emit(statusOf(st))
	case c.porcelain:
		c.out.SetColor(false)
		printShortStatus(c.app, st, term.QuotePath)
	case c.short:
		printShortStatus(c.app, st, c.paths.shown)
	default:
		c.print(st)
	}
	return nil
}

func addNoIgnore(cmd *cobra.Command, noIgnore *bool) {
	cmd.Flags().BoolVar(noIgnore, "no-ignore", false, "disregard .gitignore and .snapignore")
}

type statusJSON struct {
	Label *wire.Text    `json:"label"`
	CA    objects.ID    `json:"ca_id"` // of the files as they are
	Base  *wire.Version `json:"base"`
	Head  *wire.Version `json:"head"`
	Clean bool          `json:"clean"`
	*render.DiffJSON
	Merging    bool                `json:"merging"`
	Reverting  bool                `json:"reverting"`
	Unfinished string              `json:"unfinished,omitempty"`
	Conflicts  []wire.ConflictName `json:"conflicts"`
	Skipped    []skippedJSON       `json:"skipped"`
	Ignored    []wire.Text         `json:"ignored,omitempty"`
	Upstream   *upstreamJSON       `json:"upstream"`
}

type upstreamJSON struct {
	wire.Head
	Ahead  int `json:"ahead"`
	Behind int `json:"behind"`
}

func upstreamOf(u *repo.Upstream) *upstreamJSON {
	if u == nil {
		return nil
	}
	return &upstreamJSON{Head: headOf(u.Label), Ahead: u.Ahead, Behind: u.Behind}
}

func statusOf(st repo.Status) statusJSON {
	return statusJSON{
		Label:      labelOf(st.Label),
		CA:         st.CA,
		Base:       wire.VersionOf(st.Base),
		Head:       wire.VersionOf(st.Head),
		Clean:      st.Empty() && !st.Merging,
		DiffJSON:   render.DiffOf(st.Diff),
		Merging:    st.Merging,
		Reverting:  st.Reverting,
		Unfinished: st.Unfinished,
		Conflicts:  wire.List(st.Conflicts, wire.ConflictNameOf),
		Skipped:    wire.List(st.Skipped, skippedOf),
		Ignored:    wire.List(st.Ignored, wire.TextOf),
		Upstream:   upstreamOf(st.Upstream),
	}
}

// unconflictedChanges leaves out the changes that are listed as conflicts.
func unconflictedChanges(st repo.Status) []objects.Change {
	conflicted := map[string]bool{}
	for _, c := range st.Conflicts {
		conflicted[c.Path] = conflicted[c.Path] || !c.Key
	}
	return slices.DeleteFunc(slices.Clone(st.Changes), func(c objects.Change) bool { return conflicted[c.Path] })
}

func printShortStatus(a *app, st repo.Status, spell func(string) string) {
	o := a.out
	for _, c := range st.Conflicts {
		o.Printf("%s %s\n", o.Paint(term.Red, "UU"), conflictName(c, spell))
	}
	for _, c := range unconflictedChanges(st) {
		kind := render.KindOf(c)
		o.Printf("%s  %s\n", o.Paint(kind.Color, kind.Letter), render.ChangedNames(c, spell, " -> "))
	}
	for _, line := range render.OtherChanges(st.Diff) {
		o.Printf("%s\n", o.Paint(term.Faint, "# "+line))
	}
	for _, path := range st.Ignored {
		o.Printf("%s %s\n", o.Paint(term.Faint, "!!"), spell(path))
	}
}

func (c *statusCommand) print(st repo.Status) {
	o := c.out
	switch {
	case st.Label == "":
		o.Printf("On no label, at %s\n", c.report.idAndSubject(st.Base))
	case st.Base.IsZero():
		o.Printf("On label %s, with no commits yet\n", o.Paint(term.Green, st.Label))
	default:
		o.Printf("On label %s, at %s\n", o.Paint(term.Green, st.Label), c.report.idAndSubject(st.Base))
	}
	if st.Head.IsZero() && !st.Base.IsZero() {
		o.Printf("The label has been deleted.\n")
	} else if st.Head != st.Base {
		o.Printf("The label has moved to %s\n", c.report.idAndSubject(st.Head))
	}
	if st.Upstream != nil {
		c.printUpstream(*st.Upstream)
	}
	for _, span := range st.UnderWay {
		o.Printf("%s of run %s is under way.\n", span.Name, o.Paint(term.Cyan, span.Run))
	}
	if st.Bisecting {
		o.Printf("%s\n", c.env.rename("A bisection is under way, and `snap bisect reset` ends it."))
	}
	verb := st.Unfinished
	finish := "snap " + verb + " --continue"
	if verb == "merge" || verb == "revert" {
		finish = "snap commit"
	}
	if verb != "" {
		o.Printf("A %s is in progress.\n", verb)
	}

	section := func(title string, lines []term.Painted) {
		if len(lines) > 0 {
			o.Printf("\n%s:\n", title)
		}
		for _, line := range lines {
			o.Printf("\t%s\n", line)
		}
	}
	section("Conflicts", wire.List(st.Conflicts, func(conflict repo.Conflict) term.Painted {
		return o.Paint(term.Red, term.Pad(string(conflict.Kind)+":", 16)+conflictName(conflict, c.paths.shown))
	}))
	section("Changes to be committed", append(wire.List(unconflictedChanges(st), func(change objects.Change) term.Painted {
		return o.Paint(render.KindOf(change).Color, term.Pad(render.KindOf(change).Word+":", 12)+render.ChangedNames(change, c.paths.shown, " -> "))
	}), wire.List(render.OtherChanges(st.Diff), func(line string) term.Painted { return o.Paint(term.Yellow, line) })...))
	section("Ignored", wire.List(st.Ignored, func(path string) term.Painted { return o.Paint(term.Faint, c.paths.shown(path)) }))
	if st.Empty() && !st.Merging {
		o.Printf("Nothing to commit\n")
	}
	switch {
	case st.Head.IsZero() && !st.Base.IsZero():
		c.ui.hint("`snap label %s` brings it back", st.Label)
	case st.Head != st.Base:
		c.ui.hint("`snap pull` brings in what is new")
	case len(st.Conflicts) > 0:
		c.ui.hint("settle the conflicts and `%s`, or go back with `snap %s --abort`", finish, verb)
	case verb != "":
		c.ui.hint("`%s` ends the %s", finish, verb)
	case st.Upstream != nil && st.Upstream.Behind > 0:
		c.ui.hint("`snap pull %s` brings in what is new", st.Upstream.Remote)
	case st.Upstream != nil && st.Upstream.Ahead > 0:
		c.ui.hint("`snap push %s` shares what is new", st.Upstream.Remote)
	}
}

func (c *statusCommand) printUpstream(u repo.Upstream) {
	o := c.out
	name := o.Paint(term.Red, u.Name)
	switch {
	case u.Ahead > 0 && u.Behind > 0:
		o.Printf("Diverged from %s: %s ahead, %d behind\n", name, words.Count(u.Ahead, "commit"), u.Behind)
	case u.Ahead > 0:
		o.Printf("Ahead of %s by %s\n", name, words.Count(u.Ahead, "commit"))
	case u.Behind > 0:
		o.Printf("Behind %s by %s\n", name, words.Count(u.Behind, "commit"))
	default:
		o.Printf("Up to date with %s\n", name)
	}
}
