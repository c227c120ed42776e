package history

import (
	"cmp"
	"maps"

	"github.com/snap/snap/objects"
)

// place is where a commit stands in history.
//
// Its clock is its time, raised if need be to exceed the clocks of its parents.
// Its chain is an unbranched line of first parents, so of two commits on one
// chain, the one with the lower clock is an ancestor of the other.
type place struct{ n, chain, clock int64 }

func (p *place) fields() []any { return []any{&p.n, &p.chain, &p.clock} }

func (x *Index) find(id objects.ID) (p place, found bool, err error) {
	found, err = x.row("SELECT n, chain, clock FROM _commits WHERE id = ?", []any{id.String()}, p.fields()...)
	return p, found, err
}

// ancestry tells which commits are in the history of one head. It steps from
// chain to chain, never from commit to commit, and remembers what it learns.
type ancestry struct {
	x       *Index
	head    place
	spine   place           // how far the head's first parents have been followed
	inside  map[int64]int64 // by chain, the highest clock known to be in the history
	outside map[int64]int64 // and the lowest known not to be
}

func (x *Index) ancestryOf(head place) *ancestry {
	return &ancestry{
		x:       x,
		head:    head,
		spine:   head,
		inside:  map[int64]int64{head.chain: head.clock},
		outside: map[int64]int64{},
	}
}

// has searches from p towards its descendants, until it meets the head's first
// parents. A side branch is soon merged or soon ends, so that search is short.
func (a *ancestry) has(p place) (bool, error) {
	if p.clock > a.head.clock {
		return false, nil
	}
	for a.spine.clock > p.clock && p.clock > a.inside[p.chain] {
		var base place // It stays zero past the root.
		_, err := a.x.row("SELECT n, c.chain, clock FROM _chains h JOIN _commits c ON n = base WHERE h.chain = ?", []any{a.spine.chain}, base.fields()...)
		if err != nil {
			return false, err
		}
		if base.clock >= a.spine.clock {
			return false, errDamaged
		}
		a.spine = base
		a.inside[base.chain] = max(a.inside[base.chain], base.clock)
	}
	searched := map[int64]int64{} // by chain, the lowest clock
	for queue := []place{p}; len(queue) > 0; queue = queue[1:] {
		at := queue[0]
		if at.clock <= a.inside[at.chain] {
			a.inside[p.chain] = max(a.inside[p.chain], p.clock)
			return true, nil
		}
		end := cmp.Or(searched[at.chain], a.outside[at.chain], a.head.clock+1)
		if at.clock >= end {
			continue
		}
		searched[at.chain] = at.clock
		children, err := list(a.x, "SELECT 0, child_chain, child_clock FROM _crossings WHERE chain = ? AND clock >= ? AND clock < ?",
			[]any{at.chain, at.clock, end}, (*place).fields)
		if err != nil {
			return false, err
		}
		queue = append(queue, children...)
	}
	maps.Copy(a.outside, searched)
	return false, nil
}

// hexID scans an id.
type hexID struct{ to *objects.ID }

func (h hexID) Scan(value any) (err error) {
	*h.to = objects.ID{}
	if value != nil {
		text, _ := value.(string)
		*h.to, err = objects.ParseID(text)
	}
	return err
}
