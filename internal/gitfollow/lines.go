package gitfollow

import (
	"bytes"
	"slices"
	"sort"

	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

// takeBack returns present without as much of an earlier change as has arrived in it since it was before.
// isLast reports that no still earlier change need be tried.
func takeBack(s objects.ReadWriter, earlier objects.Change, before, present objects.Entry) (_ objects.Entry, isLast bool, _ error) {
	old, made := leaf(earlier.From), leaf(earlier.To)
	if present.Same(made) && before.Same(old) {
		return old, true, nil
	}
	if !present.Exists() || !made.Exists() {
		isDeletion := !present.Exists() && !made.Exists() && old.Exists() && before.Exists()
		if isDeletion && sameContent(before, old) {
			return old, true, nil
		}
		return present, false, nil
	}
	texts, isText, err := merge.ReadTexts(s, old, made, before, present)
	switch {
	case err != nil:
		return present, false, err
	case !isText && sameContent(present, made) && !sameContent(present, before):
		return old, true, nil
	case !isText:
		return present, false, nil
	}

	text := newAlignment(merge.Lines(texts[0]), merge.Lines(texts[1]), merge.Lines(texts[2]), merge.Lines(texts[3])).without()
	if bytes.Equal(text, texts[3]) {
		return present, false, nil
	}
	if len(text) == 0 && !old.Exists() {
		return objects.Entry{}, !before.Exists(), nil
	}
	without, err := withText(s, present, text)
	return without, sameContent(without, before), err
}

// alignment relates the lines of an earlier change, from old to made, to those of git's, from before to present.
type alignment struct {
	old, made, before, present [][]byte

	arrivals      []merge.Hunk // from before to present
	madeInPresent []int        // Each of these has, for every line of the one, its place in the other or -1.
	oldInBefore   []int
	beforeStays   []int
}

func newAlignment(old, made, before, present [][]byte) alignment {
	a := alignment{old: old, made: made, before: before, present: present, arrivals: merge.Diff(before, present)}
	a.madeInPresent = merge.PlacesOf(len(made), merge.Diff(made, present))
	placeMoved(a.madeInPresent, made, present)
	a.oldInBefore = merge.PlacesOf(len(old), merge.Diff(old, before))
	a.beforeStays = merge.PlacesOf(len(before), a.arrivals)
	return a
}

// placeMoved fills in the place of each line that a diff lost because it changed order with others, if only one place will do.
func placeMoved(places []int, from, to [][]byte) {
	isTaken := map[int]bool{}
	for _, at := range places {
		isTaken[at] = true
	}
	only := map[string]int{}
	for at, line := range to {
		_, isRepeated := only[string(line)]
		only[string(line)] = at
		if isRepeated || isTaken[at] {
			only[string(line)] = -1
		}
	}
	for i, line := range from {
		if at, found := only[string(line)]; found && places[i] < 0 {
			places[i] = at
			only[string(line)] = -1
		}
	}
}

// weight is how much some lines say. A blank line counts for little, and a conflict marker for nothing.
func weight(lines [][]byte) int {
	total := 0
	for _, line := range lines {
		if !markerPattern().Match(line) {
			total += len(bytes.TrimSpace(line)) + 1
		}
	}
	return total
}

// isMost reports whether a match is too large to be chance: it is at least half of what was written, or of what arrived.
// Two people who add a function at one place share its braces and blank lines, and neither wrote the other's.
func isMost(matched, written, arrived int) bool {
	return matched > 0 && 2*matched >= min(written, arrived)
}

// without is the present text with the earlier change taken back.
func (a alignment) without() []byte {
	removed := map[int]bool{}
	inserted := map[int][][]byte{} // By the line that they go before.
	var matched, written, arrived int
	// Whoever resolves a conflict deletes lines that were only ever between its markers. They cannot be expected to go again.
	isResolution := conflictPattern().Match(bytes.Join(a.old, nil))
	for _, h := range merge.Diff(a.old, a.made) {
		lost := a.old[h.A : h.A+h.ALen]
		if h.BLen == 0 {
			at, isGone := a.gap(h)
			if isGone {
				inserted[at] = append(inserted[at], lost...)
				matched += weight(lost)
			}
			if isGone || !isResolution {
				written += weight(lost)
			}
			continue
		}
		written += weight(a.made[h.B : h.B+h.BLen])
		places := a.arrivedOf(h)
		for _, at := range places {
			removed[at] = true
			matched += weight(a.present[at : at+1])
		}
		if len(places) > 0 && !a.holdsAny(h) {
			inserted[places[0]] = append(inserted[places[0]], lost...)
		}
	}
	for _, h := range a.arrivals {
		arrived += max(weight(a.present[h.B:h.B+h.BLen]), weight(a.before[h.A:h.A+h.ALen]))
	}
	if !isMost(matched, written, arrived) {
		return bytes.Join(a.present, nil)
	}

	var text []byte
	for i, line := range a.present {
		text = append(text, bytes.Join(inserted[i], nil)...)
		if !removed[i] {
			text = append(text, line...)
		}
	}
	return append(text, bytes.Join(inserted[len(a.present)], nil)...)
}

// arrivedOf returns the places in the present text of a hunk's new lines that git has just brought.
func (a alignment) arrivedOf(h merge.Hunk) []int {
	var places []int
	matched, arrived, block := 0, 0, -1
	for _, at := range a.madeInPresent[h.B : h.B+h.BLen] {
		i, isArrival := a.arrivalAt(at)
		if !isArrival {
			continue
		}
		places = append(places, at)
		matched += weight(a.present[at : at+1])
		if i != block {
			block = i
			arrived += weight(a.present[a.arrivals[i].B:][:a.arrivals[i].BLen])
		}
	}
	if !isMost(matched, weight(a.made[h.B:h.B+h.BLen]), arrived) {
		return nil
	}
	return places
}

// arrivalAt finds the hunk of arrivals that has a line of the present text.
func (a alignment) arrivalAt(line int) (int, bool) {
	i := sort.Search(len(a.arrivals), func(i int) bool { return a.arrivals[i].B+a.arrivals[i].BLen > line })
	return i, line >= 0 && i < len(a.arrivals) && a.arrivals[i].B <= line
}

// holdsAny reports whether the present text still has any of the lines that a hunk replaced, as the other side of a conflict may.
func (a alignment) holdsAny(h merge.Hunk) bool {
	return slices.ContainsFunc(a.oldInBefore[h.A:h.A+h.ALen], func(at int) bool { return at >= 0 && a.beforeStays[at] >= 0 })
}

// gap finds where the lines that a hunk deleted would be in the present text, provided that git has just taken them all away.
func (a alignment) gap(h merge.Hunk) (at int, isGone bool) {
	places := a.oldInBefore[h.A : h.A+h.ALen]
	if slices.Contains(places, -1) || a.holdsAny(h) {
		return 0, false
	}
	for _, arrival := range a.arrivals {
		if arrival.A <= places[0] && places[0] < arrival.A+arrival.ALen {
			return arrival.B, true
		}
	}
	return 0, false
}

// newLines lists the lines that a change of a text file brings, other than blank ones and conflict markers.
func newLines(r objects.Reader, from, to objects.Entry) ([]string, error) {
	texts, isText, err := merge.ReadTexts(r, from, to)
	if err != nil || !isText {
		return nil, err
	}
	after := merge.Lines(texts[1])
	var lines []string
	for _, h := range merge.Diff(merge.Lines(texts[0]), after) {
		for i := h.B; i < h.B+h.BLen; i++ {
			if weight(after[i:i+1]) > 1 {
				lines = append(lines, string(after[i]))
			}
		}
	}
	return lines, nil
}
