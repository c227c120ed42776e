package merge

import "bytes"

// Hunk says that lines a[A:A+ALen] were replaced by b[B:B+BLen].
type Hunk struct{ A, ALen, B, BLen int }

func (h Hunk) endA() int { return h.A + h.ALen }
func (h Hunk) endB() int { return h.B + h.BLen }

// Diff returns the hunks that turn a into b, in order, with at least one
// unchanged line between any two. A hunk that could sit in several places sits
// where git's merge puts it. Work is bounded: on pathological input the hunks
// are larger than they need be, but still right.
func Diff(a, b [][]byte) []Hunk { return diff(lineList(a), lineList(b)) }

// DiffText is [Diff] of the [Lines] of two texts, in much less memory.
func DiffText(a, b []byte) []Hunk { return diff(indexLines(a), indexLines(b)) }

// PlacesOf says where each of the count lines on the old side of hunks is on the new side, or -1.
func PlacesOf(count int, hunks []Hunk) []int {
	places := make([]int, count)
	shift := 0
	for i := range places {
		for len(hunks) > 0 && hunks[0].endA() <= i {
			shift += hunks[0].BLen - hunks[0].ALen
			hunks = hunks[1:]
		}
		places[i] = i + shift
		if len(hunks) > 0 && hunks[0].A <= i {
			places[i] = -1
		}
	}
	return places
}

func diff(a, b lineSource) []Hunk {
	shorter := min(a.len(), b.len())
	head, tail := 0, 0
	for head < shorter && bytes.Equal(a.at(head), b.at(head)) {
		head++
	}
	for head+tail < shorter && bytes.Equal(a.at(a.len()-1-tail), b.at(b.len()-1-tail)) {
		tail++
	}
	x, y := newVersion(a, head, tail), newVersion(b, head, tail)
	align(candidates(x, y))
	x.slide(y)
	y.slide(x)
	return hunks(x, y)
}

// version is one side of a diff.
type version struct {
	lines lineSource
	// changed marks the lines with no partner in the other version. It has one
	// more element than lines, always false, so that scans stop by themselves.
	changed []bool
	// from and to bound the lines between the common head and tail.
	from, to int
}

func newVersion(lines lineSource, head, tail int) *version {
	v := &version{lines: lines, changed: make([]bool, lines.len()+1), from: head, to: lines.len() - tail}
	for i := v.from; i < v.to; i++ {
		v.changed[i] = true
	}
	return v
}

// runEnd returns the first unchanged position at or after i.
func (v *version) runEnd(i int) int {
	for v.changed[i] {
		i++
	}
	return i
}

// runStart returns the start of the changed lines that end just before i.
func (v *version) runStart(i int) int {
	for i > 0 && v.changed[i-1] {
		i--
	}
	return i
}

func hunks(x, y *version) []Hunk {
	var out []Hunk
	for i, j := 0, 0; i <= x.lines.len(); {
		endI, endJ := x.runEnd(i), y.runEnd(j)
		if endI > i || endJ > j {
			out = append(out, Hunk{A: i, ALen: endI - i, B: j, BLen: endJ - j})
		}
		i, j = endI+1, endJ+1
	}
	return out
}
