package merge

import "bytes"

// slider moves one run of changed lines through lines that repeat it. The run
// is v.lines[start:end], and it faces other.lines[facing:facingEnd].
type slider struct {
	v, other          *version
	start, end        int
	facing, facingEnd int
}

// slide gives every run of changed lines one canonical place, so that the same
// edit made on two sides of a merge yields the same hunk. The rule is git's:
// join the runs that can be joined, then sit as low as possible, unless some
// place faces a change in the other version.
func (v *version) slide(other *version) {
	s := slider{v: v, other: other}
	for s.start <= v.lines.len() {
		s.end, s.facingEnd = v.runEnd(s.start), other.runEnd(s.facing)
		if s.end > s.start {
			s.normalise()
		}
		s.start, s.facing = s.end+1, s.facingEnd+1
	}
}

// normalise moves the run to its canonical place.
func (s *slider) normalise() {
	var faced bool
	for size := 0; size != s.end-s.start; {
		size = s.end - s.start
		for s.canRise() {
			s.rise()
		}
		faced = s.facesChange()
		for s.canSink() {
			s.sink()
			faced = faced || s.facesChange()
		}
	}
	for faced && !s.facesChange() {
		s.rise()
	}
}

func (s *slider) facesChange() bool { return s.facingEnd > s.facing }

func (s *slider) canRise() bool {
	return s.start > 0 && bytes.Equal(s.v.lines.at(s.start-1), s.v.lines.at(s.end-1))
}

func (s *slider) canSink() bool {
	return s.end < s.v.lines.len() && bytes.Equal(s.v.lines.at(s.start), s.v.lines.at(s.end))
}

func (s *slider) rise() {
	s.v.changed[s.start-1], s.v.changed[s.end-1] = true, false
	s.start, s.end = s.v.runStart(s.start-1), s.end-1
	s.facing, s.facingEnd = s.other.runStart(s.facing-1), s.facing-1
}

func (s *slider) sink() {
	s.v.changed[s.start], s.v.changed[s.end] = false, true
	s.start, s.end = s.start+1, s.v.runEnd(s.end)
	s.facing, s.facingEnd = s.facingEnd+1, s.other.runEnd(s.facingEnd+1)
}
