// Package gitship puts the net change of some runs on a git commit, without anybody else's work.
package gitship

import (
	"maps"
	"slices"

	"github.com/snap/snap/internal/gitbridge"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

// Change is what is to be shipped. Its snapshots hold only the files that it touches.
type Change struct {
	From, To objects.Snapshot
	Store    objects.ReadWriter
	Staging  gitbridge.Staging
	Rules    merge.Options
}

// Plan is a change as it would be on one commit.
type Plan struct {
	Onto gitbridge.Hash
	// Before and After hold only the files that the change touches, as they would be on disk.
	Before, After objects.Snapshot
	Changes       []objects.Change
	Conflicts     []merge.Conflict
	Ignored       []string // The new files that are left out because git ignores them.
}

// PlanOn merges the change into a commit. It writes nothing to git.
func (c Change) PlanOn(onto gitbridge.Hash) (Plan, error) {
	from, err := c.asGitSees(c.From)
	if err != nil {
		return Plan{}, err
	}
	to, err := c.asGitSees(c.To)
	if err != nil {
		return Plan{}, err
	}
	var paths []string
	for _, path := range slices.Concat(slices.Collect(maps.Keys(from)), slices.Collect(maps.Keys(to))) {
		if from[path].Same(to[path]) {
			delete(from, path)
			delete(to, path)
		} else {
			paths = append(paths, path)
		}
	}
	inGit, err := c.Staging.Checkout.FilesAt(c.Store, onto, paths)
	if err != nil {
		return Plan{}, err
	}

	p := Plan{Onto: onto}
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		if !inGit[path].Exists() && c.Staging.LeavesOut(path) {
			p.Ignored = append(p.Ignored, path)
			delete(from, path)
			delete(to, path)
		}
	}
	var sides [3]objects.Snapshot
	for i, files := range []map[string]objects.Entry{from, inGit, to} {
		sides[i], err = trees.OfFiles(c.Store, files)
		if err != nil {
			return Plan{}, err
		}
	}
	p.Before = sides[1]
	merged, err := merge.Snapshots(c.Store, &sides[0], p.Before, sides[2], c.Rules)
	if err != nil {
		return Plan{}, err
	}
	p.After = merged.Snapshot
	p.Conflicts = merged.Conflicts
	changes, err := objects.Diff(c.Store, p.Before.Files, p.After.Files)
	p.Changes = slices.DeleteFunc(changes, func(c objects.Change) bool { return c.From.Type == objects.Dir || c.To.Type == objects.Dir })
	return p, err
}

// asGitSees lists a snapshot's files with only as much of each mode as git keeps.
func (c Change) asGitSees(s objects.Snapshot) (map[string]objects.Entry, error) {
	files, err := trees.FilesOf(c.Store, s)
	for path, e := range files {
		e.Mode = e.Mode.ExecutableOnly(e.Type)
		files[path] = e
	}
	return files, err
}

// OtherEdits lists what `git status` does, but for the files that are on disk just as the plan has them. now is those on disk.
func (c Change) OtherEdits(p Plan, now objects.Snapshot, r objects.Reader) ([]string, error) {
	dirty, err := c.Staging.Checkout.Dirty()
	if err != nil {
		return nil, err
	}
	shipped := map[string]objects.Entry{}
	for _, change := range p.Changes {
		shipped[change.Path] = change.To
	}
	var others []string
	for _, path := range dirty {
		onDisk, err := objects.Lookup(r, now.Files, path)
		if err != nil {
			return nil, err
		}
		if e, isShipped := shipped[path]; !isShipped || e.ID != onDisk.ID {
			others = append(others, path)
		}
	}
	return others, nil
}
