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
	writeUnified(w, a, b, fileLabel(quote(nameA)), fileLabel(quote(nameB)), DefaultContext)
	_ = w.Flush() // a bytes.Buffer takes everything
	return out.Bytes()
}

func writeUnified(w *bufio.Writer, textA, textB []byte, labelA, labelB string, context int) {
	a, b := merge.Lines(textA), merge.Lines(textB)
	hunks := merge.Diff(a, b)
	if len(hunks) > 0 {
		fmt.Fprintf(w, "--- %s\n+++ %s\n", labelA, labelB)
	}
	context = min(max(context, 0), len(a))
	var heading []byte
	for searched := 0; len(hunks) > 0; {
		n := 1
		for n < len(hunks) && hunks[n].A-(hunks[n-1].A+hunks[n-1].ALen) <= 2*context {
			n++
		}
		first, last := hunks[0], hunks[n-1]
		before, after := min(context, first.A), min(context, len(a)-last.A-last.ALen)
		at, end := first.A-before, last.A+last.ALen+after
		if line := lastHeading(a[searched:at]); line != nil {
			heading = append([]byte{' '}, line...)
		}
		searched = at

		fmt.Fprintf(w, "@@ -%s +%s @@%s\n", lineRange(at, end), lineRange(first.B-before, last.B+last.BLen+after), heading)
		for _, h := range hunks[:n] {
			writeLines(w, ' ', a[at:h.A])
			at = h.A + h.ALen
			writeLines(w, '-', a[h.A:at])
			writeLines(w, '+', b[h.B:h.B+h.BLen])
		}
		writeLines(w, ' ', a[at:end])
		hunks = hunks[n:]
	}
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
