package stage

import (
	"path"
	"sync"

	"github.com/snap/snap/objects"
)

// Version is a tree that a directory had, and since when. Since is zero if that is not known.
type Version struct {
	Tree  objects.ID
	Since int64
}

// dirAges tells when each entry of one directory was last written.
type dirAges struct {
	newest  objects.ID
	oldest  Version
	changes map[string][]Version // by name, newest first; Tree is the name's subtree

	newestEntries func() []objects.Entry // none if they cannot be read
}

// age is the time of the commit that last wrote e, a stored child of dir, or else when the tree was opened.
func (t *Tree) age(dir *node, e objects.Entry) int64 {
	if !dir.dated {
		return dir.born
	}
	a := t.agesOf(dir.origin)
	if a.newest != dir.stored.ID && !objects.Search(a.newestEntries(), e.Name).Same(e) {
		return t.opened
	}
	since := a.oldest.Since
	if changes := a.changes[e.Name]; len(changes) > 0 {
		since = changes[0].Since
	}
	if since == 0 {
		return t.opened
	}
	return since
}

// agesOf works out a directory's versions from its parent's, so it reads only
// trees that differ. History that cannot be read is as good as unknown.
func (t *Tree) agesOf(dir string) *dirAges {
	if a, ok := t.ages.Get(dir); ok {
		return a
	}
	var versions []Version
	if dir == "" {
		versions = t.config.History()
	} else {
		parentPath, name := path.Split(dir)
		parent := t.agesOf(parentPath[:max(len(parentPath)-1, 0)])
		entries, _ := t.listing(parent.oldest.Tree)
		versions = append(append(versions, parent.changes[name]...), Version{objects.Search(entries, name).Subtree(), parent.oldest.Since})
	}
	if len(versions) == 0 {
		versions = []Version{{Tree: objects.EmptyTree()}}
	}
	a := &dirAges{newest: versions[0].Tree, oldest: versions[len(versions)-1], changes: map[string][]Version{}}
	a.newestEntries = sync.OnceValue(func() []objects.Entry {
		entries, _ := t.listing(a.newest)
		return entries
	})
	for i, v := range versions[:len(versions)-1] {
		err := objects.DiffDir(t.config.Store, versions[i+1].Tree, v.Tree, func(name string, _, to objects.Entry) error {
			if len(a.changes[name]) == 0 || to.Type == objects.Dir || a.changes[name][len(a.changes[name])-1].Tree != objects.EmptyTree() {
				a.changes[name] = append(a.changes[name], Version{to.Subtree(), v.Since})
			}
			return nil
		})
		if err != nil {
			a.oldest = Version{Tree: v.Tree}
			break
		}
	}
	t.ages.Add(dir, a)
	return a
}
