package merge

import (
	"iter"
	"math/bits"
	"sort"
)

// anchors finds the runs of width lines that occur exactly once in each of a
// and b, and returns the starts of as many as are in the same order in both.
func anchors(a, b []int32, width int) []pair {
	places := newPlaces(a, width)
	for j, key := range runKeys(b, width) {
		if p := places.find(key); p.a != absent {
			p.b = noteOccurrence(p.b, j)
		}
	}
	unique := make([]pair, 0, min(len(a), len(b)))
	for i, key := range runKeys(a, width) {
		// Keys can collide, so the paired lines themselves are compared.
		if p := places.find(key); p.a >= 0 && p.b >= 0 && a[i] == b[p.b] {
			unique = append(unique, pair{i, int(p.b)})
		}
	}
	return longestRising(unique)
}

// A position is an index, or one of these.
const absent, repeated = -1, -2

func noteOccurrence(position int32, at int) int32 {
	if position == absent {
		return int32(at)
	}
	return repeated
}

// place is where the run that has a key is in each sequence.
type place struct {
	key  uint64
	a, b int32
}

// places is a hash table of them. It is made at its full size, where a map would leave as much again in garbage.
type places []place

func newPlaces(a []int32, width int) places {
	table := make(places, len(a)+len(a)/4+1)
	for i := range table {
		table[i] = place{a: absent, b: absent}
	}
	for i, key := range runKeys(a, width) {
		p := table.find(key)
		p.key = key
		p.a = noteOccurrence(p.a, i)
	}
	return table
}

// find returns the place of a key, or else the free one where it belongs.
func (table places) find(key uint64) *place {
	start, _ := bits.Mul64(key*spread, uint64(len(table)))
	at := int(start)
	for table[at].a != absent && table[at].key != key {
		at = (at + 1) % len(table)
	}
	return &table[at]
}

// spread is an odd number that scatters the bits of what it multiplies.
const spread = 0x9e3779b97f4a7c15

// runKeys yields the start and a rolling hash of every run of width ids.
func runKeys(ids []int32, width int) iter.Seq2[int, uint64] {
	return func(yield func(int, uint64) bool) {
		key, oldest := uint64(0), uint64(1)
		for i, id := range ids {
			key = key*spread + uint64(id)
			if i < width {
				oldest *= spread
			} else {
				key -= oldest * uint64(ids[i-width])
			}
			if i >= width-1 && !yield(i-width+1, key) {
				return
			}
		}
	}
}

// longestRising returns a longest subsequence of pairs in which b rises. It overwrites them.
func longestRising(pairs []pair) []pair {
	if len(pairs) == 0 {
		return nil
	}
	ends := make([]int32, 0, len(pairs)) // ends[n] is the lowest end of a chain of n+1 pairs
	previous := make([]int32, len(pairs))
	for i, p := range pairs {
		n := sort.Search(len(ends), func(n int) bool { return pairs[ends[n]].b > p.b })
		previous[i] = -1
		if n > 0 {
			previous[i] = ends[n-1]
		}
		if n == len(ends) {
			ends = append(ends, 0)
		}
		ends[n] = int32(i)
	}
	// The chain is gathered in place: first its indexes, from its end, and then its pairs.
	for n := len(ends) - 1; n > 0; n-- {
		ends[n-1] = previous[ends[n]]
	}
	for n, i := range ends {
		pairs[n] = pairs[i]
	}
	return pairs[:len(ends)]
}
