package logfilter

import (
	"cmp"
	"slices"

	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

// Follow keeps the commits that changed a file, and goes on under its old name where it was renamed or copied.
// Each line of history has its own name for it. Before each commit it tells names what those are. A merge counts only with firstParent.
func Follow(g graph.Graph, path string, firstParent bool, names func(...string), commits Commits) Commits {
	calledIn := map[objects.ID]string{}
	return where(commits, func(c graph.Commit) (bool, error) {
		name := cmp.Or(calledIn[c.ID], path)
		delete(calledIn, c.ID)
		parents := c.Parents
		if len(parents) == 0 {
			parents = []objects.ID{{}}
		} else if firstParent {
			parents = parents[:1]
		}
		isKept := false
		for _, parent := range parents {
			earlier, isChanged, err := nameIn(g, parent, c, name)
			if err != nil {
				return false, err
			}
			calledIn[parent] = cmp.Or(calledIn[parent], earlier)
			isKept = isChanged && len(parents) == 1
			names(name, earlier)
		}
		return isKept, nil
	})
}

// nameIn returns what a commit's file is called in one of its parents, which may be zero, and whether it differs there.
func nameIn(g graph.Graph, parent objects.ID, c graph.Commit, path string) (name string, isChanged bool, err error) {
	c.Parents = slices.DeleteFunc([]objects.ID{parent}, objects.ID.IsZero)
	before, after, err := treesOf(g, c)
	if err != nil {
		return "", false, err
	}
	changes, err := objects.Diff(g.Objects(), before, after, path)
	if err != nil || len(changes) == 0 {
		return path, false, err
	}
	if added := changes[0]; added.Path == path && !added.From.Exists() {
		path, err = origin(g.Objects(), before, after, added)
	}
	return path, true, err
}

// origin is the name that an added file was renamed or copied from, or else its own.
func origin(r objects.Reader, before, after objects.ID, added objects.Change) (string, error) {
	const maxCompared = 32 << 20 // The bytes of files that stay, beyond which only exact copies are looked for.
	changes, err := objects.Diff(r, before, after)
	if err != nil {
		return "", err
	}
	deleted := slices.DeleteFunc(changes, func(c objects.Change) bool { return c.To.Exists() })
	if name, err := bestOf(r, deleted, added); err != nil || name != added.Path {
		return name, err
	}
	var similar []objects.Change
	var size int64
	err = objects.Walk(r, before, func(path string, e objects.Entry) error {
		if e.Type == added.To.Type && e.Size <= 2*added.To.Size && added.To.Size <= 2*e.Size {
			similar = append(similar, objects.Change{Path: path, From: e})
			size += e.Size
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	if size > maxCompared {
		similar = slices.DeleteFunc(similar, func(c objects.Change) bool { return c.From.ID != added.To.ID })
	}
	return bestOf(r, similar, added)
}

func bestOf(r objects.Reader, sources []objects.Change, added objects.Change) (string, error) {
	paired, err := merge.Renames(append(sources, added), merge.StoreOpener(r))
	for _, c := range paired {
		if c.Path == added.Path && c.OldPath != "" {
			return c.OldPath, err
		}
	}
	return added.Path, err
}
