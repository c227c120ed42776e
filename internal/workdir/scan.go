package workdir

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/internal/attrtree"
	"github.com/snap/snap/objects"
)

// namesPerTask lets several workers share one very large directory.
const namesPerTask = 256

// worker is one goroutine of a scan.
type worker struct {
	*scan
	lane objects.Lane
	buf  []byte
	// spare is the slice of a finished directory, which the next one reuses.
	spare []item
}

func (w *worker) buffer() []byte {
	if w.buf == nil {
		w.buf = make([]byte, objects.MaxChunk)
	}
	return w.buf
}

// directory is one that is being scanned. Whoever finishes its last task writes its tree.
type directory struct {
	*Scope
	parent *directory
	index  int // in the parent's items
	depth  int
	stat   unix.Stat_t

	keepsTimes bool // stamps can be trusted on its filesystem
	locked     bool // its mode keeps its owner out, and is lifted while it is open

	// Names are looked up as prefix+name in anchor, which is this directory or an open one above it. That saves
	// opening a directory that has not changed. No content is read that way, since the prefix could pass through a symlink.
	anchor int
	prefix string

	opening sync.Once
	fd      int // -1 until it is opened
	openErr error

	listing
	baseEntries  []objects.Entry // read only when the cached items are not the base tree
	itemsAreBase bool
	unsupported  map[string]bool // the items that stand for what the filesystem cannot hold

	privateDir
	suspects suspects

	relisted bool // its names were read afresh
	pending  atomic.Int32
	differs  atomic.Bool // its tree is not the cached one
	stale    atomic.Bool // its record needs writing
}

// open returns d's descriptor, which is good until its last task is done.
func (d *directory) open() (int, error) {
	d.opening.Do(func() {
		if d.parent == nil {
			return
		}
		var parent int
		if parent, d.openErr = d.parent.open(); d.openErr != nil {
			return
		}
		_, name := objects.Split(d.Path)
		if d.locked {
			d.fd, d.openErr = openLockedDir(parent, name, &d.stat)
		} else {
			d.fd, d.openErr = openDirAt(parent, name)
		}
	})
	return d.fd, d.openErr
}

func (w *worker) close(d *directory) {
	if d.fd < 0 {
		return
	}
	if d.locked {
		if err := unix.Fchmod(d.fd, permissions(&d.stat)); err != nil {
			w.Skip(failure(d.Path, err))
		}
	}
	release(d.fd)
}

func (w *worker) enter(d *directory) {
	if d.depth > objects.MaxDepth {
		w.giveUp(d, fmt.Errorf("it is more than %d directories deep", objects.MaxDepth))
		return
	}
	if err := w.ctx.Err(); err != nil {
		w.giveUp(d, err)
		return
	}
	w.list(d)
}

// giveUp ends a directory that could not be listed.
func (w *worker) giveUp(d *directory, err error) {
	if d.parent == nil {
		w.abort(fmt.Errorf("reading %s: %w", w.Root, err))
		return
	}
	if w.private != nil {
		w.unreadablePrivate(d.parent, d.index, d.parent.nodes[d.index], err)
	} else {
		w.unreadable(d.parent, d.index, d.Base, err)
	}
	w.done(d.parent)
}

// list finds the names in d, from the cache if d is unchanged, and starts on them.
func (w *worker) list(d *directory) {
	d.listing = w.cache.get(d.Path, w.spare)
	d.ReadRules = func(name string) ([]byte, error) { return w.readRules(d, name) }
	w.spare = nil
	d.itemsAreBase = w.private == nil && d.tree == d.Base.Subtree() && !d.Partial
	if w.private != nil {
		w.listPrivate(d)
	} else if !d.itemsAreBase {
		var err error
		d.baseEntries, err = objects.ReadTree(w.store, d.Base.Subtree())
		w.check(err)
	}
	if err := w.prepareItems(d); err != nil {
		w.close(d)
		w.giveUp(d, err)
		return
	}
	w.names.Add(int64(len(d.items)))
	w.narrow(d)
	if w.private != nil {
		d.nodes = make([]attrtree.Node, len(d.items))
	}
	d.pending.Store(1)
	for start := namesPerTask; start < len(d.items); start += namesPerTask {
		d.pending.Add(1)
		w.tasks.push(func(w *worker) { w.visitRange(d, start) })
	}
	w.visitRange(d, 0)
}

// prepareItems brings d's items up to date, and chooses how they are looked up.
func (w *worker) prepareItems(d *directory) (err error) {
	unchanged := d.keepsTimes && !d.locked && d.stamp == stampOf(&d.stat)
	if p := d.parent; unchanged && p != nil && len(d.items) <= 64 && len(p.prefix) < 128 {
		_, name := objects.Split(d.Path)
		d.anchor, d.prefix = p.anchor, p.prefix+name+"/"
	} else if d.anchor, err = d.open(); err != nil {
		return err
	}
	if unchanged && d.itemsAreBase {
		return nil
	}
	base := d.baseEntries
	if d.itemsAreBase {
		for _, it := range d.items {
			if it.Exists() {
				base = append(base, it.Entry)
			}
		}
	}
	if !unchanged {
		if err := w.relist(d); err != nil {
			return err
		}
	}
	if w.private == nil {
		w.keepUnsupported(d, base)
	}
	return nil
}

// relist reads the names in d afresh.
func (w *worker) relist(d *directory) error {
	settled := w.clock.settled(timesOf(&d.stat))
	names, err := readNames(d.anchor, w.buffer())
	if err != nil {
		return err
	}
	var after unix.Stat_t
	if err := unix.Fstat(d.anchor, &after); err != nil {
		return err
	}
	if settled == 0 || stampOf(&after) != settled {
		w.noteRecent(d.Path, readWhole)
	}
	d.stamp = 0
	if d.keepsTimes {
		d.stamp = settled
	}
	d.items = align(names, d.items)
	d.relisted = true
	d.differs.Store(true)
	return nil
}

