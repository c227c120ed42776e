// Package replay copies commits onto another, for a cherry-pick or a rebase. It changes no file and no label.
package replay

import (
	"slices"
	"strings"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

// Picker makes the copies.
type Picker struct {
	Ledger *ledger.Ledger
	Batch  *pack.Batch
	Graph  graph.Graph
	Rules  merge.Options

	Mainline int // The parent, from 1, that a merge's changes are taken from. With 0, a merge is refused.
	// IsRebase keeps a commit that never had changes, and takes one whose parent is the head already as it is.
	IsRebase   bool
	NoteOrigin bool
}

// Outcome is how far some picks got.
type Outcome struct {
	Head objects.Revision
	// Made counts the commits that were added. Dropped lists those whose changes were there already.
	Made       int
	Dropped    []graph.Commit
	Neighbours []string

	// If one had conflicts, it is Stopped, with the message that its copy is to have. Result is its merge, and Rest is those after it.
	Stopped *graph.Commit
	Result  merge.Result
	Rest    []objects.ID
}

// Onto copies commits, in order, until one conflicts.
func (p Picker) Onto(head objects.Revision, commits []objects.ID) (Outcome, error) {
	o := Outcome{Head: head}
	for i, id := range commits {
		c, err := p.Graph.Commit(id)
		if err != nil {
			return Outcome{}, err
		}
		if p.IsRebase && slices.Equal(c.Parents, []objects.ID{o.Head.Commit}) {
			o.Head = c.Revision()
			continue
		}
		onto, err := objects.SnapshotOf(p.Batch, o.Head)
		if err != nil {
			return Outcome{}, err
		}
		result, wasEmpty, err := p.Merge(onto, c)
		if err != nil {
			return Outcome{}, err
		}
		if p.NoteOrigin {
			c.Message = strings.TrimRight(c.Message, "\n") + "\n\n(cherry picked from commit " + id.String() + ")\n"
		}
		o.Neighbours = append(o.Neighbours, result.Neighbours...)
		switch {
		case len(result.Conflicts) > 0:
			o.Stopped = &c
			o.Result = result
			o.Rest = commits[i+1:]
			return o, nil
		case result.Snapshot == onto && (!wasEmpty || !p.IsRebase):
			o.Dropped = append(o.Dropped, c)
		default:
			o.Made++
			o.Head, err = p.Ledger.NewCopy(p.Batch, result.Snapshot, c.Commit, o.Head)
			if err != nil {
				return Outcome{}, err
			}
		}
	}
	return o, nil
}

// Check refuses commits that could not all be picked, so that a sequence never stops at one for good.
func (p Picker) Check(commits []objects.ID) error {
	for _, id := range commits {
		c, err := p.Graph.Commit(id)
		if err != nil {
			return err
		}
		if _, err := p.Parent(c); err != nil {
			return err
		}
	}
	return nil
}

// Merge lays a commit's changes on a snapshot, and reports whether it had none.
func (p Picker) Merge(onto objects.Snapshot, c graph.Commit) (_ merge.Result, wasEmpty bool, err error) {
	parent, err := p.Parent(c)
	if err != nil {
		return merge.Result{}, false, err
	}
	before, after, err := objects.SnapshotsOf(p.Batch, parent, c.Revision())
	if err != nil {
		return merge.Result{}, false, err
	}
	if err := ledger.CheckRepeats(p.Batch, "picking "+c.ID.Short(), before, after); err != nil {
		return merge.Result{}, false, err
	}
	rules := p.Rules
	rules.Directories = true
	result, err := merge.Snapshots(p.Batch, &before, onto, after, rules)
	return result, before == after, err
}

// Parent is what a commit's changes are taken from. It is zero for a first commit.
func (p Picker) Parent(c graph.Commit) (objects.Revision, error) {
	switch {
	case len(c.Parents) < 2:
		return p.Graph.FirstParent(c.Commit)
	case p.Mainline < 1 || p.Mainline > len(c.Parents):
		return objects.Revision{}, fault.New(fault.ErrInvalid, "%s is a merge of %d parents", c.ID.Short(), len(c.Parents)).Try(nextstep.NameMainline)
	}
	return p.Graph.Revision(c.Parents[p.Mainline-1])
}
