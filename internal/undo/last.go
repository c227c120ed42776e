package undo

import (
	"strconv"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/objects"
)

// Last is the commit that a revert with no argument undoes: the head, unless snap made that by
// itself. Then it is the last step of the newest run, provided that no person has committed since.
func Last(g graph.Graph, head objects.ID) (graph.Commit, error) {
	newest, err := g.Commit(head)
	if err != nil || !ledger.IsAutomatic(newest.Commit) {
		return newest, err
	}
	c := newest
	for ledger.IsAutomatic(c.Commit) && len(c.Parents) > 0 {
		c, err = g.Commit(c.Parents[0])
		if err != nil {
			return graph.Commit{}, err
		}
	}
	if c.Span != nil {
		return c, nil
	}
	unclear := fault.New(fault.ErrInvalid, "there is no run to undo: the last commit holds edits that were made outside any run")
	if ledger.IsGits(newest.Commit) || ledger.IsCarried(newest.Commit) {
		return graph.Commit{}, fault.New(fault.ErrInvalid, "there is no run to undo: the last commit holds what git did").Try(nextstep.ListRuns)
	}
	if ledger.IsAutomatic(c.Commit) {
		return graph.Commit{}, unclear.Try(nextstep.RevertEdits, newest.ID.Short())
	}
	return graph.Commit{}, unclear.Try(nextstep.RevertEditsOrCommit, newest.ID.Short(), c.ID.Short(), strconv.Quote(words.Title(c.Message)))
}
