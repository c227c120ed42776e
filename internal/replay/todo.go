package replay

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/patch"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

// ToRebase lists, oldest first, the commits that head has and upstream lacks. As in git it leaves out merges, and
// returns apart those whose changes upstream has under another id. Any more commits that are hidden are left out too.
func ToRebase(g graph.Graph, head, upstream objects.ID, hidden ...objects.ID) (todo []objects.ID, applied []graph.Commit, err error) {
	own, err := listed(g, graph.Range{Tips: []objects.ID{head}, Hidden: append([]objects.ID{upstream}, hidden...)})
	if err != nil || len(own) == 0 {
		return nil, nil, err
	}
	theirs, err := listed(g, graph.Range{Tips: []objects.ID{upstream}, Hidden: []objects.ID{head}})
	if err != nil {
		return nil, nil, err
	}
	byPaths := map[string][]graph.Commit{}
	for _, c := range slices.DeleteFunc(theirs, isMerge) {
		_, paths, err := changesOf(g, c)
		if err != nil {
			return nil, nil, err
		}
		byPaths[paths] = append(byPaths[paths], c)
	}
	for _, c := range slices.DeleteFunc(oldestFirst(own), isMerge) {
		isApplied, err := hasEquivalent(g, c, byPaths)
		switch {
		case err != nil:
			return nil, nil, err
		case isApplied:
			applied = append(applied, c)
		default:
			todo = append(todo, c.ID)
		}
	}
	return todo, applied, nil
}

func isMerge(c graph.Commit) bool { return len(c.Parents) > 1 }

func listed(g graph.Graph, r graph.Range) (commits []graph.Commit, err error) {
	for c, err := range g.Walk(r) {
		if err != nil {
			return nil, err
		}
		commits = append(commits, c)
	}
	return commits, nil
}

// oldestFirst keeps each line of history together, with a merge's first parent's ahead of its second's. The tip is the first of commits.
func oldestFirst(commits []graph.Commit) []graph.Commit {
	byID, children := map[objects.ID]graph.Commit{}, map[objects.ID]int{}
	for _, c := range commits {
		byID[c.ID] = c
		for _, parent := range c.Parents {
			children[parent]++
		}
	}
	var order []graph.Commit
	for ready := commits[:1:1]; len(ready) > 0; {
		c := ready[len(ready)-1]
		ready = ready[:len(ready)-1]
		order = append(order, c)
		for _, id := range c.Parents {
			children[id]--
			if parent, isListed := byID[id]; isListed && children[id] == 0 {
				ready = append(ready, parent)
			}
		}
	}
	slices.Reverse(order)
	return order
}

// changesOf lists what a commit changed, and gives its paths as one key.
func changesOf(g graph.Graph, c graph.Commit) (changes []objects.Change, paths string, err error) {
	parent, err := g.FirstParent(c.Commit)
	if err != nil {
		return nil, "", err
	}
	before, after, err := objects.SnapshotsOf(g.Objects(), parent, c.Revision())
	if err != nil {
		return nil, "", err
	}
	changes, err = objects.Diff(g.Objects(), before.Files, after.Files)
	var key strings.Builder
	for _, change := range changes {
		key.WriteString(change.Path + "\x00")
	}
	if before.Keys != after.Keys { // Such a commit is only like itself.
		key.WriteString(c.ID.String())
	}
	return changes, key.String(), err
}

// hasEquivalent reports whether any of some commits, which are keyed by the paths that they changed, has the patch that c has.
func hasEquivalent(g graph.Graph, c graph.Commit, byPaths map[string][]graph.Commit) (bool, error) {
	changes, paths, err := changesOf(g, c)
	if err != nil || paths == "" || len(byPaths[paths]) == 0 {
		return false, err
	}
	own, err := patchID(g.Objects(), changes)
	if err != nil {
		return false, err
	}
	for _, other := range byPaths[paths] {
		changes, _, err := changesOf(g, other)
		if err != nil {
			return false, err
		}
		id, err := patchID(g.Objects(), changes)
		if err != nil {
			return false, err
		}
		if id == own {
			return true, nil
		}
	}
	return false, nil
}

// patchID is the same for two patches that differ only in line numbers. Unlike git's it heeds white space, which can matter.
func patchID(r objects.Reader, changes []objects.Change) (objects.ID, error) {
	var id objects.ID
	open := merge.StoreOpener(r)
	for _, c := range changes {
		digest := bytes.NewBuffer(id[:])
		fmt.Fprintln(digest, c.From.Type, c.To.Type, c.From.Mode^c.To.Mode)
		hunks, err := patch.Hunks(c, open)
		if err != nil {
			return objects.ID{}, err
		}
		for _, h := range hunks {
			digest.WriteString("@\n" + h.Body)
		}
		if len(hunks) == 0 {
			fmt.Fprintln(digest, c.From.ID, c.To.ID)
		}
		id = objects.Sum(objects.KindChunk, digest.Bytes())
	}
	return id, nil
}

// WithoutCopied leaves out each commit that a later one of commits is a copy of, or another copy of. Carried commits are no copies here.
func WithoutCopied(g graph.Graph, commits []graph.Commit) ([]graph.Commit, error) {
	isPicked := func(c graph.Commit) bool { return ledger.IsCopy(c.Commit) && !ledger.IsCarried(c.Commit) }
	originOf := func(c graph.Commit) string { return fmt.Sprint(c.Span.ID, c.Author.When.UnixMilli()) }
	hasCopy := map[string]bool{}
	for _, c := range commits {
		hasCopy[originOf(c)] = hasCopy[originOf(c)] || isPicked(c)
	}
	newest := map[string]graph.Commit{}
	keys := map[objects.ID]string{}
	for _, c := range commits {
		if !hasCopy[originOf(c)] || ledger.IsCarried(c.Commit) {
			continue
		}
		_, paths, err := changesOf(g, c) // A span can make several commits in a millisecond, but not to the same paths.
		if err != nil {
			return nil, err
		}
		key := originOf(c) + paths
		keys[c.ID] = key
		if other, seen := newest[key]; !seen || c.Committer.When.After(other.Committer.When) {
			newest[key] = c
		}
	}
	return slices.DeleteFunc(slices.Clone(commits), func(c graph.Commit) bool { return keys[c.ID] != "" && newest[keys[c.ID]].ID != c.ID }), nil
}
