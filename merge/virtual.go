package merge

import (
	"slices"
	"strings"
)

// maxConflictGap is how many common lines between two conflicts git takes in, to make them one.
const maxConflictGap = 3

// virtualText is [Text] for a file that is to be the base of another merge.
//
// Nobody reads these markers, but the next merge compares both sides with them
// and measures renames against them. So they are laid out as git lays them out,
// and grow with depth so that they never equal markers that someone committed.
func virtualText(base, ours, theirs []byte, depth int) TextResult {
	baseLines := indexLines(base)
	ourLines := indexLines(ours)
	theirLines := indexLines(theirs)
	edits := append(editsOf(Ours, baseLines, ourLines), editsOf(Theirs, baseLines, theirLines)...)
	slices.SortFunc(edits, compareEdits)

	w := virtualWriter{markerSize: len(markerMiddle) + 2*depth}
	done := 0
	for len(edits) > 0 {
		var r region
		r, edits = nextRegion(edits)
		w.common(baseLines.lines(done, r.start))
		done = r.end
		if len(r.edits) == 1 {
			w.flush()
			w.Bytes = appendLines(w.Bytes, r.edits[0].lines)
		} else {
			w.rivals(r.version(Ours, ourLines).lines, r.version(Theirs, theirLines).lines)
		}
	}
	w.common(baseLines.lines(done, baseLines.len()))
	w.flush()
	return w.TextResult
}

// virtualWriter holds back a conflict until it knows whether the next one joins it.
type virtualWriter struct {
	TextResult
	markerSize   int
	ours, theirs [][]byte // the conflict that is held back
	gap          [][]byte // the common lines since
}

func (w *virtualWriter) common(lines [][]byte) { w.gap = append(w.gap, lines...) }

// rivals adds two versions of a region. Only the lines in which they differ conflict.
func (w *virtualWriter) rivals(ours, theirs [][]byte) {
	done := 0
	for _, h := range Diff(ours, theirs) {
		w.common(ours[done:h.A])
		if !w.holdsConflict() || len(w.gap) > maxConflictGap {
			w.flush()
		}
		w.ours = append(append(w.ours, w.gap...), ours[h.A:h.endA()]...)
		w.theirs = append(append(w.theirs, w.gap...), theirs[h.B:h.endB()]...)
		w.gap = nil
		done = h.endA()
	}
	w.common(ours[done:])
}

func (w *virtualWriter) holdsConflict() bool { return len(w.ours)+len(w.theirs) > 0 }

func (w *virtualWriter) flush() {
	if w.holdsConflict() {
		w.Conflicts++
		w.section("<", " Temporary merge branch 1", w.ours)
		w.section("=", "", w.theirs)
		w.section(">", " Temporary merge branch 2", nil)
	}
	w.Bytes = appendLines(w.Bytes, w.gap)
	w.ours, w.theirs, w.gap = nil, nil, nil
}

func (w *virtualWriter) section(sign, label string, lines [][]byte) {
	w.Bytes = append(endLine(w.Bytes, "\n"), strings.Repeat(sign, w.markerSize)+label+"\n"...)
	w.Bytes = appendLines(w.Bytes, lines)
}
