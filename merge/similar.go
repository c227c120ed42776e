package merge

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/snap/snap/objects"
)

// Bounds on the search for renames with edits.
const (
	renameReadLimit = 256 << 20 // bytes of each side
	renameChoices   = 4         // deletions that one look-up keeps for an addition

	// Comparing additions with every deletion takes at most scanSteps, and
	// scanStepsPerFile more for each addition.
	scanSteps        = 1 << 24
	scanStepsPerFile = 1 << 8
)

// How alike two files must be to pair: at all, and on the strength of their names.
const (
	minScore         = 0.5
	minNamesakeScore = 0.75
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

// renameSearch pairs files by content. It indexes the pieces of the deleted
// files, so that an addition is compared only with those that it shares
// something rare with, and not with all that have the same licence at the top.
type renameSearch struct {
	*pairing
	open    Opener
	sources []candidate // smallest first, numbered as in index
	index   pieceIndex

	stepsLeft int
	unscanned []candidate // the additions for which no steps were left
}

// similar pairs files by content, and calls warn if a limit may have hidden a rename.
func (p *pairing) similar(open Opener, wanted func(path string) bool, warn func(string)) error {
	sources, targets := p.unpaired(wanted)
	sources = nearInSize(sources, targets)
	targets = nearInSize(targets, sources)
	sources, unreadSources := withinReadLimit(sources)
	targets, unreadTargets := withinReadLimit(targets)
	sources = nearInSize(sources, targets)
	targets = nearInSize(targets, sources)

	s := renameSearch{pairing: p, open: open, sources: sources, stepsLeft: scanSteps + scanStepsPerFile*len(targets)}
	if err := s.indexSources(); err != nil {
		return err
	}
	if err := s.pairNamesakes(targets); err != nil {
		return err
	}
	if err := s.pairBest(targets); err != nil {
		return err
	}
	if warn == nil {
		return nil
	}
	sources, targets = p.unpaired(wanted)
	if len(nearInSize(unreadSources, targets))+len(nearInSize(unreadTargets, sources)) > 0 {
		warn(fmt.Sprintf("some renames with edits may count as a deletion and an addition: the search for them reads at most %d MiB of each side, and no file over %d MiB",
			renameReadLimit>>20, MaxTextSize>>20))
	}
	unscanned := slices.DeleteFunc(s.unscanned, func(t candidate) bool { return !p.isTarget(t.change) })
	if len(nearInSize(unscanned, sources)) > 0 {
		warn("some renames with edits may count as a deletion and an addition: the search for them reached its limit on comparing files that share only very common lines")
	}
	return nil
}

// unpaired lists the wanted deletions and the additions of files, each smallest first.
func (p *pairing) unpaired(wanted func(path string) bool) (sources, targets []candidate) {
	for i, c := range p.changes {
		if p.isSource(i) && c.From.Type == objects.File && wanted(c.Path) {
			sources = append(sources, candidate{change: i, size: c.From.Size})
		} else if p.isTarget(i) && c.To.Type == objects.File {
			targets = append(targets, candidate{change: i, size: c.To.Size})
		}
	}
	bySize := func(x, y candidate) int { return cmp.Compare(x.size, y.size) }
	slices.SortStableFunc(sources, bySize)
	slices.SortStableFunc(targets, bySize)
	return sources, targets
}

// nearInSize returns the files whose size is within a factor of two of one of
// the others. No other file can be half alike. Both lists are smallest first.
func nearInSize(files, others []candidate) (near []candidate) {
	for _, f := range files {
		for len(others) > 0 && 2*others[0].size < f.size {
			others = others[1:]
		}
		if len(others) > 0 && others[0].size <= 2*f.size {
			near = append(near, f)
		}
	}
	return near
}

// withinReadLimit splits files, which are smallest first, where reading must stop.
func withinReadLimit(files []candidate) (read, unread []candidate) {
	var total int64
	for i, f := range files {
		total += f.size
		if f.size > MaxTextSize || total > renameReadLimit {
			return files[:i], files[i:]
		}
	}
	return files, nil
}

func (s *renameSearch) indexSources() error {
	for _, source := range s.sources {
		c := s.changes[source.change]
		pieces, err := readPieces(s.open, c.Path, c.From, true)
		if err != nil {
			return err
		}
		s.index.add(pieces)
	}
	s.index.sort()
	return nil
}

func (s *renameSearch) lookUp(target candidate) (matches, error) {
	c := s.changes[target.change]
	pieces, err := readPieces(s.open, c.Path, c.To, false)
	return s.index.lookUp(pieces), err
}

func (s *renameSearch) likeness(o overlap, target candidate) likeness {
	source := s.sources[o.file]
	return likeness{source: source.change, target: target.change, score: float64(o.bytes) / float64(max(source.size, target.size))}
}

// pairNamesakes pairs a deletion and an addition that are the only ones of their
// name, if they are much alike. As in git, it does not look for a closer match.
func (s *renameSearch) pairNamesakes(targets []candidate) error {
	deleted, added := map[string]int{}, map[string]int{}
	for i, c := range s.changes {
		if s.isSource(i) {
			deleted[path.Base(c.Path)]++
		} else if s.isTarget(i) {
			added[path.Base(c.Path)]++
		}
	}
	byName := map[string]int32{}
	for file, source := range s.sources {
		byName[path.Base(s.changes[source.change].Path)] = int32(file)
	}
	for _, target := range targets {
		name := path.Base(s.changes[target.change].Path)
		file, found := byName[name]
		if !found || deleted[name] > 1 || added[name] > 1 {
			continue
		}
		m, err := s.lookUp(target)
		if err != nil {
			return err
		}
		shared := overlap{file: file, bytes: m.rare.bytesIn(file) + m.common.bytesIn(file)}
		if l := s.likeness(shared, target); l.score >= minNamesakeScore {
			s.pair(l.source, l.target)
		}
	}
	return nil
}

// pairBest pairs the files that are left, the most alike first.
func (s *renameSearch) pairBest(targets []candidate) error {
	var found []likeness
	for _, target := range targets {
		if !s.isTarget(target.change) {
			continue
		}
		m, err := s.lookUp(target)
		if err != nil {
			return err
		}
		best := s.best(s.index.byRarePieces(m), target)
		found = append(found, best...)

		// Any other deletion shares common pieces at most, and scores no more than this.
		ceiling := s.likeness(overlap{file: 0, bytes: m.common.bytes()}, target).score
		if ceiling < minScore || len(best) > 0 && best[0].score > ceiling {
			continue
		}
		if steps := m.common.postings(); steps <= s.stepsLeft {
			s.stepsLeft -= steps
			found = append(found, s.best(s.index.overlaps(m.common), target)...)
		} else {
			s.unscanned = append(s.unscanned, target)
		}
	}
	slices.SortFunc(found, s.compare)
	for _, l := range found {
		if s.isSource(l.source) && s.isTarget(l.target) {
			s.pair(l.source, l.target)
		}
	}
	return nil
}

// best returns the few unpaired deletions that are most like target, in order.
func (s *renameSearch) best(overlaps []overlap, target candidate) (best []likeness) {
	for _, o := range overlaps {
		l := s.likeness(o, target)
		if l.score < minScore || !s.isSource(l.source) {
			continue
		}
		if len(best) == renameChoices && s.compare(l, best[renameChoices-1]) > 0 {
			continue
		}
		at, _ := slices.BinarySearchFunc(best, l, s.compare)
		best = slices.Insert(best, at, l)
		best = best[:min(len(best), renameChoices)]
	}
	return best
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
