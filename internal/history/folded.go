package history

import (
	"errors"
	"slices"

	"github.com/snap/snap/internal/repeats"
	"github.com/snap/snap/objects"
)

// A commit that repeats folders past [repeats.Copied] is folded: each repeat is one change, under the
// folder's path. Which paths it wrote is then looked up in its trees, and no rename is followed through it.

// errRepetitive stops the listing of a commit that must be folded.
var errRepetitive = errors.New("the commit repeats too many folders to list")

// measureAfter is how many changes a commit has before it is worth looking for repeats in it.
const measureAfter = 10_000

// checkRepeats fails with errRepetitive if a change must be folded.
func checkRepeats(r objects.Reader, change repeats.Pair) error {
	meter := repeats.NewMeter(r)
	if err := meter.Add(change); err != nil {
		return err
	}
	if meter.Total.Paths > meter.Allowance(repeats.Copied) {
		return errRepetitive
	}
	return nil
}

// fold lists a commit's changes with each repeat as one, and counts the further files that those stand for.
func fold(r objects.Reader, parents []objects.ID, tree objects.ID) (changes []Change, unlisted int64, err error) {
	meter := repeats.NewMeter(r)
	if err := meter.Add(repeats.Pair{From: parents[0], To: tree}); err != nil {
		return nil, 0, err
	}
	listed := map[repeats.Pair]bool{}
	err = objects.Compare(r, parents[0], tree, func(c objects.Change) error {
		folder := repeats.Pair{From: c.From.Subtree(), To: c.To.Subtree()}
		if folder.From != folder.To && !listed[folder] {
			listed[folder] = true
			return nil
		}
		_, wrote, err := changeAt(r, parents, tree, c.Path)
		if err != nil {
			return err
		}
		if wrote {
			changes = append(changes, Change{Path: c.Path, Status: c.Status()})
			unlisted = min(unlisted+max(meter.SizeOf(folder).Files-1, 0), meter.Total.Files)
		}
		return objects.Skip
	})
	return changes, unlisted, err
}

// changeAt reports whether tree differs at path from every one of its parents, and how from the first.
func changeAt(r objects.Reader, parents []objects.ID, tree objects.ID, path string) (c objects.Change, wrote bool, err error) {
	c.Path = path
	if c.To, err = objects.Lookup(r, tree, path); err != nil {
		return c, false, err
	}
	for _, parent := range slices.Backward(parents) {
		c.From, err = objects.Lookup(r, parent, path)
		if err != nil || c.From.Same(c.To) {
			return c, false, err
		}
	}
	return c, true, nil
}

type foldedCommit struct {
	id objects.ID
	at place
}

func (x *Index) foldedCommits() ([]foldedCommit, error) {
	return list(x, "SELECT n, chain, clock, id FROM _folded CROSS JOIN _commits USING (n)", nil,
		func(f *foldedCommit) []any { return append(f.at.fields(), hexID{to: &f.id}) })
}

// changeAt reports whether the commit wrote path, and how.
func (f foldedCommit) changeAt(r objects.Reader, path string) (objects.Change, bool, error) {
	c, err := objects.ReadCommit(r, f.id)
	if err != nil {
		return objects.Change{}, false, err
	}
	before, now, err := snapshotsOf(r, c)
	if err != nil {
		return objects.Change{}, false, err
	}
	var parents []objects.ID
	for _, parent := range before {
		parents = append(parents, parent.Files)
	}
	return changeAt(r, parents, now.Files, path)
}
