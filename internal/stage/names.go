package stage

import (
	"cmp"
	"math"
	"slices"
	"syscall"

	"github.com/snap/snap/objects"
)

// MaxName is the longest name that can be made, as on the filesystems that a snapshot will be checked out to.
const MaxName = 255

// Lookup finds a name, and counts a reference to it for [Tree.Forget].
func (t *Tree) Lookup(dir uint64, name string) (a Attr, err error) {
	if _, err := t.fetchName(dir, name); err != nil {
		return a, err
	}
	err = t.withNode(dir, func(d *node) error {
		n, err := t.existing(d, name)
		if err != nil {
			return err
		}
		a = t.hold(n)
		return nil
	})
	return a, err
}

func (t *Tree) existing(dir *node, name string) (*node, error) {
	n, err := t.child(dir, name)
	switch {
	case n != nil || err != nil:
		return n, err
	case len(name) > MaxName:
		return nil, syscall.ENAMETOOLONG
	}
	return nil, syscall.ENOENT
}

// requireVacant fails unless e can be made.
func (t *Tree) requireVacant(e edge) error {
	switch n, err := t.child(e.dir, e.name); {
	case err != nil:
		return err
	case n != nil:
		return syscall.EEXIST
	case len(e.name) > MaxName:
		return syscall.ENAMETOOLONG
	case e.dir != t.root && len(e.dir.names) == 0:
		return syscall.ENOENT
	}
	return nil
}

// Make creates a node of any type, and counts a reference to it. target is for a
// symlink. With no name it makes a file that [Tree.Link] can name later.
func (t *Tree) Make(dir uint64, name string, mode, rdev uint32, target string) (a Attr, err error) {
	if _, err := t.fetchName(dir, name); err != nil {
		return a, err
	}
	err = t.change(dir, func(d *node) error {
		if err := t.requireVacant(edge{d, name}); err != nil {
			return err
		}
		n := t.freshNode(objects.DirEntry(objects.EmptyTree(), 0))
		n.Mode = mode
		n.Rdev = rdev
		if n.kind() == objects.File || n.kind() == objects.Symlink {
			n.stored = objects.Blob{}
			n.staged = &staged{target: target}
			n.Size = int64(len(target))
		}
		if d.Mode&syscall.S_ISGID != 0 {
			n.GID = d.GID
			if n.isDir() {
				n.Mode |= syscall.S_ISGID
			}
		}
		if name != "" {
			t.attach(edge{d, name}, n)
		}
		a = t.hold(n)
		return nil
	})
	return a, err
}

// Link gives a node another name, and counts a reference to it.
func (t *Tree) Link(ino, dir uint64, name string) (a Attr, err error) {
	if _, err := t.fetchName(dir, name); err != nil {
		return a, err
	}
	err = t.change(ino, func(n *node) error {
		d := t.known[dir]
		if d == nil {
			return syscall.ESTALE
		}
		if n.isDir() {
			return syscall.EPERM
		}
		if err := t.requireVacant(edge{d, name}); err != nil {
			return err
		}
		t.touch(n, false)
		t.attach(edge{d, name}, n)
		a = t.hold(n)
		return nil
	})
	return a, err
}

// Remove is rmdir(2) if isDir, and else unlink(2). The node lives on until it is forgotten.
func (t *Tree) Remove(dir uint64, name string, isDir bool) error {
	if _, err := t.fetchForRemoval(dir, name); err != nil {
		return err
	}
	return t.changeEvenIfFull(dir, func(d *node) error {
		n, err := t.existing(d, name)
		if err != nil {
			return err
		}
		if err := t.requireReplaceable(n, isDir); err != nil {
			return err
		}
		t.unlink(edge{d, name}, n)
		return nil
	})
}

// Drop deletes paths and all that they hold, to make room on a full disk.
func (t *Tree) Drop(paths []string) error {
	if err := t.joinAll(); err != nil {
		return err
	}
	return t.changeAndNotify(func() error {
		for _, path := range paths {
			dir, err := t.find(objects.Parent(path))
			if dir == nil {
				return err
			}
			_, name := objects.Split(path)
			n, err := t.existing(dir, name)
			if err != nil {
				return err
			}
			t.dropBytes(n)
			t.unlink(edge{dir, name}, n)
			t.markStale(dir, name)
		}
		return nil
	})
}

// dropBytes frees all beneath n that has no other name. The journal may have no room to say so first.
func (t *Tree) dropBytes(n *node) {
	n.each(func(n *node) {
		if n.staged != nil && len(n.names) == 1 {
			t.removeData(n)
		}
	})
}

// requireReplaceable fails unless n can make way for a directory if isDir, or else for a file.
func (t *Tree) requireReplaceable(n *node, isDir bool) error {
	switch {
	case n.isDir() && !isDir:
		return syscall.EISDIR
	case !n.isDir() && isDir:
		return syscall.ENOTDIR
	case !isDir:
		return nil
	}
	if empty, err := t.isEmpty(n); err != nil || empty {
		return err
	}
	return syscall.ENOTEMPTY
}

