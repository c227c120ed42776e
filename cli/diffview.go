package cli

import (
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/patch"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

// diffView is how diff, show and log were asked to present changes.
type diffView struct {
	patch, stat, nameOnly, nameStatus bool
	patch.Options
}

func (v *diffView) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVarP(&v.patch, "patch", "p", false, "show the patch")
	flags.BoolVar(&v.stat, "stat", false, "count the lines changed in each file")
	flags.BoolVar(&v.nameOnly, "name-only", false, "list the changed paths")
	flags.BoolVar(&v.nameStatus, "name-status", false, "list the changed paths, each after A, M, D, R or T")
	flags.BoolVar(&v.Binary, "binary", false, "write binary changes whole")
	flags.IntVarP(&v.Context, "unified", "U", patch.DefaultContext, "show `N` lines around each change")
	cmd.MarkFlagsMutuallyExclusive("name-only", "name-status")
}

func (v *diffView) wanted() bool { return v.patch || v.stat || v.nameOnly || v.nameStatus }

// settle fills in what the flags left open. Where a patch is the default, one sent
// to a pipe or a file carries binary changes too, so that `git apply` accepts it.
func (v *diffView) settle(a *app, cmd *cobra.Command, patchByDefault bool) error {
	if v.Context < 0 {
		return usage("-U cannot be negative")
	}
	v.patch = v.patch || v.Binary || cmd.Flags().Changed("unified") || patchByDefault && !v.wanted()
	if patchByDefault && !cmd.Flags().Changed("binary") {
		v.Binary = !a.out.terminal && !a.json
	}
	return nil
}

func (v *diffView) print(a *app, d repo.Diff) error {
	o := a.out
	if v.nameOnly || v.nameStatus {
		for _, c := range d.Changes {
			if kind := kindOf(c); v.nameStatus {
				o.printf("%s\t%s\n", o.paint(kind.color, kind.letter), changedNames(c, quotePath, "\t"))
			} else {
				o.printf("%s\n", quotePath(changedPath(c)))
			}
		}
		return nil
	}
	if v.stat {
		if err := a.printStat(d); err != nil || !v.patch {
			return err
		}
		if !d.Empty() {
			o.printf("\n")
		}
	}
	w := io.Writer(o)
	if o.terminal || o.palette != nil {
		painter := patchPainter(o)
		defer painter.flush()
		w = painter
	}
	for i, line := range otherChanges(d) {
		o.printf("%s\n", o.paint(faint, "# "+line))
		if i < len(d.Keys) {
			if err := printValueDiff(o, d.Keys[i], d.OpenKey); err != nil {
				return err
			}
		}
	}
	for _, c := range d.Changes {
		if err := patch.Write(a.untilStopped(w), c, d.Open, v.Options); err != nil {
			return err
		}
	}
	return nil
}

// printValueDiff shows the hunks of a key's value as comments, which `git apply` skips.
func printValueDiff(o *output, c objects.Change, open merge.Opener) error {
	var sides [2][]byte
	for i, e := range [...]objects.Entry{c.From, c.To} {
		if e.Exists() {
			text, isText, err := open.ReadText(c.Path, e, i == 0)
			sides[i] = text
			if err != nil || !isText {
				return err
			}
		}
	}
	_, hunks, _ := strings.Cut(string(patch.Unified(sides[0], sides[1], "a", "b")), "+++ b\n")
	for line := range strings.Lines(hunks) {
		if line[0] != '\\' {
			o.printf("%s\n", o.paint(faint, "# "+strings.TrimSuffix(line, "\n")))
		}
	}
	return nil
}

func (v *diffView) json(a *app, d repo.Diff) (*diffJSON, error) {
	result := diffOf(d)
	for i, c := range d.Changes {
		if v.stat {
			stat, err := patch.Count(c, d.Open)
			if err != nil {
				return nil, err
			}
			result.Changes[i].Lines = new(wire.Lines(stat))
		}
		if v.patch {
			var text strings.Builder
			if err := patch.Write(a.untilStopped(&text), c, d.Open, v.Options); err != nil {
				return nil, err
			}
			result.Changes[i].Patch = wire.Text(text.String())
		}
	}
	return result, nil
}
