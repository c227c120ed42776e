// Package bisect finds the step after which a test fails.
//
// [Points] lists the states that a directory went through: its commits, and the changes to private files between them.
// A [Search] narrows those down as verdicts come in.
package bisect

import (
	"cmp"
	"slices"
)

// Verdict is what a test says of a point.
type Verdict string

// The verdicts.
const (
	Good Verdict = "good"
	Bad  Verdict = "bad"
	Skip Verdict = "skip" // It cannot be tested.
)

// Search knows points by their indexes. Each comes after its parents. The first is good, and the last is bad.
type Search struct {
	points   []Point
	verdicts map[int]Verdict
}

// NewSearch starts with only the ends known.
func NewSearch(points []Point) *Search {
	return &Search{points: points, verdicts: map[int]Verdict{0: Good, len(points) - 1: Bad}}
}

// Mark takes a verdict.
func (s *Search) Mark(point int, v Verdict) { s.verdicts[point] = v }

// Suspects lists the points that may be the first bad one, oldest first. The last is known to be bad.
func (s *Search) Suspects() (suspects []int) {
	bad := len(s.points) - 1
	for i, v := range s.verdicts {
		if v == Bad {
			bad = min(bad, i)
		}
	}
	isBefore := s.ancestors(bad)
	var good []int
	for i, v := range s.verdicts {
		// Tests that ran side by side may disagree. A good one that comes after the bad one then says nothing of it.
		if v == Good && (i < bad || !s.ancestors(i)[bad]) {
			good = append(good, i)
		}
	}
	isCleared := s.ancestors(good...)
	for i := range bad + 1 {
		if isBefore[i] && !isCleared[i] {
			suspects = append(suspects, i)
		}
	}
	return suspects
}

// ancestors marks some points, and all that lead to them.
func (s *Search) ancestors(points ...int) []bool {
	marked := make([]bool, len(s.points))
	for _, i := range points {
		marked[i] = true
	}
	for i := slices.Max(points); i > 0; i-- {
		for _, parent := range s.points[i].Parents {
			marked[parent] = marked[parent] || marked[i]
		}
	}
	return marked
}

// weights counts, for each suspect, those that a good verdict on it would clear.
func (s *Search) weights(suspects []int) map[int]int {
	weights := make(map[int]int, len(suspects))
	for _, i := range suspects {
		parents := s.points[i].Parents
		if len(parents) == 1 {
			weights[i] = weights[parents[0]] + 1
			continue
		}
		isBefore := s.ancestors(i)
		for _, other := range suspects {
			if isBefore[other] {
				weights[i]++
			}
		}
	}
	return weights
}

// Next picks at most count points to test side by side. It picks none when the search is over.
func (s *Search) Next(count int) (picked []int) {
	suspects := s.Suspects()
	weights := s.weights(suspects)
	untested := slices.DeleteFunc(slices.Clone(suspects), func(i int) bool { return s.verdicts[i] != "" })
	low, high := s.widestGap(suspects, weights)
	for n := 1; n <= count && len(untested) > 0; n++ {
		distance := func(i int) int {
			d := (weights[i]-low)*(count+1) - (high-low)*n
			return max(d, -d)
		}
		best := slices.MinFunc(untested, func(a, b int) int { return cmp.Compare(distance(a), distance(b)) })
		picked = append(picked, best)
		untested = slices.DeleteFunc(untested, func(i int) bool { return i == best })
	}
	return picked
}

// widestGap returns the weights around the longest stretch with no skipped point, since the neighbours of one tend to be skipped too.
func (s *Search) widestGap(suspects []int, weights map[int]int) (low, high int) {
	bounds := []int{0, len(suspects)}
	for _, i := range suspects {
		if s.verdicts[i] == Skip {
			bounds = append(bounds, weights[i])
		}
	}
	slices.Sort(bounds)
	for i := 1; i < len(bounds); i++ {
		if bounds[i]-bounds[i-1] > high-low {
			low, high = bounds[i-1], bounds[i]
		}
	}
	return low, high
}