// align gives each name its cached item, if it has one.
func align(names []string, cached []item) []item {
	items := make([]item, len(names))
	for i, name := range names {
		for len(cached) > 0 && cached[0].Name < name {
			cached = cached[1:]
		}
		items[i].Name = name
		if len(cached) > 0 && cached[0].Name == name {
			items[i] = cached[0]
		}
	}
	return items
}

func (w *worker) visitRange(d *directory, start int) {
	visit := w.visit
	if w.private != nil {
		visit = w.visitPrivate
	}
	if w.ctx.Err() == nil {
		for i := start; i < min(start+namesPerTask, len(d.items)); i++ {
			visit(d, i)
		}
	}
	w.done(d)
}

// set records what the ith name of d turned out to be.
func (d *directory) set(i int, e objects.Entry, s stamp) {
	it := &d.items[i]
	if !it.Same(e) {
		it.Type = e.Type
		it.Mode = e.Mode
		it.Size = e.Size
		it.ID = e.ID
		d.differs.Store(true)
	}
	if it.stamp != s {
		it.stamp = s
		d.stale.Store(true)
	}
}

func (d *directory) pathOf(i int) string { return objects.Join(d.Path, d.items[i].Name) }

// unreadable leaves out a path that has vanished, and keeps the base entry of any other.
func (w *worker) unreadable(d *directory, i int, base objects.Entry, err error) {
	if vanished(err) {
		base = objects.Entry{}
		w.noteRecent(d.pathOf(i), readWhole)
	} else {
		w.Skip(failure(d.pathOf(i), err))
	}
	d.set(i, base, 0)
}

func (w *worker) visit(d *directory, i int) {
	name, base := d.items[i].Name, d.items[i].Entry
	if !d.itemsAreBase {
		base = objects.Search(d.baseEntries, name)
	}
	if d.unsupported[name] || !w.Reaches(d.Scope, name) || w.Reserved(d.Scope, name) {
		return
	}
	if !d.suspects.names(name) {
		d.passOver(i, base)
		return
	}
	var st unix.Stat_t
	if err := statBeneath(d.anchor, d.prefix, name, &st); err != nil {
		w.unreadable(d, i, base, err)
		return
	}
	if w.unlocking.hold(d.anchor, d.prefix, name, &st) {
		defer w.unlocking.release()
	}
	read, instead := w.Decide(d.Scope, name, typeOf(&st), base)
	switch {
	case !read:
		d.set(i, instead, 0)
	case typeOf(&st) != objects.Dir:
		w.leaf(d, i, base, &st)
	default:
		sub := w.subdirectory(d, i, base, &st)
		w.tasks.push(func(w *worker) { w.enter(sub) })
	}
}

// subdirectory starts on the directory that is the ith name of d, which is not done until that one is.
func (w *worker) subdirectory(d *directory, i int, base objects.Entry, st *unix.Stat_t) *directory {
	name := d.items[i].Name
	sub := &directory{Scope: w.Enter(d.Scope, name, base), parent: d, index: i, depth: d.depth + 1, stat: *st, fd: -1}
	sub.suspects = d.suspects.inside(name)
	sub.keepsTimes = w.keepsTimes(d, name, st)
	sub.locked = w.Unlock && isLocked(st)
	d.pending.Add(1)
	return sub
}

// keepsTimes reports whether a stamp says anything about what is called name in d.
func (w *worker) keepsTimes(d *directory, name string, st *unix.Stat_t) bool {
	if st.Dev == d.stat.Dev {
		return d.keepsTimes
	}
	return w.filesystems.keepsTimes(st, d.anchor, d.prefix+name)
}

// done ends one task of d, and after the last one hands d's tree to its parent.
func (w *worker) done(d *directory) {
	for ; d.pending.Add(-1) == 0; d = d.parent {
		w.close(d)
		if w.ctx.Err() == nil {
			w.check(w.writeTree(d))
		}
		if cap(d.items) > cap(w.spare) {
			w.spare = d.items
		}
		d.items = nil
		if d.parent == nil {
			return
		}
		if w.private != nil {
			w.leavePrivate(d)
		} else {
			w.leave(d)
		}
	}
}

// leave hands the tree of a finished directory to its parent.
func (w *worker) leave(d *directory) {
	e := d.Leave(d.tree, w.recordedMode(&d.stat, d.Base))
	d.parent.set(d.index, e, 0)
	if !e.Exists() {
		w.Filter.list(&w.hollow, d.Path)
	}
}

func (w *worker) writeTree(d *directory) (err error) {
	if w.private != nil {
		return w.writePrivateTree(d)
	}
	if d.differs.Load() || !d.itemsAreBase || w.Distrust {
		entries := make([]objects.Entry, 0, len(d.items))
		for _, it := range d.items {
			if it.Exists() && w.Reaches(d.Scope, it.Name) {
				entries = append(entries, it.Entry)
			}
		}
		if d.Partial {
			entries = append(entries, slices.DeleteFunc(d.baseEntries, func(e objects.Entry) bool { return w.Reaches(d.Scope, e.Name) })...)
			objects.SortEntries(entries)
		}
		cached := d.tree
		if d.tree, err = objects.WriteTree(w.lane, entries); err != nil || d.Partial {
			return err
		}
		if d.tree != cached {
			d.stale.Store(true)
		}
	}
	if d.differs.Load() || d.stale.Load() {
		w.cache.put(d.Path, d.listing)
	}
	return nil
}
