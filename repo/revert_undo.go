package repo

import (
	"maps"
	"slices"
	"strings"

	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

// undo is a revert that has been worked out.
type undo struct {
	merge.Result
	commits []Commit
	steps   []undoStep // newest first
	what    string
	message string
}

// undoStep is one stretch of history to take back.
type undoStep struct{ after, before objects.Snapshot }

// undoSteps makes one step of each unbroken series in commits, which are newest first.
func (s *Store) undoSteps(r objects.Reader, commits []Commit) (steps []undoStep, err error) {
	for len(commits) > 0 {
		n := 1
		for n < len(commits) && len(commits[n-1].Parents) > 0 && commits[n-1].Parents[0] == commits[n].ID {
			n++
		}
		parent, err := s.firstParent(commits[n-1].Commit)
		if err != nil {
			return nil, err
		}
		after, before, err := snapshots(r, commits[0].Revision(), parent)
		if err != nil {
			return nil, err
		}
		steps, commits = append(steps, undoStep{after, before}), commits[n:]
	}
	return steps, nil
}

// invert takes the steps out of now, each by a three-way merge from its end towards its start.
func invert(b objects.ReadWriter, now objects.Snapshot, steps []undoStep, rules merge.Options) (merge.Result, error) {
	all := merge.Result{Snapshot: now}
	for _, step := range steps {
		merged, err := merge.Snapshots(b, &step.after, all.Snapshot, step.before, rules)
		if err != nil {
			return all, err
		}
		for _, c := range merged.Conflicts {
			if !slices.ContainsFunc(all.Conflicts, func(seen Conflict) bool { return seen.Path == c.Path && seen.Key == c.Key }) {
				all.Conflicts = append(all.Conflicts, c)
			}
		}
		all.Snapshot, all.Neighbours = merged.Snapshot, append(all.Neighbours, merged.Neighbours...)
	}
	slices.Sort(all.Neighbours)
	all.Neighbours = slices.Compact(all.Neighbours)
	return all, nil
}

// limit keeps only the part of an undo that lies within paths.
func (u *undo) limit(b objects.ReadWriter, now objects.Snapshot, paths []string) (err error) {
	if err := requirePaths(b, paths, now, u.Snapshot); err != nil {
		return err
	}
	first, rest, _ := strings.Cut(u.message, "\n")
	u.message = strings.TrimSpace(first + " in " + some(paths) + "\n" + rest)
	inside, err := u.withRenames(b, paths)
	if err != nil {
		return err
	}
	u.Neighbours = slices.DeleteFunc(u.Neighbours, func(path string) bool { return !inside.holds(path) })
	u.Conflicts = slices.DeleteFunc(u.Conflicts, func(c Conflict) bool {
		return c.Key || !inside.holds(c.Path) && !inside.holds(c.OursPath) && !inside.holds(c.TheirsPath)
	})
	for _, c := range u.Conflicts { // A conflict may have set a file aside under another name.
		inside.add(c.OursPath)
		inside.add(c.TheirsPath)
	}
	u.Snapshot, err = graft(b, now, u.Snapshot, slices.Sorted(maps.Keys(inside)))
	return err
}

// withRenames adds to paths the other names that the steps give their files. To undo
// half of a rename would delete the file, with all later work on it, or double it.
func (u *undo) withRenames(r objects.Reader, paths []string) (pathGroup, error) {
	others := map[string][]string{}
	for _, step := range u.steps {
		changes, err := objects.Diff(r, step.after.Files, step.before.Files)
		if err == nil {
			changes, err = merge.Renames(changes, merge.StoreOpener(r))
		}
		if err != nil {
			return nil, err
		}
		for _, c := range changes {
			if c.OldPath != "" {
				others[c.OldPath], others[c.Path] = append(others[c.OldPath], c.Path), append(others[c.Path], c.OldPath)
			}
		}
	}
	inside := pathGroup{}
	for _, path := range paths {
		inside.add(path)
	}
	for todo := slices.Collect(maps.Keys(others)); len(todo) > 0; todo = todo[1:] {
		for _, other := range others[todo[0]] {
			if inside.holds(todo[0]) && inside.add(other) {
				todo = append(todo, other)
			}
		}
	}
	return inside, nil
}

// pathGroup is paths other than the root, each of which stands for all that lies beneath it.
type pathGroup map[string]bool

func (g pathGroup) holds(path string) bool {
	for path != "" && !g[path] {
		path = objects.Parent(path)
	}
	return path != ""
}

// add reports whether path was new.
func (g pathGroup) add(path string) bool {
	if path == "" || g.holds(path) {
		return false
	}
	g[path] = true
	return true
}
