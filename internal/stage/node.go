package stage

import (
	"encoding/binary"
	"slices"
	"syscall"
	"time"

	"github.com/snap/snap/objects"
)

// Attr is a node's status. Times are Unix nanoseconds, and Mode is as in stat(2).
type Attr struct {
	Ino                  uint64
	Size                 int64
	Atime, Mtime, Ctime  int64
	Mode, UID, GID, Rdev uint32
	Links                uint32

	Number    uint32 // the inode number to show programs
	Allocated int64  // in bytes
	// Provisional is set if Links or Allocated is a stand-in for what is in the store. [Tree.Stat] fetches that.
	Provisional bool
}

// node is a file, directory, symlink or special file.
type node struct {
	Attr
	// stored is a directory's tree, or the content that a file or symlink has or started from.
	stored objects.Blob
	staged *staged // nil if stored is all of it
	names  []edge
	refs   uint64 // held by the kernel
	pinned bool
	// private says that stored is in the private store, and so can go in no snapshot as it is.
	private bool

	nameIndex map[edge]int // where each is in names, if there are many
	pinnedAt  uint64       // the count of captures when it was last about to change

	survey   *survey
	surveyed bool            // holes or subdirs is known
	holes    []objects.Range // of stored

	// For a directory:
	children map[string]*node // overrides the tree; nil for a name that was removed
	order    []listed         // for reading it
	arranged bool             // no name has been added since order was made
	subdirs  int
	joined   bool   // the hard links among its stored files have been joined
	reads    int    // of its files, since it was last listed
	origin   string // its path in the history, if dated
	dated    bool
	born     int64      // the time of its stored children, if not dated
	settled  objects.ID // a tree that it is known to capture as, with nothing left out
}

// edge is one name of a node.
type edge struct {
	dir  *node
	name string
}

func (n *node) isDir() bool { return n.Mode&syscall.S_IFMT == syscall.S_IFDIR }

// kind is zero for what no snapshot can hold.
func (n *node) kind() objects.Type {
	switch n.Mode & syscall.S_IFMT {
	case syscall.S_IFREG:
		return objects.File
	case syscall.S_IFDIR:
		return objects.Dir
	case syscall.S_IFLNK:
		return objects.Symlink
	}
	return 0
}

func (e edge) path() string {
	if len(e.dir.names) == 0 {
		return e.name
	}
	return objects.Join(e.dir.names[0].path(), e.name)
}

// each visits n and all that is in memory beneath it, parents first.
func (n *node) each(visit func(*node)) {
	visit(n)
	for name, child := range n.children {
		if child != nil && child.names[0] == (edge{n, name}) {
			child.each(visit)
		}
	}
}

func modeOf(e objects.Entry) uint32 {
	switch e.Type {
	case objects.File:
		return syscall.S_IFREG | uint32(e.Mode)
	case objects.Symlink:
		return syscall.S_IFLNK | 0o777
	case objects.Gitlink:
		return syscall.S_IFDIR | 0o755
	default:
		return syscall.S_IFDIR | uint32(e.Mode)
	}
}

func (t *Tree) newNode(ino uint64, e objects.Entry, at int64) *node {
	n := &node{Attr: Attr{Ino: ino, Atime: at, Mtime: at, Ctime: at, Mode: modeOf(e), UID: t.uid, GID: t.gid}, born: at}
	n.stored = e.Blob()
	if n.isDir() {
		n.stored = objects.Blob{ID: e.Subtree()}
	}
	n.Size = n.stored.Size
	return n
}

// freshNode makes a node that is new to the tree, and so far has no name.
func (t *Tree) freshNode(e objects.Entry) *node {
	t.lastIno++
	n := t.newNode(t.lastIno, e, time.Now().UnixNano())
	n.pinned = true
	return n
}

// nameHash is the inode number of a stored child, which so stays the same with
// nothing remembered. Fresh nodes count up from below.
func nameHash(dir uint64, name string) uint64 {
	var buf [64]byte
	sum := objects.Sum(objects.KindChunk, append(binary.LittleEndian.AppendUint64(buf[:0], dir), name...))
	return binary.LittleEndian.Uint64(sum[:])>>3 | 1<<61
}

func (t *Tree) cachedListing(tree objects.ID) ([]objects.Entry, bool) {
	if tree == objects.EmptyTree() {
		return nil, true
	}
	return t.listings.Get(tree)
}

func (t *Tree) listing(tree objects.ID) ([]objects.Entry, error) {
	entries, ok := t.cachedListing(tree)
	if ok {
		return entries, nil
	}
	entries, err := t.readListing(tree)
	if err != nil {
		return nil, err
	}
	t.listings.Add(tree, entries)
	return entries, nil
}

