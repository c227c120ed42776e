package merge

import (
	"bytes"
	"unicode"
)

// MaxTextSize is the size in bytes above which a file counts as binary.
// Comparing lines holds every version in memory, and this bounds it.
const MaxTextSize = 64 << 20

// sniffSize is how far git looks for a NUL byte.
const sniffSize = 8000

// IsText reports whether data is compared by line: it is no larger than
// MaxTextSize, and has no NUL in its first 8000 bytes.
func IsText(data []byte) bool {
	return len(data) <= MaxTextSize && bytes.IndexByte(data[:min(len(data), sniffSize)], 0) < 0
}

// Lines splits data after each newline. The lines keep their ends and share
// data's memory; only the last may lack a newline.
func Lines(data []byte) [][]byte {
	lines := make([][]byte, 0, bytes.Count(data, []byte{'\n'})+1)
	for line := range bytes.Lines(data) {
		lines = append(lines, line)
	}
	return lines
}

// HasWords reports whether a line is more than space and punctuation. A line that is not often matches another by chance.
func HasWords(line []byte) bool {
	return bytes.ContainsFunc(line, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) })
}

// lineSource is a text as lines, each with its end.
type lineSource interface {
	len() int
	at(i int) []byte
}

// lineList is lines that are held one by one.
type lineList [][]byte

func (l lineList) len() int        { return len(l) }
func (l lineList) at(i int) []byte { return l[i] }

// lineIndex is a whole text, and where its lines start. It takes a sixth of the room of a [lineList].
type lineIndex struct {
	data   []byte
	starts []uint32 // and then the end of the last
}

func indexLines(data []byte) *lineIndex {
	starts := make([]uint32, 1, bytes.Count(data, []byte{'\n'})+2)
	var end uint32
	for line := range bytes.Lines(data) {
		end += uint32(len(line))
		starts = append(starts, end)
	}
	return &lineIndex{data: data, starts: starts}
}

func (x *lineIndex) len() int        { return len(x.starts) - 1 }
func (x *lineIndex) at(i int) []byte { return x.text(i, i+1) }

// text returns some lines in one piece.
func (x *lineIndex) text(from, to int) []byte {
	return x.data[x.starts[from]:x.starts[to]:x.starts[to]]
}

// lines returns them one by one.
func (x *lineIndex) lines(from, to int) [][]byte { return Lines(x.text(from, to)) }
