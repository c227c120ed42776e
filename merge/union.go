package merge

import "bytes"

// ConflictGap is the most lines that can lie between two conflicts for git to make one of them.
const ConflictGap = 3

// unionConflict is a stretch in which a union keeps the lines of both sides. Its hunk leads from ours to theirs.
type unionConflict struct {
	Hunk
	end int // The offset in the merged text at which our lines end.
}

// writeOursForUnion writes our version of a region, and notes where it differs from theirs.
func (m *textMerge) writeOursForUnion(ours, theirs edit) {
	done := 0
	for _, h := range Diff(ours.lines, theirs.lines) {
		m.write(ours.lines[done:h.endA()])
		done = h.endA()
		h.A += ours.B
		h.B += theirs.B
		m.addUnionConflict(unionConflict{Hunk: h, end: len(m.Bytes)})
	}
	m.write(ours.lines[done:])
}

// addUnionConflict joins a conflict to the one before where git would. The lines between them are then written twice.
func (m *textMerge) addUnionConflict(c unionConflict) {
	n := len(m.unionConflicts)
	if n == 0 || !m.areNear(m.unionConflicts[n-1], c) {
		m.unionConflicts = append(m.unionConflicts, c)
		return
	}
	last := &m.unionConflicts[n-1]
	last.ALen = c.endA() - last.A
	last.BLen = c.endB() - last.B
	last.end = c.end
}

// areNear reports whether only a few lines separate two conflicts, and both sides agree on those.
func (m *textMerge) areNear(first, second unionConflict) bool {
	if second.A-first.endA() > ConflictGap {
		return false
	}
	return bytes.Equal(m.ours.text(first.endA(), second.A), m.theirs.text(first.endB(), second.B))
}

// insertTheirsForUnion puts their lines after ours in each conflict.
func (m *textMerge) insertTheirsForUnion() {
	ours := m.Bytes
	m.Bytes = make([]byte, 0, len(ours))
	done := 0
	for _, c := range m.unionConflicts {
		m.Bytes = append(m.Bytes, ours[done:c.end]...)
		m.write(m.theirs.lines(c.B, c.endB()))
		done = c.end
	}
	m.Bytes = append(m.Bytes, ours[done:]...)
}
