package merge

import (
	"cmp"
	"path"
	"slices"

	"github.com/snap/snap/internal/objects"
)

// Bounds on the search for renames with edits.
const (
	renameReadLimit = 256 << 20 // bytes of each side
	renameStepLimit = 1 << 30   // pieces found in both a deletion and an addition
	renameChoices   = 4         // deletions remembered for each addition
)

// candidate is a change, by index, and the size of its file.
type candidate struct {
	change int
	size   int64
}

// likeness scores a deletion and an addition as a rename.
type likeness struct {
	source, target int
	score          float64
}

// similar pairs files by content. It indexes the pieces of the deleted files,
// so an addition is compared only with those that it shares something with.
func (p *pairing) similar(open Opener, wanted func(path string) bool) error {
	var sources, targets []candidate
	for i, c := range p.changes {
		if p.isSource(i) && c.From.Type == objects.File && wanted(c.Path) {
			sources = append(sources, candidate{i, c.From.Size})
		} else if p.isTarget(i) && c.To.Type == objects.File {
			targets = append(targets, candidate{i, c.To.Size})
		}
	}
	sources = worthReading(sources, targets)
	targets = worthReading(targets, sources)

	var index pieceIndex
	for _, s := range sources {
		c := p.changes[s.change]
		pieces, err := readPieces(open, c.Path, c.From, true)
		if err != nil {
			return err
		}
		index.add(pieces)
	}
	index.sort()

	var found []likeness
	for _, t := range targets {
		if index.steps > renameStepLimit {
			break
		}
		c := p.changes[t.change]
		pieces, err := readPieces(open, c.Path, c.To, false)
		if err != nil {
			return err
		}
		var best []likeness
		for file, shared := range index.shared(pieces) {
			s := sources[file]
			if size := max(s.size, t.size); 2*shared >= size {
				best = append(best, likeness{s.change, t.change, float64(shared) / float64(size)})
				slices.SortFunc(best, p.compare)
				best = best[:min(len(best), renameChoices)]
				index.steps += 16 * len(best) // ranking costs far more than counting
			}
		}
		found = append(found, best...)
	}
	slices.SortFunc(found, p.compare)
	for _, l := range found {
		if p.isSource(l.source) && p.isTarget(l.target) {
			p.pair(l.source, l.target)
		}
	}
	return nil
}

// compare puts the better rename first: more alike, then keeping its name.
func (p *pairing) compare(x, y likeness) int {
	if x.score != y.score {
		return cmp.Compare(y.score, x.score)
	}
	renamed := func(l likeness) int {
		if path.Base(p.changes[l.source].Path) == path.Base(p.changes[l.target].Path) {
			return 0
		}
		return 1
	}
	return cmp.Or(renamed(x)-renamed(y), x.target-y.target, x.source-y.source)
}

// worthReading returns the files whose size is within a factor of two of one of
// the others, smallest first, as far as the read limit allows.
func worthReading(files, others []candidate) []candidate {
	bySize := func(x, y candidate) int { return cmp.Compare(x.size, y.size) }
	slices.SortStableFunc(files, bySize)
	slices.SortStableFunc(others, bySize)
	var kept []candidate
	var total int64
	for _, f := range files {
		if f.size > MaxTextSize || total+f.size > renameReadLimit {
			break
		}
		for len(others) > 0 && 2*others[0].size < f.size {
			others = others[1:]
		}
		if len(others) > 0 && others[0].size <= 2*f.size {
			kept, total = append(kept, f), total+f.size
		}
	}
	return kept
}
