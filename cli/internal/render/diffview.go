package render

import (
	"context"
	"io"
	"strings"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/patch"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

// DiffView is how diff, show and log were asked to present changes.
type DiffView struct {
	Patch, Stat, NumStat, NameOnly, NameStatus bool
	patch.Options
}

// Wanted reports whether changes are to be shown in any form.
func (v *DiffView) Wanted() bool { return v.Patch || v.Stat || v.NumStat || v.NameOnly || v.NameStatus }

// Visible leaves out the files that differ only in white space that is to be disregarded.
func (v *DiffView) Visible(d repo.Diff) (repo.Diff, error) {
	var visible []repo.Change
	for _, c := range d.Changes {
		isHidden, err := v.Space.Hides(c, d.Open)
		if err != nil {
			return repo.Diff{}, err
		}
		if !isHidden {
			visible = append(visible, c)
		}
	}
	d.Changes = visible
	return d, nil
}

// Print shows d as names, as a histogram, or as a patch.
func (v *DiffView) Print(ctx context.Context, o *term.Output, d repo.Diff) error {
	if v.NameOnly || v.NameStatus {
		for _, c := range d.Changes {
			if v.NameStatus {
				kind := KindOf(c)
				o.Printf("%s\t%s\n", o.Paint(kind.Color, kind.Letter), ChangedNames(c, term.QuotePath, "\t"))
			} else {
				o.Printf("%s\n", term.QuotePath(ChangedPath(c)))
			}
		}
		return nil
	}
	if v.NumStat {
		if err := printNumStat(ctx, o, d, v.Space); err != nil {
			return err
		}
	}
	if v.Stat {
		if err := printStat(ctx, o, d, v.Space); err != nil {
			return err
		}
	}
	if v.Stat || v.NumStat {
		if !v.Patch {
			return nil
		}
		if !d.Empty() {
			o.Printf("\n")
		}
	}
	w := io.Writer(o)
	if o.Terminal || o.HasColor() {
		painter := patchPainter(o, v.Words)
		defer painter.Flush()
		w = painter
	}
	for i, line := range OtherChanges(d) {
		o.Printf("%s\n", o.Paint(term.Faint, "# "+line))
		if i < len(d.Keys) {
			if err := printValueDiff(o, d.Keys[i], d.OpenKey); err != nil {
				return err
			}
		}
	}
	for _, c := range d.Changes {
		if err := patch.Write(o.UntilStopped(ctx, w), c, d.Open, v.Options); err != nil {
			return err
		}
	}
	return nil
}

// printValueDiff shows the hunks of a key's value as comments, which `git apply` skips.
func printValueDiff(o *term.Output, c objects.Change, open merge.Opener) error {
	var sides [2][]byte
	for i, e := range [...]objects.Entry{c.From, c.To} {
		if e.Exists() {
			text, isText, err := open.ReadText(c.Path, e, i == 0)
			if err != nil || !isText {
				return err
			}
			sides[i] = text
		}
	}
	_, hunks, _ := strings.Cut(string(patch.Unified(sides[0], sides[1], "a", "b")), "+++ b\n")
	for line := range strings.Lines(hunks) {
		if line[0] != '\\' {
			o.Printf("%s\n", o.Paint(term.Faint, "# "+strings.TrimSuffix(line, "\n")))
		}
	}
	return nil
}

// JSON describes d, with the counts and patches that are wanted. It stops early if o has failed.
func (v *DiffView) JSON(ctx context.Context, o *term.Output, d repo.Diff) (*DiffJSON, error) {
	result := DiffOf(d)
	for i, c := range d.Changes {
		if v.Stat || v.NumStat {
			stat, err := v.Space.Count(c, d.Open)
			if err != nil {
				return nil, err
			}
			result.Changes[i].Lines = new(wire.Lines(stat))
		}
		if v.Patch {
			var text strings.Builder
			if err := patch.Write(o.UntilStopped(ctx, &text), c, d.Open, v.Options); err != nil {
				return nil, err
			}
			result.Changes[i].Patch = wire.Text(text.String())
		}
	}
	return result, nil
}
