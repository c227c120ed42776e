package objects

import (
	"bytes"
	"cmp"
	"slices"
	"sync"
)

// Range is the bytes of a file from Start up to End.
type Range struct{ Start, End int64 }

// The limits of [FindHoles].
const (
	holePage     = 4 << 10 // holes begin and end on multiples of this, as on a disk
	listsAtFirst = 4       // lists that are read in any file
	listsPerFind = 8       // more that are read for each list with a chunk of zeros
	mostLists    = 1024
	mostChunks   = 16
	mostHoles    = 1 << 16
)

var zeroChunk = sync.OnceValues(func() ([]byte, ID) {
	zeros := make([]byte, MaxChunk)
	return zeros, Sum(KindChunk, zeros)
})

// FindHoles returns, in order, ranges of b that hold only zeros. It is quick rather than
// complete: it passes over a file of one chunk, and gives up early on one that looks dense.
func FindHoles(r Reader, b Blob) ([]Range, error) {
	if b.Kind() == KindChunk {
		return nil, nil
	}
	f := holeFinder{store: r, listsAllowed: listsAtFirst, known: map[Blob][]Range{}}
	runs, err := f.inList(b, anyLevel, true)
	if err != nil {
		return nil, err
	}
	var holes []Range
	for _, run := range runs {
		start := run.Start + -run.Start&(holePage-1)
		end := run.End
		if end < b.Size {
			end -= end % holePage
		}
		if 0 <= start && start < end {
			holes = append(holes, Range{Start: start, End: end})
		}
	}
	return holes, nil
}

// holeFinder finds runs of zeros. Each method gives them relative to the start of its part.
type holeFinder struct {
	store                   Reader
	listsRead, listsAllowed int
	chunksRead              int
	known                   map[Blob][]Range // by list, since a long hole repeats one list
}

func (f *holeFinder) inList(b Blob, level int, final bool) ([]Range, error) {
	if runs, ok := f.known[b]; ok || f.listsRead >= min(f.listsAllowed, mostLists) {
		return runs, nil
	}
	f.listsRead++
	l, err := loadList(f.store, b, level, final)
	if err != nil {
		return nil, err
	}
	var byPart [][]Range
	if l.level == 0 {
		byPart, err = f.inChunks(l.parts, final)
	} else {
		byPart, err = f.inLists(l, final)
	}
	if err != nil {
		return nil, err
	}
	var runs []Range
	var offset int64
	for i, part := range l.parts {
		for _, run := range byPart[i][:min(len(byPart[i]), mostHoles-len(runs))] {
			runs = appendRun(runs, Range{Start: offset + run.Start, End: offset + run.End})
		}
		offset += part.Size
	}
	f.known[b] = runs
	return runs, nil
}

// inLists takes the largest parts first. Zeros make the longest chunks, so holes are likeliest there.
func (f *holeFinder) inLists(l list, final bool) (byPart [][]Range, err error) {
	order := make([]int, len(l.parts))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(l.parts[b].Size, l.parts[a].Size) })
	byPart = make([][]Range, len(l.parts))
	for _, i := range order {
		byPart[i], err = f.inList(l.parts[i], l.level-1, final && i == len(l.parts)-1)
		if err != nil {
			return nil, err
		}
	}
	return byPart, nil
}

// inChunks knows a chunk of zeros by its id, and reads only the chunks in which a hole may begin or end.
func (f *holeFinder) inChunks(chunks []Blob, final bool) ([][]Range, error) {
	zeros, zeroID := zeroChunk()
	if slices.ContainsFunc(chunks, func(c Blob) bool { return c.ID == zeroID }) {
		f.listsAllowed += listsPerFind
	}
	byPart := make([][]Range, len(chunks))
	for i, chunk := range chunks {
		isLast := final && i == len(chunks)-1
		if chunk.ID == zeroID || isLast && chunk.ID == Sum(KindChunk, zeros[:chunk.Size]) {
			byPart[i] = []Range{{End: chunk.Size}}
			continue
		}
		// Zeros never end a chunk, so one that runs into a hole has the greatest size.
		mayBorderHole := chunk.Size == MaxChunk || i > 0 && chunks[i-1].Size == MaxChunk
		if !mayBorderHole || f.chunksRead == mostChunks {
			continue
		}
		f.chunksRead++
		data, err := loadChunk(f.store, chunk)
		if err != nil {
			return nil, err
		}
		byPart[i] = zeroRuns(data)
	}
	return byPart, nil
}

// zeroRuns lists the runs of zeros in data that are long enough to be a hole, or could join one at either end.
func zeroRuns(data []byte) (runs []Range) {
	for end := 0; ; {
		skipped := bytes.IndexByte(data[end:], 0)
		if skipped < 0 {
			return runs
		}
		start := end + skipped
		end = len(data) - len(bytes.TrimLeft(data[start:], "\x00"))
		if start == 0 || end == len(data) || end-start >= holePage {
			runs = append(runs, Range{Start: int64(start), End: int64(end)})
		}
	}
}

func appendRun(runs []Range, next Range) []Range {
	if last := len(runs) - 1; last >= 0 && runs[last].End == next.Start {
		runs[last].End = next.End
		return runs
	}
	return append(runs, next)
}
