package stage

import (
	"github.com/snap/snap/objects"
)

// A remote store can take a minute to answer, and one lock guards the whole tree. So an
// operation first fetches what it will need with the lock released, and then finds it cached.
// If the cache has dropped it in between, the operation reads it again and is only slower.

// storedDir is what must be known of a directory to fetch for it.
type storedDir struct {
	tree   objects.ID
	origin string
	dated  bool
	// While there are unrecorded links, no stored directory has moved, so origin is its path.
	hasLinks bool
}

func (t *Tree) storedDirOf(dir *node) storedDir {
	return storedDir{
		tree: dir.stored.ID, origin: dir.origin, dated: dir.dated,
		hasLinks: !t.unrecordedLinks.IsZero() && !dir.joined,
	}
}

// fetchEntry readies a stored name for [Tree.child].
func (t *Tree) fetchEntry(dir storedDir, name string) (objects.Entry, error) {
	entries, err := t.listing(dir.tree)
	if err != nil {
		return objects.Entry{}, err
	}
	e := objects.Search(entries, name)
	if e.Exists() {
		t.fetchAges(dir)
	}
	return e, nil
}

func (t *Tree) fetchAges(dir storedDir) {
	if !dir.dated {
		return
	}
	if ages := t.agesOf(dir.origin); ages.newest != dir.tree {
		ages.newestEntries()
	}
}

// fetchName readies one name of a directory. It returns the stored tree of what is
// called so, which is empty unless that is a directory from the store.
func (t *Tree) fetchName(ino uint64, name string) (objects.ID, error) {
	subtree := objects.EmptyTree()
	var dir storedDir
	var inStore bool
	err := t.withNode(ino, func(d *node) error {
		child, inMemory := d.children[name]
		if child != nil && child.isDir() {
			subtree = child.stored.ID
		}
		dir = t.storedDirOf(d)
		inStore = d.isDir() && !inMemory
		return nil
	})
	if err != nil || !inStore {
		return subtree, err
	}
	e, err := t.fetchEntry(dir, name)
	if err != nil {
		return subtree, err
	}
	if dir.hasLinks && e.Type == objects.File {
		err = t.joinNames(dir.origin, []objects.Entry{e})
	}
	return e.Subtree(), err
}

// fetchForRemoval readies a name that is about to be removed or replaced, which a directory can be only if it is empty.
func (t *Tree) fetchForRemoval(ino uint64, name string) (objects.ID, error) {
	subtree, err := t.fetchName(ino, name)
	if err != nil {
		return subtree, err
	}
	_, err = t.listing(subtree)
	return subtree, err
}

// fetchDir readies every name of a directory.
func (t *Tree) fetchDir(ino uint64) error {
	var dir storedDir
	err := t.withNode(ino, func(d *node) error {
		dir = t.storedDirOf(d)
		return nil
	})
	if err != nil {
		return err
	}
	entries, err := t.listing(dir.tree)
	if err != nil || len(entries) == 0 {
		return err
	}
	t.fetchAges(dir)
	if !dir.hasLinks {
		return nil
	}
	if err := t.joinNames(dir.origin, entries); err != nil {
		return err
	}
	return t.withNode(ino, func(d *node) error {
		d.joined = true
		return nil
	})
}

// fetchPath readies each name along a path of the snapshot that the tree started as.
func (t *Tree) fetchPath(root objects.ID, path string) (e objects.Entry, err error) {
	names, err := objects.SplitPath(path)
	if err != nil {
		return e, err
	}
	dir := storedDir{tree: root, dated: true}
	for _, name := range names {
		if e, err = t.fetchEntry(dir, name); err != nil {
			return e, err
		}
		dir.tree = e.Subtree()
		dir.origin = objects.Join(dir.origin, name)
	}
	return e, nil
}

// rangeRead is a read of a stored file into p.
type rangeRead struct {
	p   []byte
	off int64
}

// deferredReads is a reader that only notes what it is asked for, to be read once the lock is released.
type deferredReads []rangeRead

func (d *deferredReads) ReadAt(p []byte, off int64) (int, error) {
	*d = append(*d, rangeRead{p: p, off: off})
	return len(p), nil
}
