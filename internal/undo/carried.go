package undo

import (
	"slices"

	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

// When git takes a span's lines away and brings them back, they are recorded again under that span. An undo takes
// the later commit out first. Of the earlier one, it must then take out only what had never left.

// carriedPaths says, for each commit, in which paths a later one repeats it. The commits are newest first.
// Commits that git brought back in one go are different parts of their span, and do not repeat each other.
func carriedPaths(g graph.Graph, commits []graph.Commit) (map[objects.ID][]string, error) {
	byCommit := map[objects.ID][]string{}
	var series map[objects.ID]bool // The carried commits that came back together with the present one.
	// These hold each span's carried paths: those in the series, and those in later ones.
	inSeries := map[string][]string{}
	repeated := map[string][]string{}
	for _, c := range commits {
		if c.Span == nil {
			continue
		}
		if !series[c.ID] {
			for span, paths := range inSeries {
				repeated[span] = append(repeated[span], paths...)
			}
			clear(inSeries)
			var err error
			series, err = carriedUpTo(g, c)
			if err != nil {
				return nil, err
			}
		}
		byCommit[c.ID] = repeated[c.Span.ID]
		if !ledger.IsCarried(c.Commit) {
			continue
		}
		after, before, err := ends(g, c, c)
		if err != nil {
			return nil, err
		}
		err = objects.EachChange(g.Objects(), before.Files, after.Files, nil, func(change objects.Change) error {
			inSeries[c.Span.ID] = append(inSeries[c.Span.ID], change.Path)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return byCommit, nil
}

// carriedUpTo returns the unbroken series of carried commits that ends with c. It is empty if c was not carried.
func carriedUpTo(g graph.Graph, c graph.Commit) (_ map[objects.ID]bool, err error) {
	series := map[objects.ID]bool{}
	for ledger.IsCarried(c.Commit) && len(c.Parents) > 0 {
		series[c.ID] = true
		c, err = g.Commit(c.Parents[0])
		if err != nil {
			return nil, err
		}
	}
	return series, nil
}

// takeOutOf undoes the step in the result of undoing later ones.
func (st step) takeOutOf(s objects.ReadWriter, now merge.Result, rules merge.Options) (merge.Result, error) {
	st, err := st.withoutRepeatedHunks(s, now)
	if err != nil {
		return merge.Result{}, err
	}
	merged, err := merge.Snapshots(s, &st.after, now.Snapshot, st.before, rules)
	if err != nil || len(st.carried) == 0 {
		return merged, err
	}

	// In the carried paths that are left, what no longer applies is no conflict.
	rules.Prefer = merge.Ours
	rules.Strict = true // Otherwise lines that are back already could come back twice.
	remainder, err := merge.Snapshots(s, &st.after, now.Snapshot, st.before, rules)
	if err != nil {
		return merge.Result{}, err
	}
	carried := trees.SetOf(st.carried...)
	merged.Conflicts = slices.DeleteFunc(merged.Conflicts, func(c merge.Conflict) bool { return !c.Key && carried[c.Path] })
	merged.Neighbours = slices.DeleteFunc(merged.Neighbours, carried.Holds)
	merged.Snapshot, err = trees.Splice(s, merged.Snapshot, remainder.Snapshot, st.carried)
	return merged, err
}

// withoutRepeatedHunks returns the step with only those hunks of its carried files that are still to be undone.
// A file that is binary, is missing or already has a conflict cannot be compared by line, so it stays in carried.
func (st step) withoutRepeatedHunks(s objects.ReadWriter, now merge.Result) (_ step, err error) {
	if len(st.carried) == 0 {
		return st, nil
	}
	paths := trees.SetOf(st.carried...).Sorted()
	st.carried = nil
	files := objects.NewEditor(s, st.before.Files)
	for _, path := range paths {
		hasConflict := slices.ContainsFunc(now.Conflicts, func(c merge.Conflict) bool { return !c.Key && c.Path == path })
		if hasConflict {
			st.carried = append(st.carried, path)
			continue
		}
		file, isText, err := readVersions(s, path, st.before, st.after, now.Snapshot)
		if err != nil {
			return step{}, err
		}
		if !isText {
			st.carried = append(st.carried, path)
			continue
		}
		blob, err := objects.WriteBytes(s, file.beforeRemainingHunks())
		if err != nil {
			return step{}, err
		}
		if err := files.Set(path, objects.FileEntry(blob, file.mode)); err != nil {
			return step{}, err
		}
	}
	st.before.Files, err = files.Tree()
	return st, err
}