// child returns what is called name in dir, or nil. A node that was not in
// memory is not kept unless it is then held or pinned.
func (t *Tree) child(dir *node, name string) (*node, error) {
	if !dir.isDir() {
		return nil, syscall.ENOTDIR
	}
	if n, ok := dir.children[name]; ok {
		return n, nil
	}
	entries, err := t.listing(dir.stored.ID)
	e := objects.Search(entries, name)
	if err != nil || !e.Exists() {
		return nil, err
	}
	if dir.private {
		return t.privateChild(dir, name)
	}
	n := t.newNode(nameHash(dir.Ino, name), e, t.age(dir, e))
	n.names = []edge{{dir, e.Name}}
	if n.isDir() && dir.dated {
		n.origin = objects.Join(dir.origin, name)
		n.dated = true
	}
	return n, t.redirect(n)
}

// find is child for a path.
func (t *Tree) find(path string) (n *node, err error) {
	names, err := objects.SplitPath(path)
	n = t.root
	for i := 0; i < len(names) && n != nil && err == nil; i++ {
		if !n.isDir() {
			return nil, nil
		}
		n, err = t.child(n, names[i])
	}
	return n, err
}

// edgeAt returns the directory and name of path. Its dir is nil if there is no such directory.
func (t *Tree) edgeAt(path string) (edge, error) {
	dir, err := t.find(objects.Parent(path))
	if dir == nil || !dir.isDir() {
		return edge{}, err
	}
	_, name := objects.Split(path)
	return edge{dir: dir, name: name}, nil
}

// remember keeps a directory and its ancestors in memory for as long as it has a child there.
func (n *node) remember() {
	for ; !n.pinned; n = n.names[0].dir {
		n.names[0].dir.put(n.names[0].name, n)
	}
}

func (n *node) put(name string, child *node) {
	if n.children == nil {
		n.children = map[string]*node{}
	}
	n.children[name] = child
}

// hold counts one more reference by the kernel.
func (t *Tree) hold(n *node) Attr {
	n.refs++
	if !n.pinned {
		n.names[0].dir.put(n.names[0].name, n)
	}
	t.known[n.Ino] = n
	return t.attr(n)
}

// Forget drops references that the kernel held, and frees what is then unused.
func (t *Tree) Forget(ino, refs uint64) {
	_ = t.withNode(ino, func(n *node) error { // One that is not known needs no forgetting.
		n.refs -= min(refs, n.refs)
		if n.refs > 0 || n == t.root {
			return nil
		}
		delete(t.known, ino)
		n.order = nil
		n.arranged = false
		t.free(n)
		for !n.pinned && n.refs == 0 && len(n.children) == 0 && len(n.names) == 1 {
			e := n.names[0]
			delete(e.dir.children, e.name)
			n = e.dir
		}
		return nil
	})
}

// free deletes the staged bytes of a node that can no longer be reached.
func (t *Tree) free(n *node) {
	if len(n.names) > 0 || n.refs > 0 || n.staged == nil {
		return
	}
	// A power cut must not bring back the name of a synced file without its bytes.
	if t.journal.flush() == nil && (!n.staged.durable || t.syncJournal() == nil) {
		t.removeData(n)
	}
}

// pin keeps n for good, because it is about to change. Its ancestors' captures are then out of date.
func (t *Tree) pin(n *node) {
	// Between captures once is enough, however many names it has.
	if n.pinned && n.pinnedAt == t.captures {
		return
	}
	n.settled = objects.ID{}
	n.pinnedAt = t.captures
	for _, e := range n.names {
		t.pin(e.dir)
	}
	if n.pinned {
		return
	}
	n.pinned = true
	t.journal.node(n)
	for _, e := range n.names {
		e.dir.put(e.name, n)
		t.journal.edge(e, n.Ino)
	}
}

// touch marks n as changed now, in content too if modified.
func (t *Tree) touch(n *node, modified bool) {
	t.pin(n)
	n.Ctime = time.Now().UnixNano()
	if modified {
		n.Mtime = n.Ctime
	}
	t.journal.node(n)
}

// attach gives the pinned node n a name that is free.
func (t *Tree) attach(e edge, n *node) {
	t.touch(e.dir, true)
	t.journal.node(n)
	t.journal.edge(e, n.Ino)
	e.dir.put(e.name, n)
	e.dir.arranged = false
	if n.isDir() {
		e.dir.subdirs++
	}
	n.addName(e)
	if len(n.names) > 1 {
		t.linked[n] = true
	}
}

// detach takes a name from n.
func (t *Tree) detach(e edge, n *node) {
	t.pin(n)
	t.touch(e.dir, true)
	t.journal.edge(e, 0)
	if entries, cached := t.cachedListing(e.dir.stored.ID); !cached || objects.Search(entries, e.name).Exists() {
		e.dir.put(e.name, nil)
	} else {
		delete(e.dir.children, e.name)
	}
	if n.isDir() {
		e.dir.subdirs--
	}
	n.removeName(e)
	if len(n.names) < 2 {
		delete(t.linked, n)
	}
}

func (t *Tree) isEmpty(dir *node) (bool, error) {
	for _, child := range dir.children {
		if child != nil {
			return false, nil
		}
	}
	entries, err := t.listing(dir.stored.ID)
	return err == nil && !slices.ContainsFunc(entries, func(e objects.Entry) bool {
		_, removed := dir.children[e.Name]
		return !removed
	}), err
}
