package undo

import (
	"slices"

	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/objects"
)

// MayHaveSiblings reports whether c's span may have other commits in its history, as when it typed a git command.
func MayHaveSiblings(g graph.Graph, c graph.Commit) (bool, error) {
	if c.Span == nil || len(c.Parents) == 0 {
		return false, nil
	}
	parent, err := g.Commit(c.Parents[0])
	// A parent from after the span began may be that of a span that overlapped it.
	isSibling := parent.Span != nil && parent.Span.ID == c.Span.ID || parent.Committer.When.After(c.Span.Start)
	return isSibling || ledger.IsCarried(c.Commit) || ledger.IsCarried(parent.Commit) || ledger.IsGits(parent.Commit), err
}

// UnsurePaths lists the paths in which git's commits behind head may hold edits of some spans. It looks back to the oldest span's start.
func UnsurePaths(g graph.Graph, head objects.ID, spans []objects.Span) ([]string, error) {
	unsure := trees.PathSet{}
	for id := head; !id.IsZero(); {
		c, err := g.Commit(id)
		if err != nil {
			return nil, err
		}
		isLater := slices.ContainsFunc(spans, func(s objects.Span) bool { return !c.Committer.When.Before(s.Start) })
		if !isLater || len(c.Parents) == 0 {
			break
		}
		work := ledger.GitWorkOf(c.Commit)
		if slices.ContainsFunc(spans, func(s objects.Span) bool { return s.ID == work.Span }) {
			for _, path := range work.Unsure {
				unsure.Add(path)
			}
		}
		id = c.Parents[0]
	}
	return unsure.Sorted(), nil
}
