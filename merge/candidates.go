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
	numbers := make(map[string]int32, x.to-x.from)
	number := func(v *version) []int32 {
		ids := make([]int32, 0, v.to-v.from)
		for _, line := range v.lines[v.from:v.to] {
			id, ok := numbers[string(line)]
			if !ok {
				id = int32(len(numbers))
				numbers[string(line)] = id
			}
			ids = append(ids, id)
		}
		return ids
	}
	idsX, idsY := number(x), number(y)

	inX, inY := make([]int32, len(numbers)), make([]int32, len(numbers))
	for _, common := range [][][]byte{x.lines[:x.from], x.lines[x.to:]} {
		for _, line := range common {
			if id, ok := numbers[string(line)]; ok {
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
	common := int32(min(1<<((bits.Len(uint(len(v.lines)))+1)/2), 1024))
	s := sequence{changed: v.changed}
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
