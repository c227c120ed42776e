package apply

import (
	"bytes"
	"slices"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

// linesOf is one side of a hunk: all but the lines of the other's kind.
func linesOf(h *gitdiff.TextFragment, other gitdiff.LineOp) (lines [][]byte) {
	for _, line := range h.Lines {
		if line.Op != other {
			lines = append(lines, []byte(line.Line))
		}
	}
	return lines
}

// applyHunks puts each hunk where its old lines are, nearest to where it expects them. They must match exactly.
func applyHunks(name string, lines [][]byte, hunks []*gitdiff.TextFragment) ([][]byte, error) {
	for i, h := range hunks {
		old := linesOf(h, gitdiff.OpAdd)
		at := place(lines, old, h)
		if at < 0 {
			return nil, errDoesNotApply(name, "hunk %d, at line %d, does not match", i+1, h.OldPosition)
		}
		lines = slices.Replace(lines, at, at+len(old), linesOf(h, gitdiff.OpDelete)...)
	}
	return lines, nil
}

// place returns -1 if there is none. As in git, a hunk that began or ended the file must still do so.
func place(lines, old [][]byte, h *gitdiff.TextFragment) int {
	hasContext := h.LeadingContext+h.TrailingContext > 0
	last := len(lines) - len(old)
	fits := func(at int) bool {
		switch {
		case at < 0 || at > last:
			return false
		case hasContext && (h.OldPosition <= 1 && at != 0 || h.TrailingContext == 0 && at != last):
			return false
		}
		return slices.EqualFunc(lines[at:at+len(old)], old, bytes.Equal)
	}
	expected := int(h.NewPosition)
	if len(linesOf(h, gitdiff.OpDelete)) > 0 { // An empty range names the line before it.
		expected--
	}
	expected = min(max(expected, 0), len(lines))
	for distance := 0; distance <= len(lines); distance++ {
		for _, at := range [...]int{expected + distance, expected - distance} {
			if fits(at) {
				return at
			}
		}
	}
	return -1
}
