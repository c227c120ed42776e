package gitfollow

import (
	"cmp"
	"maps"
	"slices"

	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/objects"
)

// reach is how many commits back from each head [Carry] looks.
const reach = 2000

// Carried is an earlier commit whose changes git brought along.
type Carried struct {
	Original graph.Commit
	Snapshot objects.Snapshot // The files with those changes made again.
}

// Split is a change of git's, in parts.
type Split struct {
	Fresh   objects.Snapshot // The files with only what snap has not seen before.
	Carried []Carried        // They lead from there to the end, oldest first.
	// Unsure lists the conflicted files in which Fresh still has a line that an earlier commit wrote.
	Unsure []string
}

// Carry splits git's change from one snapshot to another. It looks for earlier commits behind heads.
func Carry(g graph.Graph, s objects.ReadWriter, from, to objects.Snapshot, heads []objects.ID) (Split, error) {
	changes, err := objects.Diff(s, from.Files, to.Files)
	if err != nil || len(changes) == 0 {
		return Split{Fresh: to}, err
	}
	c := &carrier{store: s, files: to, model: to, before: map[string]objects.Entry{}, tried: map[string][]objects.Change{}}
	for _, change := range changes {
		if leaf(change.From).Exists() || leaf(change.To).Exists() {
			c.before[change.Path] = leaf(change.From)
		}
	}
	candidates, err := writersBehind(g, heads)
	if err != nil {
		return Split{}, err
	}

	var carried []Carried
	for _, original := range candidates {
		if len(c.before) == 0 {
			break
		}
		with := c.files
		if err := c.takeBack(g, original); err != nil {
			return Split{}, err
		}
		if c.files != with {
			carried = append(carried, Carried{Original: original, Snapshot: with})
		}
	}
	slices.Reverse(carried)
	unsure, err := c.unsure()
	return Split{Fresh: c.files, Carried: carried, Unsure: unsure}, err
}

// unsure lists the files in which git's markers may have kept an earlier commit's lines from being recognised.
func (c *carrier) unsure() ([]string, error) {
	var paths []string
	for _, path := range slices.Sorted(maps.Keys(c.before)) {
		present, err := objects.Lookup(c.store, c.files.Files, path)
		if err != nil {
			return nil, err
		}
		if len(c.tried[path]) == 0 || !hasMarkers(c.store, leaf(present)) {
			continue
		}
		arrived, err := newLines(c.store, c.before[path], leaf(present))
		if err != nil {
			return nil, err
		}
		for _, earlier := range c.tried[path] {
			written, err := newLines(c.store, leaf(earlier.From), leaf(earlier.To))
			if err != nil {
				return nil, err
			}
			if slices.ContainsFunc(written, func(line string) bool { return slices.Contains(arrived, line) }) {
				paths = append(paths, path)
				break
			}
		}
	}
	return paths, nil
}

// writersBehind lists the recent commits that runs and people made, newest first.
func writersBehind(g graph.Graph, heads []objects.ID) ([]graph.Commit, error) {
	var commits []graph.Commit
	seen := map[objects.ID]bool{{}: true}
	for _, id := range heads {
		for n := 0; n < reach && !seen[id]; n++ {
			seen[id] = true
			c, err := g.Commit(id)
			if err != nil {
				return nil, err
			}
			if len(c.Parents) == 0 || c.Origin.Data != "" { // A first snapshot and imported history say nothing of who ran what.
				break
			}
			if !ledger.IsGits(c.Commit) {
				commits = append(commits, c)
			}
			id = c.Parents[0]
		}
	}
	slices.SortStableFunc(commits, func(a, b graph.Commit) int {
		return cmp.Or(b.Committer.When.Compare(a.Committer.When), cmp.Compare(b.Generation, a.Generation))
	})
	return commits, nil
}

// carrier takes earlier commits back out of what git made, one at a time.
type carrier struct {
	store        objects.ReadWriter
	files, model objects.Snapshot
	// before has each path that still has something to explain, as it was before git changed it.
	before map[string]objects.Entry
	tried  map[string][]objects.Change // The earlier changes to each of those paths.
}

func (c *carrier) takeBack(g graph.Graph, original graph.Commit) error {
	parent, err := g.FirstParent(original.Commit)
	if err != nil {
		return err
	}
	from, to, err := objects.SnapshotsOf(c.store, parent, original.Revision())
	if err != nil {
		return err
	}
	edits := map[string]objects.Entry{}
	err = objects.EachChange(c.store, from.Files, to.Files, nil, func(change objects.Change) error {
		before, isOpen := c.before[change.Path]
		if !isOpen {
			return nil
		}
		c.tried[change.Path] = append(c.tried[change.Path], change)
		present, err := objects.Lookup(c.store, c.files.Files, change.Path)
		if err != nil {
			return err
		}
		without, isLast, err := takeBack(c.store, change, before, leaf(present))
		if !without.Same(leaf(present)) {
			edits[change.Path] = without
		}
		if isLast {
			delete(c.before, change.Path)
		}
		return err
	})
	if err != nil {
		return err
	}
	c.files, err = edit(c.store, c.files, c.model, edits)
	return err
}
