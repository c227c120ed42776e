package repo

import (
	"errors"
	"fmt"
	"slices"

	"github.com/snap/snap/objects"
)

// errGraftKnown reports a sound graft that gives its commit no more parents than it has already.
var errGraftKnown = errors.New("the graft is known")

// checkGraft judges the claim that cut is to be read as twin, in a store that has these twins. Every graft
// passes through it, wherever it comes from. A twin is read in another commit's place, so it must say what
// that commit says, and have no parent that descends from it.
func checkGraft(r objects.Reader, twins map[ID]ID, cut, twin ID) error {
	original, err := objects.ReadCommit(r, cut)
	if err != nil {
		return err
	}
	offered, err := objects.ReadCommit(r, twin)
	if err != nil {
		return err
	}
	if !isTwin(original, offered) {
		return &objects.CorruptError{Kind: objects.KindCommit, ID: twin, Reason: fmt.Sprintf("it is no twin of commit %s", cut.Short())}
	}
	if id, known := twins[cut]; known {
		present, err := objects.ReadCommit(r, id)
		if err != nil {
			return err
		}
		if len(present.Parents) >= len(offered.Parents) {
			return errGraftKnown
		}
	}
	loops, err := leadsTo(r, twins, offered.Parents, cut)
	if err != nil {
		return err
	}
	if loops {
		return errOwnAncestor(cut)
	}
	return nil
}

func errOwnAncestor(commit ID) error {
	return &objects.CorruptError{Kind: objects.KindCommit, ID: commit, Reason: "a graft makes it its own ancestor"}
}

func isTwin(cut, twin objects.Commit) bool {
	sameAuthor := cut.Author.Name == twin.Author.Name && cut.Author.Email == twin.Author.Email && cut.Author.When.Equal(twin.Author.When)
	sameContent := cut.Snapshot == twin.Snapshot && cut.Message == twin.Message && cut.Origin.Annex == twin.Origin.Annex
	return cut.Shallow && sameAuthor && sameContent && len(cut.Parents) <= len(twin.Parents)
}

// leadsTo reports whether a cut commit is in the history of from, as read with these twins.
func leadsTo(r objects.Reader, twins map[ID]ID, from []ID, cut ID) (bool, error) {
	seen := map[ID]bool{}
	stack := slices.Clone(from)
	for len(stack) > 0 && !seen[cut] {
		id := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if seen[id] {
			continue
		}
		seen[id] = true
		twin, isCut := twins[id]
		if isCut {
			id = twin
		}
		c, err := objects.ReadCommit(r, id)
		if err != nil {
			return false, err
		}
		if isCut || c.Generation >= objects.CutGeneration {
			stack = append(stack, c.Parents...)
		}
	}
	return seen[cut], nil
}
