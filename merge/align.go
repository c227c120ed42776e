package merge

import (
	"unicode/utf8"

	"github.com/sergi/go-diff/diffmatchpatch"
)

const (
	// exactLimit is the most lines, both sides together, that go-diff sees at
	// once. Its time is quadratic, and it spells each line as a rune, so this
	// must also stay below the surrogates at 0xD800.
	exactLimit = 4096
	// window is the lines taken from each side when nothing anchors a long gap.
	window = 256
	// Each diff may take baseBudget steps, and lineBudget more for every line.
	// What is left when they run out counts as changed.
	baseBudget = 1 << 27
	lineBudget = 64
	// anchorCost is the steps charged for each line searched for anchors.
	anchorCost = 8
)

// aligner pairs equal lines of two sequences, in order.
type aligner struct {
	dmp    *diffmatchpatch.DiffMatchPatch
	budget int
}

// pair is a position in each of two sequences.
type pair struct{ a, b int }

// align clears the changed mark of every line that it finds a partner for.
func align(a, b sequence) {
	dmp := diffmatchpatch.New()
	dmp.DiffTimeout = 0 // a deadline would make the result depend on the machine
	al := aligner{dmp: dmp, budget: baseBudget + lineBudget*(a.len()+b.len())}
	al.gap(a, b)
}

func match(a, b sequence, p pair) {
	a.changed[a.at[p.a]], b.changed[b.at[p.b]] = false, false
}

func (al *aligner) gap(a, b sequence) {
	a, b = matchEnds(a, b)
	size := a.len() + b.len()
	if a.len() == 0 || b.len() == 0 || al.budget <= 0 {
		return
	}
	if size <= exactLimit {
		for _, p := range al.exact(a.ids, b.ids) {
			match(a, b, p)
		}
		return
	}
	// Where no single line is unique, a run of lines may be.
	for _, width := range [...]int{1, 8, 64} {
		al.budget -= anchorCost * size
		if found := anchors(a.ids, b.ids, width); len(found) > 0 {
			al.between(a, b, found)
			return
		}
	}
	al.windows(a, b)
}

// matchEnds pairs the common head and tail, and returns the rest.
func matchEnds(a, b sequence) (sequence, sequence) {
	from, endA, endB := 0, a.len(), b.len()
	for ; from < min(endA, endB) && a.ids[from] == b.ids[from]; from++ {
		match(a, b, pair{from, from})
	}
	for ; from < min(endA, endB) && a.ids[endA-1] == b.ids[endB-1]; endA, endB = endA-1, endB-1 {
		match(a, b, pair{endA - 1, endB - 1})
	}
	return a.slice(from, endA), b.slice(from, endB)
}

// between pairs the anchors and aligns the gaps that they leave.
func (al *aligner) between(a, b sequence, anchors []pair) {
	var next pair
	for _, p := range anchors {
		al.gap(a.slice(next.a, p.a), b.slice(next.b, p.b))
		match(a, b, p)
		next = pair{p.a + 1, p.b + 1}
	}
	al.gap(a.slice(next.a, a.len()), b.slice(next.b, b.len()))
}

// windows aligns a long repetitive gap a little at a time. It trusts only the
// first half of each step's pairs, since the cut distorts those near it.
func (al *aligner) windows(a, b sequence) {
	for a.len() > 0 && b.len() > 0 && al.budget > 0 {
		next := pair{min(window, a.len()), min(window, b.len())}
		pairs := al.exact(a.ids[:next.a], b.ids[:next.b])
		for _, p := range pairs[:(len(pairs)+1)/2] {
			match(a, b, p)
			next = pair{p.a + 1, p.b + 1}
		}
		a, b = matchEnds(a.slice(next.a, a.len()), b.slice(next.b, b.len()))
	}
}

// exact returns a longest common subsequence of at most exactLimit lines.
func (al *aligner) exact(a, b []int32) []pair {
	runes := make(map[int32]rune, len(a))
	spell := func(ids []int32) []rune {
		text := make([]rune, len(ids))
		for i, id := range ids {
			r, ok := runes[id]
			if !ok {
				r = rune(len(runes))
				runes[id] = r
			}
			text[i] = r
		}
		return text
	}
	var pairs []pair
	var at pair
	for _, d := range al.dmp.DiffMainRunes(spell(a), spell(b), false) {
		n := utf8.RuneCountInString(d.Text)
		switch d.Type {
		case diffmatchpatch.DiffDelete:
			at.a += n
		case diffmatchpatch.DiffInsert:
			at.b += n
		case diffmatchpatch.DiffEqual:
			for range n {
				pairs = append(pairs, at)
				at = pair{at.a + 1, at.b + 1}
			}
		}
	}
	size := len(a) + len(b)
	al.budget -= size * (size - 2*len(pairs) + 1) // Myers: lines times edits
	return pairs
}
