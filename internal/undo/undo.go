package undo

import (
	"cmp"
	"maps"
	"slices"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/hunks"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

// Plan is an undo that has been worked out.
type Plan struct {
	merge.Result
	now   objects.Snapshot
	steps []step // newest first
}

// step is one stretch of history to take back.
type step struct {
	after, before objects.Snapshot
	// carried lists the paths in which a later commit repeats this one, because git took its lines away and brought them back.
	carried []string
}

// To is the plan that goes back from now to an earlier snapshot.
func To(now, earlier objects.Snapshot) Plan {
	return Plan{Result: merge.Result{Snapshot: earlier}, now: now, steps: []step{{after: now, before: earlier}}}
}

// Commits is the plan that takes commits, which are newest first, out of now. What it makes goes to s.
func Commits(g graph.Graph, s objects.ReadWriter, now objects.Snapshot, commits []graph.Commit, rules merge.Options) (Plan, error) {
	steps, err := stepsOf(g, commits)
	if err != nil {
		return Plan{}, err
	}
	return planOf(s, now, steps, rules)
}

// Range is the plan that takes out of now all that the commit to has done since it parted from the commit from.
func Range(g graph.Graph, s objects.ReadWriter, now objects.Snapshot, from, to objects.ID, rules merge.Options) (Plan, error) {
	last, err := g.Revision(to)
	if err != nil {
		return Plan{}, err
	}
	after, err := objects.SnapshotOf(s, last)
	if err != nil {
		return Plan{}, err
	}
	base, err := merge.BaseSnapshot(s, g.Read, from, to)
	if err != nil {
		return Plan{}, err
	}
	return planOf(s, now, []step{{after: after, before: *cmp.Or(base, new(objects.EmptySnapshot()))}}, rules)
}

func planOf(s objects.ReadWriter, now objects.Snapshot, steps []step, rules merge.Options) (Plan, error) {
	rules.Revert = true
	p := Plan{Result: merge.Result{Snapshot: now}, now: now, steps: steps}
	for _, step := range steps {
		merged, err := step.takeOutOf(s, p.Result, rules)
		if err != nil {
			return Plan{}, err
		}
		for _, c := range merged.Conflicts {
			if !slices.ContainsFunc(p.Conflicts, func(seen merge.Conflict) bool { return seen.Path == c.Path && seen.Key == c.Key }) {
				p.Conflicts = append(p.Conflicts, c)
			}
		}
		p.Snapshot = merged.Snapshot
		p.Neighbours = append(p.Neighbours, merged.Neighbours...)
	}
	slices.Sort(p.Neighbours)
	p.Neighbours = slices.Compact(p.Neighbours)
	return p, nil
}

// stepsOf makes one step of each unbroken series in commits. One that a later commit repeats is a step by itself.
func stepsOf(g graph.Graph, commits []graph.Commit) ([]step, error) {
	carried, err := carriedPaths(g, commits)
	if err != nil {
		return nil, err
	}
	joins := func(later, earlier graph.Commit) bool {
		return len(later.Parents) > 0 && later.Parents[0] == earlier.ID && carried[later.ID] == nil && carried[earlier.ID] == nil
	}
	var steps []step
	for len(commits) > 0 {
		n := 1
		for n < len(commits) && joins(commits[n-1], commits[n]) {
			n++
		}
		after, before, err := ends(g, commits[0], commits[n-1])
		if err != nil {
			return nil, err
		}
		steps = append(steps, step{after: after, before: before, carried: carried[commits[0].ID]})
		commits = commits[n:]
	}
	return steps, nil
}

// ends returns the files as the newest of a series left them, and as they were before the oldest.
func ends(g graph.Graph, newest, oldest graph.Commit) (after, before objects.Snapshot, err error) {
	parent, err := g.FirstParent(oldest.Commit)
	if err != nil {
		return after, before, err
	}
	return objects.SnapshotsOf(g.Objects(), newest.Revision(), parent)
}

// ChangesNothing reports whether there is nothing left to undo.
func (p *Plan) ChangesNothing() bool { return p.Snapshot == p.now && len(p.Conflicts) == 0 }

// Limit keeps only the part of the plan that lies within paths.
func (p *Plan) Limit(s objects.ReadWriter, paths []string) error {
	inside, err := p.withRenames(s, paths)
	if err != nil {
		return err
	}
	p.Neighbours = slices.DeleteFunc(p.Neighbours, func(path string) bool { return !inside.Holds(path) })
	p.Conflicts = slices.DeleteFunc(p.Conflicts, func(c merge.Conflict) bool { return c.Key || !slices.ContainsFunc(c.Paths(), inside.Holds) })
	for _, c := range p.Conflicts { // A conflict may have set a file aside under another name.
		inside.Add(c.OursPath)
		inside.Add(c.TheirsPath)
	}
	p.Snapshot, err = trees.Splice(s, p.now, p.Snapshot, inside.Sorted())
	return err
}

// Pick keeps only the chosen parts of the plan. None of them may be in a file that has a conflict.
func (p *Plan) Pick(s objects.ReadWriter, picks []hunks.Pick) (err error) {
	picked := trees.SetOf(hunks.Paths(picks)...)
	for _, c := range p.Conflicts {
		if !c.Key && slices.ContainsFunc(c.Paths(), picked.Holds) {
			return fault.New(fault.ErrInvalid, "later work overlaps in %q, so it cannot be undone in part", c.Path).Try(nextstep.PreferSide)
		}
	}
	p.Conflicts = nil
	p.Neighbours = slices.DeleteFunc(p.Neighbours, func(path string) bool { return !picked.Holds(path) })
	p.Snapshot, err = hunks.Take(s, p.now, p.Snapshot, picks)
	return err
}

// withRenames adds to paths the other names that the steps give their files. To undo
// half of a rename would delete the file, with all later work on it, or double it.
func (p *Plan) withRenames(r objects.Reader, paths []string) (trees.PathSet, error) {
	otherNames := map[string][]string{}
	for _, step := range p.steps {
		changes, err := objects.Diff(r, step.after.Files, step.before.Files)
		if err != nil {
			return nil, err
		}
		changes, err = merge.Renames(changes, merge.StoreOpener(r))
		if err != nil {
			return nil, err
		}
		for _, c := range changes {
			if c.OldPath != "" {
				otherNames[c.OldPath] = append(otherNames[c.OldPath], c.Path)
				otherNames[c.Path] = append(otherNames[c.Path], c.OldPath)
			}
		}
	}
	inside := trees.SetOf(paths...)
	for todo := slices.Collect(maps.Keys(otherNames)); len(todo) > 0; todo = todo[1:] {
		for _, other := range otherNames[todo[0]] {
			if inside.Holds(todo[0]) && inside.Add(other) {
				todo = append(todo, other)
			}
		}
	}
	return inside, nil
}
