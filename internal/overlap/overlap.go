// Package overlap says whose a change is, when any number of spans are open.
//
// A change between two checkpoints belongs to the spans that declared its path. Otherwise it belongs to the
// spans that may write anything, and if there are none, to no run. Where that gives several spans, it is
// one of theirs, and nothing guesses which. A parent gets only what none of its children can have written.
package overlap

import (
	"maps"
	"slices"
	"strings"

	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/objects"
)

// Span is an open span that may write.
type Span struct {
	ID     string
	Parent string   // The id of the span that it was opened in, if any.
	Paths  []string // All that it writes, unless there are none.
	// Lapsed says that its end never came, and that it is being closed too late to answer for more than its paths.
	Lapsed bool
}

// Share is the part of the changes that has one set of owners.
type Share struct {
	trees.Selection
	Owners []string // Their ids. With none it is in no run, and with several it is one of theirs.
	// Possibly lists the lapsed spans that could have written a share that has no owner.
	Possibly []string
}

// Shares divides all paths among some spans. The last share is the rest: all that no span declared.
func Shares(spans []Span) []Share {
	var declared []string
	for _, s := range spans {
		declared = append(declared, s.Paths...)
	}
	slices.Sort(declared)
	declared = slices.Compact(declared)
	byOwners := map[string]Share{}
	for _, path := range declared {
		owners := innermost(spans, func(s Span) bool { return trees.SetOf(s.Paths...).Holds(path) })
		key := strings.Join(owners, " ")
		share := byOwners[key]
		share.Owners = owners
		share.Only = append(share.Only, path)
		byOwners[key] = share
	}
	var shares []Share
	for _, key := range slices.Sorted(maps.Keys(byOwners)) {
		share := byOwners[key]
		share.Except = slices.DeleteFunc(slices.Clone(declared), func(path string) bool {
			return slices.Contains(share.Only, path) || !trees.SetOf(share.Only...).Holds(objects.Parent(path))
		})
		shares = append(shares, share)
	}
	return append(shares, rest(spans, declared))
}

func rest(spans []Span, declared []string) Share {
	share := Share{Selection: trees.Selection{Except: declared}}
	share.Owners = innermost(spans, func(s Span) bool { return len(s.Paths) == 0 && !s.Lapsed })
	if len(share.Owners) == 0 {
		share.Possibly = innermost(spans, func(s Span) bool { return len(s.Paths) == 0 })
	}
	return share
}

// innermost lists the spans that match, less any that has a matching span inside it.
func innermost(spans []Span, matches func(Span) bool) []string {
	parents := map[string]string{}
	for _, s := range spans {
		parents[s.ID] = s.Parent
	}
	isOuter := map[string]bool{}
	var ids []string
	for _, s := range spans {
		if !matches(s) {
			continue
		}
		ids = append(ids, s.ID)
		for id := s.Parent; id != "" && !isOuter[id]; id = parents[id] {
			isOuter[id] = true
		}
	}
	return slices.DeleteFunc(ids, func(id string) bool { return isOuter[id] })
}
