package bucket

import (
	"cmp"
	"crypto/rand"
	"maps"
	"slices"
	"time"

	"github.com/snap/snap/refs"
)

const stateKey = "state"

// state is all that changes in a bucket. Once shared it is never modified; see [state.clone].
type state struct {
	format   uint32
	counter  uint64       // how many times it has been written, so that no ETag comes round again
	writes   []token      // who made the last few of those writes, oldest first
	sweeps   uint64       // see [pack.Remote]
	expiries uint64       // see [segment]
	horizon  time.Time    // see [refs.Store]
	probed   []string     // endpoints that honour conditional writes
	leaving  []string     // names of packs, sorted
	segments []segment    // the entries of every ref, oldest first,
	recent   []refs.Entry // and those that follow them
	heads    map[refs.Ref]head
}

type head struct {
	refs.Entry
	segments []int // the positions of those that hold entries of the ref, ascending
}

// token is a random name, by which a writer knows its own work.
type token [8]byte

func newToken() (t token) {
	rand.Read(t[:])
	return t
}

// clone returns a state that may be modified, except for the elements of a head's segments.
func (s *state) clone() *state {
	c := *s
	c.writes = slices.Clone(s.writes)
	c.probed = slices.Clone(s.probed)
	c.leaving = slices.Clone(s.leaving)
	c.segments = slices.Clone(s.segments)
	c.recent = slices.Clone(s.recent)
	c.heads = make(map[refs.Ref]head, len(s.heads)+1)
	maps.Copy(c.heads, s.heads)
	return &c
}

// add logs e.
func (s *state) add(e refs.Entry) {
	s.recent = append(s.recent, e)
	s.heads[e.Ref] = head{e, s.heads[e.Ref].segments}
}

// addSegment names seg, which holds entries, as the newest segment.
func (s *state) addSegment(seg segment, entries []refs.Entry) {
	at := len(s.segments)
	s.segments = append(s.segments, seg)
	for _, e := range entries {
		if h := s.heads[e.Ref]; len(h.segments) == 0 || h.segments[len(h.segments)-1] != at {
			h.segments = append(slices.Clip(h.segments), at)
			s.heads[e.Ref] = h
		}
	}
}

func (s *state) sortedHeads() []head {
	return slices.SortedFunc(maps.Values(s.heads), func(a, b head) int {
		return cmp.Or(cmp.Compare(a.Ref.Space, b.Ref.Space), cmp.Compare(a.Ref.Name, b.Ref.Name))
	})
}

func (s *state) isLeaving(pack string) bool {
	_, found := slices.BinarySearch(s.leaving, pack)
	return found
}
