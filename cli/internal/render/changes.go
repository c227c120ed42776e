package render

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/lazy"
	"github.com/snap/snap/internal/patch"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

// ChangeKind is how a kind of change is named, in a short list and in a long one.
type ChangeKind struct {
	Letter, Word string
	Color        term.Style
}

// KindOf names and colours a change.
func KindOf(c objects.Change) ChangeKind { return kindOf(c.Status()) }

func kindOf(status string) ChangeKind {
	switch status {
	case "renamed":
		return ChangeKind{Letter: "R", Word: status, Color: term.Cyan}
	case "added":
		return ChangeKind{Letter: "A", Word: status, Color: term.Green}
	case "deleted":
		return ChangeKind{Letter: "D", Word: status, Color: term.Red}
	case "type-changed":
		return ChangeKind{Letter: "T", Word: "typechange", Color: term.Magenta}
	default:
		return ChangeKind{Letter: "M", Word: status, Color: term.Yellow}
	}
}

// ChangedPath is the path of a change, with a slash if it is a directory.
func ChangedPath(c objects.Change) string {
	if cmp.Or(c.To.Type, c.From.Type) == objects.Dir {
		return c.Path + "/"
	}
	return c.Path
}

// ChangedNames spells the path of a change, after the old one and a separator if it is a rename.
func ChangedNames(c objects.Change, spell func(string) string, separator string) string {
	if c.OldPath != "" {
		return spell(c.OldPath) + separator + spell(c.Path)
	}
	return spell(ChangedPath(c))
}

// OtherChanges words what differs apart from files.
func OtherChanges(d repo.Diff) (lines []string) {
	for _, c := range d.Keys {
		lines = append(lines, "key "+KindOf(c).Word+": "+term.QuotePath(c.Path))
	}
	if d.Links {
		lines = append(lines, "hard links changed")
	}
	return lines
}

// DiffJSON is a diff as --json prints it.
type DiffJSON struct {
	Changes      []wire.Change `json:"changes"`
	Keys         []wire.Change `json:"keys"`
	LinksChanged bool          `json:"links_changed"`
}

// DiffOf lists the changes of d, without their contents.
func DiffOf(d repo.Diff) *DiffJSON {
	return &DiffJSON{
		Changes:      wire.List(d.Changes, wire.ChangeOf),
		Keys:         wire.List(d.Keys, wire.ChangeOf),
		LinksChanged: d.Links,
	}
}

// PrintHunk shows part of a patch, from its @@ line on.
func PrintHunk(o *term.Output, h patch.Hunk) {
	painter := patchPainter(o, false)
	fmt.Fprint(painter, strings.TrimSuffix(h.Header, "\n"), "\n", h.Body)
	painter.Flush()
}

var markedWords = lazy.Regexp(`\[-.*?-\]|\{\+.*?\+\}`)

func paintWords(o *term.Output, line string) {
	at := 0
	for _, mark := range markedWords().FindAllStringIndex(line, -1) {
		style := term.Green
		if line[mark[0]] == '[' {
			style = term.Red
		}
		o.Printf("%s%s", line[at:mark[0]], o.Paint(style, line[mark[0]:mark[1]]))
		at = mark[1]
	}
	o.Printf("%s", line[at:])
}

// patchPainter colours a patch line by line, or else its marked words.
func patchPainter(o *term.Output, byWord bool) *term.LineWriter {
	var section, style term.Style // section is bold in a header, cyan in a hunk, plain in binary data
	continued := false
	return &term.LineWriter{Emit: func(line string) {
		switch {
		case continued:
		case strings.HasPrefix(line, "diff --git "):
			section, style = term.Bold, term.Bold
		case strings.HasPrefix(line, "GIT binary patch"), strings.HasPrefix(line, "Binary files "):
			section, style = term.Plain, term.Plain
		case strings.HasPrefix(line, "@@ "):
			section, style = term.Cyan, term.Cyan
		case strings.HasPrefix(line, "# "):
			style = term.Faint
		case section != term.Cyan:
			style = section
		case byWord:
			paintWords(o, line)
			return
		case line[0] == '+':
			style = term.Green
		case line[0] == '-':
			style = term.Red
		default:
			style = term.Plain
		}
		text, ended := strings.CutSuffix(line, "\n")
		o.Printf("%s%s", o.Paint(style, text), line[len(text):])
		continued = !ended
	}}
}
