package merge

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func numbered(n int, line func(i int) string) [][]byte {
	lines := make([][]byte, n)
	for i := range lines {
		lines[i] = []byte(line(i) + "\n")
	}
	return lines
}

func distinct(i int) string { return fmt.Sprint("line ", i) }

// checkedDiff fails unless the hunks turn a into b, and returns the lines they touch.
func checkedDiff(t *testing.T, a, b [][]byte) (touched int) {
	t.Helper()
	var got [][]byte
	at := 0
	for i, h := range Diff(a, b) {
		if i > 0 && h.A <= at || h.ALen+h.BLen == 0 {
			t.Fatalf("hunk %+v is empty or touches the one before", h)
		}
		got = append(append(got, a[at:h.A]...), b[h.B:h.endB()]...)
		at = h.endA()
		touched += h.ALen + h.BLen
	}
	if !slices.EqualFunc(append(got, a[at:]...), b, bytes.Equal) {
		t.Fatalf("the diff of %d and %d lines does not give its target", len(a), len(b))
	}
	return touched
}

func TestDiffAppliedGivesItsTarget(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		alphabet := 1 + r.IntN(12)
		line := func(int) string { return distinct(r.IntN(alphabet)) }
		checkedDiff(t, numbered(r.IntN(40), line), numbered(r.IntN(40), line))
	}
}

func TestDiffOfHugeFiles(t *testing.T) {
	for _, n := range []int{70_000, 1_200_000} {
		a := numbered(n, distinct)
		if !IsText(bytes.Join(a, nil)) {
			t.Fatalf("%d lines count as binary", n)
		}
		b := slices.Clone(a)
		b[n/2] = []byte("changed\n")
		want := []Hunk{{A: n / 2, ALen: 1, B: n / 2, BLen: 1}}
		if got := Diff(a, b); !slices.Equal(got, want) {
			t.Errorf("%d lines: got %v, want %v", n, got, want)
		}
		// With the ends swapped, more distinct lines remain than there are runes.
		b[0], b[n-1] = b[n-1], b[0]
		if got := len(Diff(a, b)); got != 3 {
			t.Errorf("%d lines with the ends swapped: %d hunks, want 3", n, got)
		}
	}
}

func TestDiffOfPathologicalInput(t *testing.T) {
	const n = 50_000
	r := rand.New(rand.NewPCG(2, 2))
	coin := func(int) string { return distinct(r.IntN(2)) }
	periodic := func(i int) string { return distinct(i % 3) }
	reversed, flips := numbered(n, distinct), numbered(n, coin)
	slices.Reverse(reversed)
	for name, c := range map[string]struct {
		a, b [][]byte
		most int
	}{
		"every second line": {numbered(n, distinct), numbered(n, func(i int) string { return distinct(i * (1 - i%2*2)) }), n},
		"reversed":          {numbered(n, distinct), reversed, 2*n - 2},
		"unrelated flips":   {flips, numbered(n, coin), n / 2},
		"flips, two cuts":   {flips, slices.Concat(flips[1000:30_000], flips[33_000:n-1]), 4001},
		"periodic":          {numbered(n, periodic), numbered(n, func(i int) string { return periodic(i + i/1000) }), 200},
		"opposite halves":   {numbered(n, func(i int) string { return distinct(2 * i / n) }), numbered(n, func(i int) string { return distinct(1 - 2*i/n) }), 2 * n},
	} {
		if got := checkedDiff(t, c.a, c.b); got > c.most {
			t.Errorf("%s: %d lines touched, want at most %d", name, got, c.most)
		}
	}
}

func TestDiffSlidesAsGitDoes(t *testing.T) {
	for _, c := range []struct {
		a, b string
		want []Hunk
	}{
		{"x a b y", "x a b a b y", []Hunk{{3, 0, 3, 2}}},
		{"p a a q", "P a q", []Hunk{{0, 2, 0, 1}}},
		{"p x a a q", "P x a q", []Hunk{{0, 1, 0, 1}, {3, 1, 3, 0}}},
	} {
		if got := Diff(Lines(fromWords(c.a)), Lines(fromWords(c.b))); !slices.Equal(got, c.want) {
			t.Errorf("%q to %q: got %v, want %v", c.a, c.b, got, c.want)
		}
	}
}

func TestIsTextLooksOnlyAtTheStart(t *testing.T) {
	data := append(bytes.Repeat([]byte{'x'}, 8000), 0)
	if !IsText(data) || IsText(data[1:]) {
		t.Error("a NUL must count in the first 8000 bytes, and only there")
	}
}
