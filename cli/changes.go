package cli

import (
	"cmp"
	"strings"

	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

// changeKind is how a kind of change is named: in a short list, in a long one, and in JSON.
type changeKind struct {
	letter, word, json string
	color              style
}

func kindOf(c objects.Change) changeKind {
	switch {
	case c.OldPath != "":
		return changeKind{"R", "renamed", "renamed", cyan}
	case !c.From.Exists():
		return changeKind{"A", "added", "added", green}
	case !c.To.Exists():
		return changeKind{"D", "deleted", "deleted", red}
	case c.From.Type != c.To.Type:
		return changeKind{"T", "typechange", "type-changed", magenta}
	}
	return changeKind{"M", "modified", "modified", yellow}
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
	Changes      []changeJSON `json:"changes"`
	Keys         []changeJSON `json:"keys"`
	LinksChanged bool         `json:"links_changed"`
}

type changeJSON struct {
	Path    wire.Text  `json:"path"`
	OldPath wire.Text  `json:"old_path,omitempty"`
	Status  string     `json:"status"`
	From    *entryJSON `json:"from"`
	To      *entryJSON `json:"to"`
	Lines   *linesJSON `json:"lines,omitempty"`
	Patch   wire.Text  `json:"patch,omitempty"`
}

type linesJSON struct {
	Added   int  `json:"added"`
	Deleted int  `json:"deleted"`
	Binary  bool `json:"binary"`
}

func diffOf(d repo.Diff) *diffJSON {
	changeOf := func(c objects.Change) changeJSON {
		return changeJSON{Path: wire.Text(c.Path), OldPath: wire.Text(c.OldPath), Status: kindOf(c).json, From: entryOf(c.From), To: entryOf(c.To)}
	}
	return &diffJSON{wire.List(d.Changes, changeOf), wire.List(d.Keys, changeOf), d.Links}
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
