package merge

import (
	"bytes"
	"slices"
)

// TextResult is the outcome of a line merge.
type TextResult struct {
	// Bytes is the merged file, with markers around each conflict.
	Bytes []byte
	// Conflicts counts the marked regions. Those settled by Prefer don't count.
	Conflicts int
	// Neighbours reports that the sides rewrote adjacent lines and both
	// rewrites were kept, where git would have stopped with a conflict.
	Neighbours bool
}

// Text merges the changes that ours and theirs made to base, line by line.
func Text(base, ours, theirs []byte, o Options) TextResult {
	m := textMerge{Options: o, base: indexLines(base), ours: indexLines(ours), theirs: indexLines(theirs)}
	edits := append(editsOf(Ours, m.base, m.ours), editsOf(Theirs, m.base, m.theirs)...)
	slices.SortFunc(edits, compareEdits)

	m.Bytes = make([]byte, 0, max(len(ours), len(theirs), len(ours)+len(theirs)-len(base)))
	done := 0
	for len(edits) > 0 {
		var r region
		r, edits = nextRegion(edits)
		m.writeBase(done, r.start)
		m.merge(r)
		done = r.end
	}
	m.writeBase(done, m.base.len())
	return m.TextResult
}

type textMerge struct {
	Options
	TextResult
	base, ours, theirs *lineIndex
}

func (m *textMerge) merge(r region) {
	if len(r.edits) == 1 {
		m.write(r.edits[0].lines)
		return
	}
	ours, theirs := r.version(Ours, m.ours), r.version(Theirs, m.theirs)
	if slices.EqualFunc(ours.lines, theirs.lines, bytes.Equal) {
		m.write(ours.lines)
		return
	}
	if ok, neighbours := r.separable(m.base, m.Options); ok {
		m.Neighbours = m.Neighbours || neighbours
		for _, e := range r.edits {
			m.write(e.lines)
		}
		return
	}
	if m.Union {
		m.writeUnion(ours.lines, theirs.lines)
		return
	}
	switch m.Prefer {
	case Ours:
		m.write(ours.lines)
	case Theirs:
		m.write(theirs.lines)
	default:
		m.Conflicts++
		eol := lineEnd(lineBefore(m.ours, ours.B), lineBefore(m.theirs, theirs.B), lineBefore(m.base, 0))
		m.Bytes = m.markers().appendConflict(m.Bytes, m.base.lines(r.start, r.end), ours.lines, theirs.lines, eol)
	}
}

// writeUnion writes once what both sides start and end with.
func (m *textMerge) writeUnion(ours, theirs [][]byte) {
	hunks := Diff(ours, theirs)
	first, last := hunks[0], hunks[len(hunks)-1]
	m.write(ours[:last.A+last.ALen])
	m.write(theirs[first.B:])
}

// write appends lines. A revert can put them after a restored last line that
// has no newline; that line then gets one, so that the two stay apart.
func (m *textMerge) write(lines [][]byte) {
	if len(lines) > 0 {
		m.Bytes = appendLines(endLine(m.Bytes, lineEnd(lines[0])), lines)
	}
}

// writeBase is write for a stretch of the base, which may be most of a large file.
func (m *textMerge) writeBase(from, to int) {
	if from < to {
		m.Bytes = append(endLine(m.Bytes, lineEnd(m.base.at(from))), m.base.text(from, to)...)
	}
}
