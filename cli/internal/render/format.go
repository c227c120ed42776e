package render

import (
	"cmp"
	"encoding/hex"
	"errors"
	"strconv"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/lazy"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

// SetFormat takes git's --format: oneline, medium, or text with placeholders, perhaps after "format:" or "tformat:".
func (v *CommitView) SetFormat(text string) error {
	kind, rest, _ := strings.Cut(text, ":")
	v.isFormatOpen = kind == "format"
	switch {
	case text == "oneline":
		v.format = "%H %s"
	case text == "medium":
		v.format = ""
	case kind == "format" || kind == "tformat":
		v.format = rest + "%Creset" // An empty format is still one.
	case strings.Contains(text, "%"):
		v.format = text
	case text == "":
		v.format = "%Creset"
	default:
		return errors.New("it takes oneline, medium, or text with placeholders such as %h, %an and %s")
	}
	return nil
}

var placeholder = lazy.Regexp(`%(x[0-9a-fA-F]{2}|C(red|green|blue|reset|\([^)]*\))|[<>]\(\d{1,4}(,trunc)?\)|\((run|span)\)|[ac][neNEldDrtiIs]|[HhTtPpsbBdDn%])`)

// printFormatted leaves a placeholder that it does not know as it is, as git does.
func (v *CommitView) printFormatted(o *term.Output, c repo.Commit) {
	style := term.Plain
	column := "" // The placeholder that sets the width of the next.
	at := 0
	for _, found := range placeholder().FindAllStringIndex(v.format, -1) {
		o.Printf("%s", o.Paint(style, v.format[at:found[0]]))
		at = found[1]
		switch name := v.format[found[0]+1 : at]; name[0] {
		case 'C':
			style = styleCalled(name[1:])
		case '<', '>':
			column = name
		case 'd':
			o.Printf("%s", v.decoration(o, c.ID))
		case 'D':
			o.Printf("%s", term.Painted(strings.TrimSuffix(strings.TrimPrefix(string(v.decoration(o, c.ID)), " ("), ")")))
		default:
			o.Printf("%s", o.Paint(style, fitColumn(v.field(c, name), column)))
			column = ""
		}
	}
	o.Printf("%s", o.Paint(style, v.format[at:]))
}

func styleCalled(name string) term.Style {
	styles := map[string]term.Style{
		"red": term.Red, "green": term.Green, "yellow": term.Yellow, "blue": term.Blue, "magenta": term.Magenta, "cyan": term.Cyan, "bold": term.Bold, "dim": term.Faint,
	}
	style := term.Plain
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return !unicode.IsLetter(r) }) {
		style = cmp.Or(styles[word], style)
	}
	return style
}

// fitColumn pads text as a placeholder such as <(20,trunc) says.
func fitColumn(text, column string) string {
	if column == "" {
		return text
	}
	digits, _, isCut := strings.Cut(strings.Trim(column, "<>()"), ",")
	width, _ := strconv.Atoi(digits) // The pattern lets nothing else through.
	if isCut {
		text = ansi.Truncate(text, width, "..")
	}
	padded := term.Pad(text, width)
	if column[0] == '>' {
		return padded[len(text):] + text
	}
	return padded
}

func (v *CommitView) field(c repo.Commit, name string) string {
	subject, body := splitMessage(c.Message)
	span := cmp.Or(c.Span, &repo.Span{})
	switch name[0] {
	case 'a':
		return v.personField(c.Author, name[1])
	case 'c':
		return v.personField(c.Committer, name[1])
	case 'x':
		char, _ := hex.DecodeString(name[1:]) // Likewise.
		return string(char)
	}
	return map[string]string{
		"H": c.ID.String(), "h": c.ID.Short(), "T": c.Snapshot.String(), "t": c.Snapshot.Short(),
		"P": strings.Join(wire.List(c.Parents, objects.ID.String), " "), "p": strings.Join(wire.List(c.Parents, objects.ID.Short), " "),
		"s": subject, "b": body, "B": strings.TrimSuffix(c.Message, "\n") + "\n", "n": "\n", "%": "%", "(run)": span.Run, "(span)": span.ID,
	}[name]
}

// splitMessage takes the first paragraph, on one line, as the subject.
func splitMessage(message string) (subject, body string) {
	parts := blankLines().Split(strings.TrimLeft(message, "\r\n"), 2)
	var lines []string
	for line := range strings.Lines(parts[0]) {
		lines = append(lines, strings.TrimRight(line, " \t\r\n"))
	}
	if len(parts) > 1 && parts[1] != "" {
		body = strings.TrimSuffix(parts[1], "\n") + "\n"
	}
	return strings.Join(lines, " "), body
}

var blankLines = lazy.Regexp(`\n([ \t\r]*\n)+`)

func (v *CommitView) personField(s repo.Signature, letter byte) string {
	dates := v.Dates
	switch letter {
	case 'n', 'N':
		return s.Name
	case 'e', 'E':
		return s.Email
	case 'l':
		local, _, _ := strings.Cut(s.Email, "@")
		return local
	case 'd':
	default:
		dates.style = map[byte]string{'D': "rfc", 'r': "relative", 't': "unix", 'i': "iso", 'I': "iso-strict", 's': "short"}[letter]
	}
	return dates.spell(s.When)
}
