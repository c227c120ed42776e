package undo

import (
	"errors"
	"slices"
	"time"

	"github.com/snap/snap/internal/checkpoint"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/objects"
)

// History is a directory's actions beside its commits.
type History struct {
	Graph   graph.Graph
	Head    objects.Revision
	Actions []checkpoint.Action // newest first
}

// Where lists the actions that match, but for those that only saved files.
func (h History) Where(matches func(checkpoint.Action) bool) []checkpoint.Action {
	return slices.DeleteFunc(slices.Clone(h.Actions), func(a checkpoint.Action) bool { return a.Kind == checkpoint.Displaced || !matches(a) })
}

// madeOneOf returns a test of whether an action made one of some commits.
func madeOneOf(commits []graph.Commit) func(checkpoint.Action) bool {
	ids, spans := map[objects.ID]bool{}, map[string]bool{}
	for _, c := range commits {
		ids[c.ID] = true
		if c.Span != nil {
			spans[c.Span.ID] = true
		}
	}
	return func(a checkpoint.Action) bool { return !a.Commit.IsZero() && ids[a.Commit] || spans[a.Owner()] }
}

// OfCommits lists the actions that made some commits.
func (h History) OfCommits(commits []graph.Commit) []checkpoint.Action {
	return h.Where(madeOneOf(commits))
}

// OfRun lists the actions of a run, given its commits. What a run did to private files is there on every label.
func (h History) OfRun(run string, commits []graph.Commit) []checkpoint.Action {
	made := madeOneOf(commits)
	return h.Where(func(a checkpoint.Action) bool { return string(a.Run) == run || made(a) })
}

// NewestAt returns the newest checkpoint that was taken while the directory was on a commit, with its action.
// The action is zero if there is none, and the checkpoint alone is if it has expired.
func (h History) NewestAt(c graph.Commit) (checkpoint.Action, checkpoint.Checkpoint) {
	made := madeOneOf([]graph.Commit{c})
	for _, a := range h.Where(func(a checkpoint.Action) bool { return made(a) || a.Base == c.ID }) {
		if !a.IsOpen() && (made(a) || !a.Commits) {
			return a, a.After
		}
		if a.Base == c.ID {
			return a, a.Before
		}
	}
	return checkpoint.Action{}, checkpoint.Checkpoint{}
}

// Since lists the actions that began on a commit from to up to the head. Of those that began
// on to itself and made no commit, it lists only the ones after a time.
func (h History) Since(to objects.Revision, after time.Time) ([]checkpoint.Action, error) {
	if to.Commit.IsZero() || h.Head.IsZero() {
		return nil, nil
	}
	isEarlier, err := h.Graph.IsAncestor(to, h.Head)
	if err != nil || !isEarlier {
		return nil, err
	}
	var commits []graph.Commit
	isLater := map[objects.ID]bool{}
	for c, err := range h.Graph.Walk(graph.Range{Tips: []objects.ID{h.Head.Commit}, Hidden: []objects.ID{to.Commit}}) {
		if err != nil {
			return nil, err
		}
		commits = append(commits, c)
		isLater[c.ID] = true
	}
	made := madeOneOf(commits)
	return h.Where(func(a checkpoint.Action) bool {
		if a.Commits {
			return made(a)
		}
		return isLater[a.Base] || a.Base == to.Commit && a.At.After(after)
	}), nil
}

// LastWithoutCommit returns the action that a revert with no argument takes back, if that made no commit. It passes
// over those that changed nothing of note, and those that a revert has found nothing to do about.
func (h History) LastWithoutCommit() (checkpoint.Action, error) {
	tried := map[string]bool{}
	for _, a := range h.Actions {
		switch {
		case a.Kind == checkpoint.Unowned:
		case a.Commits:
			return checkpoint.Action{}, nil
		case a.Kind == checkpoint.Displaced || tried[a.ID]:
		case !a.Summary.Matters():
			for _, id := range a.Undoes {
				tried[id] = len(a.Paths) == 0
			}
		default:
			isLast, err := h.nobodyCommittedAfter(a)
			if err != nil || !isLast {
				return checkpoint.Action{}, err
			}
			return a, nil
		}
	}
	return checkpoint.Action{}, nil
}

// LastSpan returns the newest action that made a commit, if that is a span and no person has committed here since.
// After git has moved, a revert with no argument means that span, though the head may be another's or on another branch.
func (h History) LastSpan() (checkpoint.Action, error) {
	i := slices.IndexFunc(h.Actions, func(a checkpoint.Action) bool { return a.Commits && a.Kind != checkpoint.Unowned })
	if i < 0 || h.Actions[i].Kind != checkpoint.Span || h.Actions[i].GitHead == "" {
		return checkpoint.Action{}, nil
	}
	isLast, err := h.nobodyCommittedAfter(h.Actions[i])
	if err != nil || !isLast {
		return checkpoint.Action{}, err
	}
	return h.Actions[i], nil
}

// nobodyCommittedAfter reports whether only the action's commits and snap's own lie between an action's base and the head.
func (h History) nobodyCommittedAfter(a checkpoint.Action) (bool, error) {
	at := h.Head.Commit
	for at != a.Base {
		if at.IsZero() { // It began on another label, and this one has only snap's commits.
			return a.GitHead != "", nil
		}
		c, err := h.Graph.Commit(at)
		if err != nil {
			return false, err
		}
		if a.GitHead != "" && c.Committer.When.Before(a.At) { // git has gone to another branch.
			return true, nil
		}
		isOwn := c.Span != nil && c.Span.ID == a.Owner()
		if !isOwn && !ledger.IsAutomatic(c.Commit) && !ledger.IsCarried(c.Commit) {
			return false, nil
		}
		at = objects.ID{}
		if len(c.Parents) > 0 {
			at = c.Parents[0]
		}
	}
	return true, nil
}

// Reverts finds the commits that have been undone for good. Undoing one again could only do harm, such as to a later file like its own.
type Reverts map[string]uint64 // For each span, the generation of the commit that undid it.

// Reverts looks at those whose commits are behind the head.
func (h History) Reverts() (Reverts, error) {
	undone := checkpoint.Undone(h.Actions)
	byID := map[string]checkpoint.Action{}
	for _, a := range h.Actions {
		byID[a.ID] = a
	}
	reverts := Reverts{}
	for _, a := range h.Actions {
		if len(a.Undoes) == 0 || len(a.Paths) > 0 || a.Commit.IsZero() || undone[a.ID] {
			continue
		}
		c, err := h.Graph.Commit(a.Commit)
		if errors.Is(err, fault.ErrNotFound) {
			continue
		}
		if err != nil {
			return nil, err
		}
		isBehind, err := h.Graph.IsAncestor(c.Revision(), h.Head)
		if err != nil {
			return nil, err
		}
		if !isBehind {
			continue
		}
		for _, id := range a.Undoes {
			span := byID[id].Owner()
			reverts[span] = max(reverts[span], c.Generation)
		}
	}
	return reverts, nil
}

// Cover reports whether a commit has been undone.
func (r Reverts) Cover(c graph.Commit) bool { return c.Span != nil && c.Generation < r[c.Span.ID] }
