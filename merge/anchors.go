package merge

import (
	"iter"
	"slices"
	"sort"
)

// anchors finds the runs of width lines that occur exactly once in each of a
// and b, and returns the starts of as many as are in the same order in both.
func anchors(a, b []int32, width int) []pair {
	const absent, repeated = -1, -2
	type place struct{ a, b int32 }
	places := make(map[uint64]place)
	for i, key := range runKeys(a, width) {
		if _, seen := places[key]; seen {
			i = repeated
		}
		places[key] = place{int32(i), absent}
	}
	for j, key := range runKeys(b, width) {
		if p, ok := places[key]; ok {
			if p.b != absent {
				j = repeated
			}
			places[key] = place{p.a, int32(j)}
		}
	}
	var unique []pair
	for i, key := range runKeys(a, width) {
		// Keys can collide, so the paired lines themselves are compared.
		if p := places[key]; p.a >= 0 && p.b >= 0 && a[i] == b[p.b] {
			unique = append(unique, pair{i, int(p.b)})
		}
	}
	return longestRising(unique)
}

// runKeys yields the start and a rolling hash of every run of width ids.
func runKeys(ids []int32, width int) iter.Seq2[int, uint64] {
	const base = 0x9e3779b97f4a7c15
	return func(yield func(int, uint64) bool) {
		key, oldest := uint64(0), uint64(1)
		for i, id := range ids {
			key = key*base + uint64(id)
			if i < width {
				oldest *= base
			} else {
				key -= oldest * uint64(ids[i-width])
			}
			if i >= width-1 && !yield(i-width+1, key) {
				return
			}
		}
	}
}

// longestRising returns a longest subsequence of pairs in which b rises.
func longestRising(pairs []pair) []pair {
	if len(pairs) == 0 {
		return nil
	}
	var ends []int // ends[n] is the lowest end of a chain of n+1 pairs
	previous := make([]int, len(pairs))
	for i, p := range pairs {
		n := sort.Search(len(ends), func(n int) bool { return pairs[ends[n]].b > p.b })
		previous[i] = -1
		if n > 0 {
			previous[i] = ends[n-1]
		}
		if n == len(ends) {
			ends = append(ends, i)
		}
		ends[n] = i
	}
	chain := make([]pair, 0, len(ends))
	for i := ends[len(ends)-1]; i >= 0; i = previous[i] {
		chain = append(chain, pairs[i])
	}
	slices.Reverse(chain)
	return chain
}
