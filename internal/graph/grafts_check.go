package graph

import (
	"errors"
	"slices"

	"github.com/snap/snap/objects"
)

// ErrGraftKnown reports a sound graft that gives its commit no more parents than it has already.
var ErrGraftKnown = errors.New("the graft is known")

// Check judges the claim that cut is to be read as replacement, in a store that has these grafts. Every graft
// passes through it, wherever it comes from. A replacement is read in another commit's place, so it must
// say what that commit says, and have no parent that descends from it.
func (known Replacements) Check(r objects.Reader, cut, replacement objects.ID) error {
	original, err := objects.ReadCommit(r, cut)
	if err != nil {
		return err
	}
	offered, err := objects.ReadCommit(r, replacement)
	if err != nil {
		return err
	}
	if !canReplace(original, offered) {
		return &objects.CorruptError{Kind: objects.KindCommit, ID: replacement, Reason: "it cannot stand in for commit " + cut.Short()}
	}
	if id, found := known[cut]; found {
		present, err := objects.ReadCommit(r, id)
		if err != nil {
			return err
		}
		if len(present.Parents) >= len(offered.Parents) {
			return ErrGraftKnown
		}
	}
	loops, err := known.leadTo(r, offered.Parents, cut)
	if err != nil {
		return err
	}
	if loops {
		return errOwnAncestor(cut)
	}
	return nil
}

func errOwnAncestor(commit objects.ID) error {
	return &objects.CorruptError{Kind: objects.KindCommit, ID: commit, Reason: "a graft makes it its own ancestor"}
}

func canReplace(cut, other objects.Commit) bool {
	sameAuthor := cut.Author.Name == other.Author.Name && cut.Author.Email == other.Author.Email && cut.Author.When.Equal(other.Author.When)
	sameContent := cut.Snapshot == other.Snapshot && cut.Message == other.Message && cut.Origin.Annex == other.Origin.Annex
	return cut.Shallow && sameAuthor && sameContent && len(cut.Parents) <= len(other.Parents)
}

// leadTo reports whether a cut commit is in the history of from, as read with these grafts.
func (known Replacements) leadTo(r objects.Reader, from []objects.ID, cut objects.ID) (bool, error) {
	seen := map[objects.ID]bool{}
	stack := slices.Clone(from)
	for len(stack) > 0 && !seen[cut] {
		id := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if seen[id] {
			continue
		}
		seen[id] = true
		replacement, isCut := known[id]
		if isCut {
			id = replacement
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
