package merge

import (
	"bytes"
	"cmp"
)

// edit is one side's hunk against the base, with the lines that it puts in.
type edit struct {
	Hunk
	side  Side
	lines [][]byte
}

func editsOf(side Side, base, text *lineIndex) []edit {
	var edits []edit
	for _, h := range diff(base, text) {
		edits = append(edits, edit{Hunk: h, side: side, lines: text.lines(h.B, h.endB())})
	}
	return edits
}

// compareEdits orders edits by their place in the base. At one place theirs
// goes first: in a revert, restored lines come before those added since.
func compareEdits(x, y edit) int {
	return cmp.Or(cmp.Compare(x.A, y.A), cmp.Compare(x.ALen, y.ALen), cmp.Compare(y.side, x.side))
}

// region is a run of base lines covered by edits that overlap or touch.
type region struct {
	start, end int
	edits      []edit
}

// nextRegion takes the first region off sorted edits.
func nextRegion(edits []edit) (r region, rest []edit) {
	r.start, r.end = edits[0].A, edits[0].endA()
	n := 1
	for ; n < len(edits) && edits[n].A <= r.end; n++ {
		r.end = max(r.end, edits[n].endA())
	}
	r.edits = edits[:n]
	return r, edits[n:]
}

// version returns the whole region as one edit by a side that changed it.
func (r region) version(side Side, text *lineIndex) edit {
	from, to := -1, 0
	for _, e := range r.edits {
		if e.side != side {
			continue
		}
		if from < 0 {
			from = e.B - (e.A - r.start)
		}
		to = e.endB() + (r.end - e.endA())
	}
	return edit{Hunk: Hunk{A: r.start, ALen: r.end - r.start, B: from, BLen: to - from}, side: side, lines: text.lines(from, to)}
}

// separable reports whether the region's edits only touch, in ways that o lets
// stand one after another, and whether that needs the neighbouring-lines rule.
func (r region) separable(base *lineIndex, o Options) (ok, neighbours bool) {
	if o.Strict {
		return false, false
	}
	for i, next := range r.edits[1:] {
		prev := r.edits[i]
		switch {
		case next.A < prev.endA():
			return false, false
		case prev.ALen == 0 || next.ALen == 0:
			if !o.Revert || prev.ALen == next.ALen && shareWords(prev.lines, next.lines) {
				return false, false
			}
			// What was put where lines were deleted may be meant in their place.
			neighbours = neighbours || prev.ALen == next.ALen
		case mayOverlap(base, prev, next):
			return false, false
		default:
			neighbours = true
		}
	}
	return true, neighbours
}

// mayOverlap reports whether one of two adjacent edits is a deletion that could
// as well be read as taking a line of the other. Both sides may then have
// removed the same one of two equal lines, and keeping both edits would lose two.
func mayOverlap(base *lineIndex, prev, next edit) bool {
	return prev.BLen == 0 && bytes.Equal(base.at(prev.A), base.at(next.A)) ||
		next.BLen == 0 && bytes.Equal(base.at(prev.endA()-1), base.at(next.endA()-1))
}

// shareWords reports whether two insertions have a line in common that is more
// than punctuation. Keeping both would then repeat it.
func shareWords(a, b [][]byte) bool {
	wordy := make(map[string]bool, len(a))
	for _, line := range a {
		wordy[string(line)] = HasWords(line)
	}
	for _, line := range b {
		if wordy[string(line)] {
			return true
		}
	}
	return false
}
