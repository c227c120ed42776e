package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

func statusCommand(a *app) *cobra.Command {
	var o repo.StatusOptions
	var short, porcelain, ignored bool
	cmd := &cobra.Command{
		Use:   "status [PATH...]",
		Short: "Show what has changed since the last commit",
		Long:  "There is no staging area: all that is listed goes into the next `snap commit`.",
		Example: `snap status
snap status -s src   # one line a change, under src only`,
		RunE: func(_ *cobra.Command, args []string) error {
			d, paths, err := a.dirAndPaths(args)
			if err != nil {
				return err
			}
			o.Paths = paths
			st, err := d.Status(a.ctx, o)
			if err != nil {
				return err
			}
			a.warnSkipped(st.Skipped)
			if !ignored {
				st.Ignored = nil
			}
			switch {
			case a.json:
				return a.emit(statusOf(st))
			case porcelain:
				a.out.palette = nil
				a.printShortStatus(st, quotePath)
			case short:
				a.printShortStatus(st, a.shownPath)
			default:
				a.printStatus(st)
			}
			return nil
		},
	}
	cmd.Flags().BoolVarP(&short, "short", "s", false, "print one line a change, as git does")
	cmd.Flags().BoolVar(&porcelain, "porcelain", false, "as --short, with paths from the root and no colour")
	cmd.Flags().BoolVar(&ignored, "ignored", false, "list ignored paths too")
	addNoIgnore(cmd, &o.NoIgnore)
	return cmd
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
	*diffJSON
	Merging   bool                `json:"merging"`
	Reverting bool                `json:"reverting"`
	Conflicts []wire.ConflictName `json:"conflicts"`
	Skipped   []skippedJSON       `json:"skipped"`
	Ignored   []wire.Text         `json:"ignored,omitempty"`
	Upstream  *upstreamJSON       `json:"upstream"`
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
	return &upstreamJSON{headOf(u.Label), u.Ahead, u.Behind}
}

func statusOf(st repo.Status) statusJSON {
	return statusJSON{
		labelOf(st.Label), st.CA, wire.VersionOf(st.Base), wire.VersionOf(st.Head), st.Empty() && !st.Merging, diffOf(st.Diff),
		st.Merging, st.Reverting, wire.List(st.Conflicts, wire.ConflictNameOf), wire.List(st.Skipped, skippedOf), wire.List(st.Ignored, wire.TextOf),
		upstreamOf(st.Upstream),
	}
}

// settledChanges leaves out the changes that are listed as conflicts.
func settledChanges(st repo.Status) []objects.Change {
	conflicted := map[string]bool{}
	for _, c := range st.Conflicts {
		conflicted[c.Path] = conflicted[c.Path] || !c.Key
	}
	return slices.DeleteFunc(slices.Clone(st.Changes), func(c objects.Change) bool { return conflicted[c.Path] })
}

func (a *app) printShortStatus(st repo.Status, spell func(string) string) {
	o := a.out
	for _, c := range st.Conflicts {
		o.printf("%s %s\n", o.paint(red, "UU"), conflictName(c, spell))
	}
	for _, c := range settledChanges(st) {
		kind := kindOf(c)
		o.printf("%s  %s\n", o.paint(kind.color, kind.letter), changedNames(c, spell, " -> "))
	}
	for _, line := range otherChanges(st.Diff) {
		o.printf("%s\n", o.paint(faint, "# "+line))
	}
	for _, path := range st.Ignored {
		o.printf("%s %s\n", o.paint(faint, "!!"), spell(path))
	}
}

func (a *app) printStatus(st repo.Status) {
	o := a.out
	switch {
	case st.Label == "":
		o.printf("On no label, at %s\n", a.titled(st.Base))
	case st.Base.IsZero():
		o.printf("On label %s, with no commits yet\n", o.paint(green, st.Label))
	default:
		o.printf("On label %s, at %s\n", o.paint(green, st.Label), a.titled(st.Base))
	}
	if st.Head.IsZero() && !st.Base.IsZero() {
		o.printf("The label has been deleted.\n")
	} else if st.Head != st.Base {
		o.printf("The label has moved to %s\n", a.titled(st.Head))
	}
	if st.Upstream != nil {
		a.printUpstream(*st.Upstream)
	}
	if span := st.Running; span != nil {
		o.printf("%s of run %s is under way.\n", span.Name, o.paint(cyan, span.Run))
	}
	verb := "merge"
	if st.Reverting {
		verb = "revert"
	}
	if st.Merging {
		o.printf("A %s is in progress.\n", verb)
	}
	section := func(title string, lines []painted) {
		if len(lines) > 0 {
			o.printf("\n%s:\n", title)
		}
		for _, line := range lines {
			o.printf("\t%s\n", line)
		}
	}
	section("Conflicts", wire.List(st.Conflicts, func(c repo.Conflict) painted {
		return o.paint(red, pad(string(c.Kind)+":", 16)+conflictName(c, a.shownPath))
	}))
	section("Changes to be committed", append(wire.List(settledChanges(st), func(c objects.Change) painted {
		return o.paint(kindOf(c).color, pad(kindOf(c).word+":", 12)+changedNames(c, a.shownPath, " -> "))
	}), wire.List(otherChanges(st.Diff), func(line string) painted { return o.paint(yellow, line) })...))
	section("Ignored", wire.List(st.Ignored, func(path string) painted { return o.paint(faint, a.shownPath(path)) }))
	if st.Empty() && !st.Merging {
		o.printf("Nothing to commit\n")
	}
	switch {
	case st.Head.IsZero() && !st.Base.IsZero():
		a.hint("`snap label %s` brings it back", st.Label)
	case st.Head != st.Base:
		a.hint("`snap pull` brings in what is new")
	case len(st.Conflicts) > 0:
		a.hint("settle the conflicts and `snap commit`, or go back with `snap %s --abort`", verb)
	case st.Merging:
		a.hint("`snap commit` ends the %s", verb)
	case st.Upstream != nil && st.Upstream.Behind > 0:
		a.hint("`snap pull %s` brings in what is new", st.Upstream.Remote)
	case st.Upstream != nil && st.Upstream.Ahead > 0:
		a.hint("`snap push %s` shares what is new", st.Upstream.Remote)
	}
}

func (a *app) printUpstream(u repo.Upstream) {
	switch o, name := a.out, a.out.paint(red, u.Name); {
	case u.Ahead > 0 && u.Behind > 0:
		o.printf("Diverged from %s: %s ahead, %d behind\n", name, words.Count(u.Ahead, "commit"), u.Behind)
	case u.Ahead > 0:
		o.printf("Ahead of %s by %s\n", name, words.Count(u.Ahead, "commit"))
	case u.Behind > 0:
		o.printf("Behind %s by %s\n", name, words.Count(u.Behind, "commit"))
	default:
		o.printf("Up to date with %s\n", name)
	}
}
