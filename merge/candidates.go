package merge

import "math/bits"

// sequence is the lines of a version that are worth aligning. Equal lines have
// equal ids.
type sequence struct {
	ids     []int32
	at      []int32 // each id's line number
	changed []bool  // the version's marks, by line number
}

func (s sequence) len() int { return len(s.ids) }

func (s sequence) slice(from, to int) sequence {
	return sequence{ids: s.ids[from:to], at: s.at[from:to], changed: s.changed}
}

// candidates numbers the lines that may differ, and drops those that cannot or
// should not find a partner.
func candidates(x, y *version) (a, b sequence) {
	if x.from == x.to || y.from == y.to {
		return a, b
	}
	numbers := newNumbering(x.to - x.from + y.to - y.from)
	idsX := numbers.add(x)
	idsY := numbers.add(y)
	inX, inY := make([]int32, len(numbers.firsts)), make([]int32, len(numbers.firsts))
	for _, common := range [...][2]int{{0, x.from}, {x.to, x.lines.len()}} {
		for i := common[0]; i < common[1]; i++ {
			if id := *numbers.slot(x.lines.at(i)) - 1; id >= 0 {
				inX[id]++
				inY[id]++
			}
		}
	}
	for _, id := range idsX {
		inX[id]++
	}
	for _, id := range idsY {
		inY[id]++
	}
	return x.keep(idsX, inY), y.keep(idsY, inX)
}

// keep drops the lines that the other version lacks. As git does, it also drops
// a very common line, such as a blank, that is stranded among those: pairing it
// would cut one rewrite in two. inOther counts each id in the other version.
func (v *version) keep(ids, inOther []int32) sequence {
	common := int32(min(1<<((bits.Len(uint(v.lines.len()))+1)/2), 1024))
	s := sequence{ids: make([]int32, 0, len(ids)), at: make([]int32, 0, len(ids)), changed: v.changed}
	for i, id := range ids {
		if n := inOther[id]; n == 0 || n >= common && stranded(ids, i, inOther, common) {
			continue
		}
		s.ids = append(s.ids, id)
		s.at = append(s.at, int32(v.from+i))
	}
	return s
}

// stranded reports whether the common line ids[i] has new lines on both sides,
// and over three of them for each common line nearby.
func stranded(ids []int32, i int, inOther []int32, common int32) bool {
	const reach = 100
	fresh, commons := 0, 0
	for _, step := range [...]int{-1, 1} {
		before := fresh
		commons++
		for j := i + step; j >= max(0, i-reach) && j < min(len(ids), i+reach+1); j += step {
			if n := inOther[ids[j]]; n == 0 {
				fresh++
			} else if n >= common {
				commons++
			} else {
				break
			}
		}
		if fresh == before {
			return false
		}
	}
	return fresh > 3*commons
}
