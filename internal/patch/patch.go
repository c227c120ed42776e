package patch

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

// DefaultContext is the usual number of unchanged lines around a change.
const DefaultContext = 3

// Options tunes Write.
type Options struct {
	// Context is the number of unchanged lines around each change. With none,
	// `git apply` needs --unidiff-zero.
	Context int
	// Binary writes binary files whole, instead of saying only that they differ.
	Binary bool
	// Space says which differences in white space are none. A file that has no other is left out.
	Space Space
	// Words marks the changed words in each line, as [-old-]{+new+}. No program can apply the result.
	Words bool
}

// Write writes one change. What git cannot express, which is directories and
// permissions other than execute, goes in "# " lines that `git apply` skips.
func Write(w io.Writer, c objects.Change, open merge.Opener, o Options) error {
	p := printer{Writer: bufio.NewWriter(w), open: open, Options: o}
	p.comment(c)
	for _, part := range split(c) {
		if err := p.change(part); err != nil {
			return err
		}
	}
	return p.Flush()
}

// split returns the changes that git sees: none for a directory, and a deletion
// and an addition where the type changes.
func split(c objects.Change) []objects.Change {
	if c.From.Type == objects.Dir {
		c.From = objects.Entry{}
	}
	if c.To.Type == objects.Dir {
		c.To = objects.Entry{}
	}
	switch {
	case c.OldPath == "" && c.From.Blob() == c.To.Blob() && objects.GitMode(c.From) == objects.GitMode(c.To):
		return nil
	case c.From.Exists() && c.To.Exists() && c.From.Type != c.To.Type:
		return []objects.Change{{Path: cmp.Or(c.OldPath, c.Path), From: c.From}, {Path: c.Path, To: c.To}}
	}
	return []objects.Change{c}
}

// printer leaves write errors to its bufio.Writer, which keeps the first for Flush.
type printer struct {
	*bufio.Writer
	open merge.Opener
	Options
}

func (p printer) printf(format string, args ...any) { fmt.Fprintf(p, format, args...) }

func (p printer) comment(c objects.Change) {
	from, to := c.From, c.To
	name := quote(c.Path)
	switch {
	case from.Type == objects.Dir && to.Type == objects.Dir:
		p.printf("# directory mode %04o -> %04o: %s\n", from.Mode, to.Mode, name)
	case from.Type == objects.Dir:
		p.printf("# deleted empty directory: %s\n", name)
	case to.Type == objects.Dir:
		p.printf("# new empty directory, mode %04o: %s\n", to.Mode, name)
	case to.Type != objects.File:
	case from.Type != objects.File:
		if !gitKeeps(to.Mode) {
			p.printf("# file mode %04o: %s\n", to.Mode, name)
		}
	case from.Mode != to.Mode && (!gitKeeps(from.Mode) || !gitKeeps(to.Mode)):
		p.printf("# file mode %04o -> %04o: %s\n", from.Mode, to.Mode, name)
	}
}

func gitKeeps(m objects.Mode) bool { return m == 0o644 || m == 0o755 }

func (p printer) change(c objects.Change) error {
	if c.From.Blob() == c.To.Blob() {
		return p.header(c)
	}
	from, to, isText, err := load(c, p.open)
	if err != nil {
		return err
	}
	text := compare(from.text, to.text, p.Space)
	if isText && len(text.edits) == 0 && onlyContentDiffers(c) {
		return nil
	}
	if err := p.header(c); err != nil {
		return err
	}
	switch {
	case isText:
		const short = 7
		p.index(c, from.textID()[:short], to.textID()[:short])
		text.write(p.Writer, fileLabel(from.label()), fileLabel(to.label()), p.Options)
	case p.Binary:
		return p.binary(c, from, to)
	default:
		p.printf("Binary files %s and %s differ\n", from.label(), to.label())
	}
	return nil
}

func onlyContentDiffers(c objects.Change) bool {
	return c.OldPath == "" && objects.GitMode(c.From) == objects.GitMode(c.To)
}

func (p printer) header(c objects.Change) error {
	p.printf("diff --git %s %s\n", quote("a/"+cmp.Or(c.OldPath, c.Path)), quote("b/"+c.Path))
	switch from, to := objects.GitMode(c.From), objects.GitMode(c.To); {
	case from == "":
		p.printf("new file mode %s\n", to)
	case to == "":
		p.printf("deleted file mode %s\n", from)
	case from != to:
		p.printf("old mode %s\nnew mode %s\n", from, to)
	}
	if c.OldPath == "" {
		return nil
	}
	score, err := merge.Similarity(c, p.open)
	p.printf("similarity index %d%%\nrename from %s\nrename to %s\n", score, quote(c.OldPath), quote(c.Path))
	return err
}

func (p printer) index(c objects.Change, from, to string) {
	p.printf("index %s..%s", from, to)
	if mode := objects.GitMode(c.To); mode == objects.GitMode(c.From) {
		p.printf(" %s", mode)
	}
	p.printf("\n")
}

// fileLabel ends a name that has a space with a tab, which tells patch programs
// that the rest is not a date.
func fileLabel(name string) string {
	if strings.Contains(name, " ") {
		return name + "\t"
	}
	return name
}

// quote spells a name as git does: as it is, or as a C string if it holds a
// quote, a backslash, a control character or a byte outside ASCII.
func quote(name string) string {
	const special, letters = "\a\b\t\n\v\f\r\"\\", `abtnvfr"\`
	var b strings.Builder
	for _, c := range []byte(name) {
		if i := strings.IndexByte(special, c); i >= 0 {
			b.WriteString(`\` + letters[i:i+1])
		} else if c < ' ' || c > '~' {
			fmt.Fprintf(&b, `\%03o`, c)
		} else {
			b.WriteByte(c)
		}
	}
	if b.Len() == len(name) {
		return name
	}
	return `"` + b.String() + `"`
}
