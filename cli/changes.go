package cli

import (
	"cmp"
	"strings"

	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

// changeKind is how a kind of change is named, in a short list and in a long one.
type changeKind struct {
	letter, word string
	color        style
}

func kindOf(c objects.Change) changeKind {
	switch status := c.Status(); status {
	case "renamed":
		return changeKind{"R", status, cyan}
	case "added":
		return changeKind{"A", status, green}
	case "deleted":
		return changeKind{"D", status, red}
	case "type-changed":
		return changeKind{"T", "typechange", magenta}
	default:
		return changeKind{"M", status, yellow}
	}
}

// changedPath is the path of a change, with a slash if it is a directory.
func changedPath(c objects.Change) string {
	if cmp.Or(c.To.Type, c.From.Type) == objects.Dir {
		return c.Path + "/"
	}
	return c.Path
}

// changedNames spells the path of a change, after the old one and a separator if it is a rename.
func changedNames(c objects.Change, spell func(string) string, separator string) string {
	if c.OldPath != "" {
		return spell(c.OldPath) + separator + spell(c.Path)
	}
	return spell(changedPath(c))
}

// otherChanges words what differs apart from files.
func otherChanges(d repo.Diff) (lines []string) {
	for _, c := range d.Keys {
		lines = append(lines, "key "+kindOf(c).word+": "+quotePath(c.Path))
	}
	if d.Links {
		lines = append(lines, "hard links changed")
	}
	return lines
}

type diffJSON struct {
	Changes      []wire.Change `json:"changes"`
	Keys         []wire.Change `json:"keys"`
	LinksChanged bool          `json:"links_changed"`
}

func diffOf(d repo.Diff) *diffJSON {
	return &diffJSON{wire.List(d.Changes, wire.ChangeOf), wire.List(d.Keys, wire.ChangeOf), d.Links}
}

// patchPainter colours a patch line by line.
func patchPainter(o *output) *lineWriter {
	var section, look style // section is bold in a header, cyan in a hunk, plain in binary data
	continued := false
	return &lineWriter{emit: func(line string) {
		switch {
		case continued:
		case strings.HasPrefix(line, "diff --git "):
			section, look = bold, bold
		case strings.HasPrefix(line, "GIT binary patch"), strings.HasPrefix(line, "Binary files "):
			section, look = plain, plain
		case strings.HasPrefix(line, "@@ "):
			section, look = cyan, cyan
		case strings.HasPrefix(line, "# "):
			look = faint
		case section != cyan:
			look = section
		case line[0] == '+':
			look = green
		case line[0] == '-':
			look = red
		default:
			look = plain
		}
		text, ended := strings.CutSuffix(line, "\n")
		o.printf("%s%s", o.paint(look, text), line[len(text):])
		continued = !ended
	}}
}
