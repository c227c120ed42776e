package patch

import (
	"bufio"
	"bytes"
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/snap/snap/merge"
)

// Unified returns a plain unified diff of two texts, or nothing if they are equal.
func Unified(a, b []byte, nameA, nameB string) []byte {
	var out bytes.Buffer
	w := bufio.NewWriter(&out)
	compare(a, b, ExactSpace).write(w, fileLabel(quote(nameA)), fileLabel(quote(nameB)), Options{Context: DefaultContext})
	_ = w.Flush() // a bytes.Buffer takes everything
	return out.Bytes()
}

// Space is how white space is compared.
type Space int

// The ways.
const (
	ExactSpace     Space = iota
	AnyAmountSpace       // As git's -b.
	NoSpace              // As git's -w.
)

func (s Space) normalise(lines [][]byte) [][]byte {
	if s == ExactSpace {
		return lines
	}
	normal := make([][]byte, len(lines))
	for i, line := range lines {
		words := bytes.FieldsFunc(line, isSpace)
		if s == NoSpace {
			normal[i] = append(bytes.Join(words, nil), '\n')
			continue
		}
		if len(words) > 0 && isSpace(rune(line[0])) {
			normal[i] = []byte{' '}
		}
		normal[i] = append(append(normal[i], bytes.Join(words, []byte{' '})...), '\n')
	}
	return normal
}

func isSpace(r rune) bool { return r == ' ' || r == '\t' || r == '\r' || r == '\n' }

// comparison is two texts, and the edits between them.
type comparison struct {
	a, b  [][]byte
	edits []merge.Hunk
}

func compare(a, b []byte, space Space) comparison {
	c := comparison{a: merge.Lines(a), b: merge.Lines(b)}
	c.edits = merge.Diff(space.normalise(c.a), space.normalise(c.b))
	return c
}

// group is some edits that are shown together, with the unchanged lines before and after them.
type group struct {
	first, count  int // Of the comparison's edits.
	before, after int
}

// groups joins the edits that are at most gap lines apart. Their context never reaches another edit.
func (c comparison) groups(context, gap int) (all []group) {
	end := func(i int) int { return c.edits[i].A + c.edits[i].ALen }
	for first := 0; first < len(c.edits); {
		next := first + 1
		for next < len(c.edits) && c.edits[next].A-end(next-1) <= gap {
			next++
		}
		floor, ceiling := 0, len(c.a)
		if first > 0 {
			floor = end(first - 1)
		}
		if next < len(c.edits) {
			ceiling = c.edits[next].A
		}
		all = append(all, group{first: first, count: next - first, before: min(context, c.edits[first].A-floor), after: min(context, ceiling-end(next-1))})
		first = next
	}
	return all
}

func (c comparison) write(w *bufio.Writer, labelA, labelB string, o Options) {
	if len(c.edits) > 0 {
		fmt.Fprintf(w, "--- %s\n+++ %s\n", labelA, labelB)
	}
	context := min(max(o.Context, 0), len(c.a))
	var heading []byte
	searched := 0
	for _, g := range c.groups(context, 2*context) {
		start := c.edits[g.first].A - g.before
		if line := lastHeading(c.a[searched:start]); line != nil {
			heading = append([]byte{' '}, line...)
		}
		searched = start
		fmt.Fprintf(w, "%s%s\n", c.ranges(g), heading)
		c.writeBody(w, g, o.Words)
	}
}

func (c comparison) ranges(g group) string {
	first, last := c.edits[g.first], c.edits[g.first+g.count-1]
	return fmt.Sprintf("@@ -%s +%s @@", lineRange(first.A-g.before, last.A+last.ALen+g.after), lineRange(first.B-g.before, last.B+last.BLen+g.after))
}

// writeBody takes the unchanged lines from the new side, where their white space may differ.
func (c comparison) writeBody(w *bufio.Writer, g group, byWord bool) {
	unchanged := func(lines [][]byte) { writeLines(w, ' ', lines) }
	if byWord {
		unchanged = func(lines [][]byte) { writeWords(w, lines, lines) }
	}
	at := c.edits[g.first].B - g.before
	for _, e := range c.edits[g.first : g.first+g.count] {
		unchanged(c.b[at:e.B])
		at = e.B + e.BLen
		if byWord {
			writeWords(w, c.a[e.A:e.A+e.ALen], c.b[e.B:at])
			continue
		}
		writeLines(w, '-', c.a[e.A:e.A+e.ALen])
		writeLines(w, '+', c.b[e.B:at])
	}
	unchanged(c.b[at : at+g.after])
}

// lineRange spells lines [from, to). An empty range names the line before it.
func lineRange(from, to int) string {
	switch to - from {
	case 0:
		return fmt.Sprintf("%d,0", from)
	case 1:
		return strconv.Itoa(to)
	}
	return fmt.Sprintf("%d,%d", from+1, to-from)
}

// lastHeading returns the last line that git takes for the start of a function,
// one that begins like an identifier, cut to 80 bytes between characters.
func lastHeading(lines [][]byte) []byte {
	for i := len(lines) - 1; i >= 0; i-- {
		line := lines[i]
		if c := line[0]; c == '_' || c == '$' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' {
			end := min(len(line), 80)
			for end < len(line) && !utf8.RuneStart(line[end]) && end > 1 {
				end--
			}
			return bytes.TrimRight(line[:end], " \t\r\n")
		}
	}
	return nil
}

// writeLines leaves errors to w, which keeps the first for Flush.
func writeLines(w *bufio.Writer, prefix byte, lines [][]byte) {
	for _, line := range lines {
		_ = w.WriteByte(prefix)
		_, _ = w.Write(line)
		if line[len(line)-1] != '\n' {
			fmt.Fprint(w, "\n\\ No newline at end of file\n")
		}
	}
}