func (t *Tree) unlink(e edge, n *node) {
	t.touch(n, false)
	t.detach(e, n)
}

// RenameMode is a form of rename(2).
type RenameMode int

// The forms of rename.
const (
	Replace RenameMode = iota
	NoReplace
	Exchange
)

// Rename moves a name.
func (t *Tree) Rename(dir uint64, name string, newDir uint64, newName string, mode RenameMode) error {
	source, err := t.fetchName(dir, name)
	if err != nil {
		return err
	}
	target, err := t.fetchForRemoval(newDir, newName)
	if err != nil {
		return err
	}
	movesStoredDir := source != objects.EmptyTree() || mode == Exchange && target != objects.EmptyTree()
	if movesStoredDir {
		if err := t.joinAll(); err != nil {
			return err
		}
	}
	return t.change(dir, func(d *node) error {
		from, to := edge{d, name}, edge{t.known[newDir], newName}
		if to.dir == nil {
			return syscall.ESTALE
		}
		n, err := t.existing(d, name)
		if err != nil {
			return err
		}
		old, err := t.child(to.dir, newName)
		if err != nil {
			return err
		}
		switch {
		case old == nil && mode == Exchange:
			err = syscall.ENOENT
		case old == nil || mode == NoReplace:
			err = t.requireVacant(to)
		case old.Ino == n.Ino:
			return nil
		case mode == Replace:
			err = t.requireReplaceable(old, n.isDir())
		}
		if err != nil {
			return err
		}
		if n.holds(to.dir) || mode == Exchange && old.holds(d) {
			return syscall.EINVAL
		}
		if movesStoredDir {
			t.recordLinks()
		}
		t.unlink(from, n)
		if old != nil {
			t.unlink(to, old)
		}
		t.attach(to, n)
		if mode == Exchange {
			t.attach(from, old)
		}
		return nil
	})
}

// holds reports whether dir is n or lies beneath it.
func (n *node) holds(dir *node) bool {
	for dir != n && len(dir.names) > 0 {
		dir = dir.names[0].dir
	}
	return dir == n
}

// listed is a name and its place in a listing.
type listed struct {
	cookie uint64
	name   string
}

// ReadDir lists a directory from after cookie, "." and ".." first, until visit
// returns false. A name's cookie never changes, so one that stays throughout is
// listed exactly once whatever else comes and goes. If hold is set, a reference is
// counted to each but the dots that visit accepts.
func (t *Tree) ReadDir(dir, cookie uint64, hold bool, visit func(name string, cookie uint64, a Attr) bool) error {
	if err := t.fetchDir(dir); err != nil {
		return err
	}
	return t.withNode(dir, func(d *node) error {
		parent := d
		if len(d.names) > 0 {
			parent = d.names[0].dir
		}
		if cookie < 1 && !visit(".", 1, t.attr(d)) || cookie < 2 && !visit("..", 2, t.attr(parent)) {
			return nil
		}
		if err := t.arrange(d); err != nil {
			return err
		}
		if cookie == 0 {
			d.reads = 0
		}
		start, _ := slices.BinarySearchFunc(d.order, cookie+1, func(l listed, cookie uint64) int { return cmp.Compare(l.cookie, cookie) })
		for _, l := range d.order[start:] {
			n, err := t.child(d, l.name)
			if err != nil || n != nil && !visit(l.name, l.cookie, t.attr(n)) {
				return err
			}
			if n != nil && hold {
				t.hold(n)
			}
		}
		return nil
	})
}

// Cookies fit the signed 32-bit offset of a 32-bit program. The dots have 1 and 2, and the greatest would mean the end.
const (
	firstCookie = 3
	cookieCount = math.MaxInt32 - firstCookie
)

// arrange orders a directory's names by cookie. That is a hash of the name, or the next that is free.
func (t *Tree) arrange(dir *node) error {
	if dir.arranged {
		return nil
	}
	entries, err := t.listing(dir.stored.ID)
	if err != nil {
		return err
	}
	unplaced := make(map[string]bool, len(entries))
	for _, e := range entries {
		unplaced[e.Name] = true
	}
	for name, child := range dir.children {
		if child == nil {
			delete(unplaced, name)
		} else {
			unplaced[name] = true
		}
	}
	order := make([]listed, 0, len(unplaced))
	taken := make(map[uint64]bool, len(unplaced))
	for _, l := range dir.order {
		if unplaced[l.name] {
			delete(unplaced, l.name)
			order = append(order, l)
			taken[l.cookie] = true
		}
	}
	for name := range unplaced {
		slot := nameHash(dir.Ino, name) % cookieCount
		for taken[firstCookie+slot] {
			slot = (slot + 1) % cookieCount
		}
		order = append(order, listed{cookie: firstCookie + slot, name: name})
		taken[firstCookie+slot] = true
	}
	slices.SortFunc(order, func(a, b listed) int { return cmp.Compare(a.cookie, b.cookie) })
	dir.order = order
	dir.arranged = true
	return nil
}
