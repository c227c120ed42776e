package undo

import (
	"time"

	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/objects"
)

// Doubted lists the commits behind head, newest first, that some suspects may have made. It looks back as far as since.
func Doubted(g graph.Graph, head objects.ID, since time.Time, suspects func(ledger.Suspect) bool) ([]graph.Commit, error) {
	var found []graph.Commit
	for id := head; !id.IsZero(); {
		c, err := g.Commit(id)
		if err != nil {
			return nil, err
		}
		if c.Committer.When.Before(since.Truncate(time.Second)) || len(c.Parents) == 0 {
			break
		}
		if ledger.DoubtOf(c.Commit).Names(suspects) {
			found = append(found, c)
		}
		id = c.Parents[0]
	}
	return found, nil
}

// PathsOf lists the files that some commits changed.
func PathsOf(g graph.Graph, commits []graph.Commit) ([]string, error) {
	paths := trees.PathSet{}
	for _, c := range commits {
		before, _, err := changedFiles(g, c, nil)
		if err != nil {
			return nil, err
		}
		for path := range before {
			paths.Add(path)
		}
	}
	return paths.Sorted(), nil
}
