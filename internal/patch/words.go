package patch

import (
	"bufio"
	"bytes"

	"github.com/snap/snap/merge"
)

// wordList is a text, and where each of its runs of other than white space starts and ends.
type wordList struct {
	text         []byte
	words        [][]byte
	starts, ends []int
}

func splitWords(lines [][]byte) wordList {
	l := wordList{text: bytes.Join(lines, nil)}
	if len(l.text) > 0 && !bytes.HasSuffix(l.text, []byte("\n")) {
		l.text = append(l.text, '\n')
	}
	start := -1
	for i, c := range l.text {
		switch {
		case !isSpace(rune(c)) && start < 0:
			start = i
		case isSpace(rune(c)) && start >= 0:
			l.words = append(l.words, append(l.text[start:i:i], '\n'))
			l.starts = append(l.starts, start)
			l.ends = append(l.ends, i)
			start = -1
		}
	}
	return l
}

// extent is the bytes that count words cover, from the first. None stand at the end of the word before.
func (l wordList) extent(first, count int) (start, end int) {
	switch {
	case count > 0:
		return l.starts[first], l.ends[first+count-1]
	case first > 0:
		return l.ends[first-1], l.ends[first-1]
	}
	return 0, 0
}

// writeWords writes the new lines, with the words that came and went marked. It leaves errors to w.
func writeWords(w *bufio.Writer, oldLines, newLines [][]byte) {
	a, b := splitWords(oldLines), splitWords(newLines)
	if len(newLines) == 0 {
		writeMarked(w, "[-", a.text, "-]")
		return
	}
	at := 0
	for _, e := range merge.Diff(a.words, b.words) {
		oldStart, oldEnd := a.extent(e.A, e.ALen)
		start, end := b.extent(e.B, e.BLen)
		_, _ = w.Write(b.text[at:start])
		writeMarked(w, "[-", a.text[oldStart:oldEnd], "-]")
		writeMarked(w, "{+", b.text[start:end], "+}")
		at = end
	}
	_, _ = w.Write(b.text[at:])
}

// writeMarked marks each line by itself.
func writeMarked(w *bufio.Writer, opening string, text []byte, closing string) {
	for line := range bytes.Lines(text) {
		content, isEnded := bytes.CutSuffix(line, []byte("\n"))
		if len(content) > 0 {
			_, _ = w.WriteString(opening + string(content) + closing)
		}
		if isEnded {
			_ = w.WriteByte('\n')
		}
	}
}
