package bisect_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/snap/snap/internal/bisect"
	"github.com/snap/snap/test/assert"
)

// randomHistory has merges, and a last point that all the others lead to.
func randomHistory(r *rand.Rand, n int) []bisect.Point {
	points := make([]bisect.Point, n)
	tips := []int{0}
	for i := 1; i < n; i++ {
		at := r.IntN(len(tips))
		points[i].Parents = []int{tips[at]}
		switch {
		case i == n-1 || r.IntN(8) == 0:
			points[i].Parents = tips
			tips = []int{i}
		case r.IntN(8) == 0:
			tips = append(slices.Clone(tips), i)
		default:
			tips = slices.Clone(tips)
			tips[at] = i
		}
	}
	return points
}

// search returns the suspects, and how many rounds it took.
func search(points []bisect.Point, culprit, jobs int, skips func(int) bool) (suspects []int, rounds int) {
	isBad := make([]bool, len(points))
	for i, p := range points {
		isBad[i] = i == culprit || slices.ContainsFunc(p.Parents, func(parent int) bool { return isBad[parent] })
	}
	s := bisect.NewSearch(points)
	for next := s.Next(jobs); len(next) > 0; next = s.Next(jobs) {
		rounds++
		for _, i := range next {
			switch {
			case skips(i):
				s.Mark(i, bisect.Skip)
			case isBad[i]:
				s.Mark(i, bisect.Bad)
			default:
				s.Mark(i, bisect.Good)
			}
		}
	}
	return s.Suspects(), rounds
}

func skipsNone(int) bool { return false }

func TestTheCulpritIsFoundOrIsAmongTheSuspects(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		points := randomHistory(r, 2+r.IntN(80))
		culprit := 1 + r.IntN(len(points)-1)
		jobs := 1 + r.IntN(4)
		suspects, _ := search(points, culprit, jobs, skipsNone)
		assert.Equal(t, fmt.Sprint("seed ", seed), fmt.Sprint(suspects), fmt.Sprint([]int{culprit}))
		suspects, _ = search(points, culprit, jobs, func(i int) bool { return i%5 == 0 })
		assert.Equal(t, fmt.Sprint("with skips, seed ", seed), slices.Contains(suspects, culprit), true)
	}
}

func TestALineTakesTheFewestRounds(t *testing.T) {
	points := make([]bisect.Point, 65)
	for i := 1; i < len(points); i++ {
		points[i].Parents = []int{i - 1}
	}
	for culprit := 1; culprit < len(points); culprit++ {
		for jobs, want := range map[int]int{1: 6, 3: 3} {
			_, rounds := search(points, culprit, jobs, skipsNone)
			assert.Equal(t, fmt.Sprintf("rounds for %d with %d jobs", culprit, jobs), rounds, want)
		}
	}
}
