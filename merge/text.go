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
	if len(m.unionConflicts) > 0 {
		m.insertTheirsForUnion()
	}
	return m.TextResult
}

type textMerge struct {
	Options
	TextResult
	base, ours, theirs *lineIndex
	unionConflicts     []unionConflict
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
		m.writeOursForUnion(ours, theirs)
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

// write appends lines.
func (m *textMerge) write(lines [][]byte) {
	if len(lines) > 0 {
		m.Bytes = appendLines(m.endedBefore(lines[0]), lines)
	}
}

// writeBase is write for a stretch of the base, which may be most of a large file.
func (m *textMerge) writeBase(from, to int) {
	if from < to {
		m.Bytes = append(m.endedBefore(m.base.at(from)), m.base.text(from, to)...)
	}
}

// endedBefore returns the text so far, ready for another line. A revert or a union can put one after
// a last line that has no newline. That line then gets the file's line ending, so that the two stay apart.
func (m *textMerge) endedBefore(next []byte) []byte {
	return endLine(m.Bytes, lineEnd(next, lineBefore(m.ours, 0)))
}
