package workdir

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/internal/attrtree"
	"github.com/snap/snap/objects"
)

// PrivateOptions says what [Dir.CapturePrivate] takes.
type PrivateOptions struct {
	// Tracked is the tree of the snapshot that was just taken of the directory, and Snapshots reads it.
	Tracked   objects.ID
	Snapshots objects.Reader
	// Previous is the tree of an earlier private capture, all of which the store holds. It may be zero.
	Previous objects.ID
	// Paths, if any, are all that is looked at.
	Paths []string
	// Admit returns why a private file must be left unsaved, or "". It is called from many goroutines, once in each scan.
	Admit func(PrivateFile) string
	// Rules are all that Admit's answers depend on, while it has room for every file.
	Rules []string
	// Exhaustive has Admit hear of every file, even one that is known not to have changed.
	Exhaustive bool
	// Rescanning is called before each scan but the first.
	Rescanning func()
	// HashOnly stores the trees, and no content.
	HashOnly bool
}

// PrivateFile is a file or symlink that a private capture has met.
type PrivateFile struct {
	Path  string
	Size  int64 // Less any holes.
	Known bool  // The store holds it as it is, so it need not be read.
}

// PrivateCapture is all of a directory that its snapshot leaves out.
type PrivateCapture struct {
	Root    attrtree.Node
	Unsaved []Skipped // sorted
	// PassedOver weighs the saved files that Admit did not hear of: their sizes, and [attrtree.RowCost] for each.
	PassedOver int64
}

// The stat cache of a private capture keeps a whole mode for each name, and these flags above it.
const (
	cachedTracked objects.Mode = 1 << (12 + iota)
	cachedUnsaved
	cachedXattrs
	cachedSameMode // as the snapshot has
)

// privateScan is what a scan has when it captures private files.
type privateScan struct {
	PrivateOptions
	torn map[string]bool // The files that an earlier scan found to be changing.
	// looked is what the earlier scans looked at. Each later one looks at that too, since Admit starts its count afresh.
	looked suspects
}

// privateDir is what a directory has in such a scan.
type privateDir struct {
	nodes    []attrtree.Node // One for each item.
	previous objects.ID      // Its tree in the previous capture.
	// earlier is what that tree holds. It is read only if the cached items are of some other tree, or some may be passed over.
	earlier []attrtree.Node
	// itemsArePrevious says that the cached items are those of that tree.
	itemsArePrevious bool
	weight           atomic.Int64 // Of all the files beneath it, as in [PrivateCapture]. Its parent caches that as its size.
}

// CapturePrivate stores every path that a snapshot leaves out, and the attributes of those that it has. It enters
// every .git, but not the root's .snap. Only the store's failures are errors: a path that cannot be saved is named.
// d.Cache must not be the one that [Dir.Capture] uses.
func (d *Dir) CapturePrivate(ctx context.Context, store objects.ReadWriter, o PrivateOptions) (PrivateCapture, error) {
	private := &privateScan{PrivateOptions: o, torn: map[string]bool{}, looked: suspects{}}
	options := Options{Base: objects.Snapshot{Files: o.Tracked}, Paths: o.Paths, HashOnly: o.HashOnly, Unlock: true}
	s, err := d.scan(ctx, store, options, private)
	if err != nil {
		return PrivateCapture{}, err
	}
	// changing.go explains these scans. A torn file is left out of one last scan, so that it is known as unsaved.
	for scans := 2; len(s.readings) > 0 && !o.HashOnly && scans <= maxScans+1; scans++ {
		earlier := s.tree
		private.Previous = s.tree
		o.Rescanning()
		s, err = d.scan(ctx, store, options, private)
		if err != nil {
			return PrivateCapture{}, err
		}
		if len(s.readings) == 0 || scans > maxScans {
			break
		}
		_, torn, err := s.changing(earlier)
		if err != nil {
			return PrivateCapture{}, err
		}
		if len(torn) == 0 {
			break
		}
		if scans == maxScans {
			for _, path := range torn {
				private.torn[path] = true
			}
		}
	}
	sortSkipped(s.result.Skipped)
	root := attrtree.Node{Class: attrtree.Tracked, Type: objects.Dir, ID: s.tree, Attrs: s.rootAttrs}
	return PrivateCapture{Root: root, Unsaved: s.result.Skipped, PassedOver: s.passedOver.Load()}, nil
}

// listPrivate prepares a directory of a private scan, whose cached items have been loaded.
func (w *worker) listPrivate(d *directory) {
	var err error
	d.baseEntries, err = objects.ReadTree(w.private.Snapshots, d.Base.Subtree())
	w.check(err)
	d.itemsArePrevious = d.tree == d.previous && !d.Partial
	if d.itemsArePrevious && d.suspects == nil {
		return
	}
	d.earlier, err = attrtree.Read(w.store, d.previous)
	if err != nil { // Without it, each file is looked for in the store.
		d.suspects = nil
	}
}

// visitPrivate is visit for a private scan.
func (w *worker) visitPrivate(d *directory, i int) {
	name := d.items[i].Name
	isOwn := d.parent == nil && name == ".snap" || len(w.Own) > 0 && slices.Contains(w.Own, d.pathOf(i))
	if isOwn || !w.Reaches(d.Scope, name) {
		return
	}
	if d.itemsArePrevious && !d.suspects.names(name) {
		w.passOverPrivate(d, i)
		return
	}
	var st unix.Stat_t
	if err := statBeneath(d.anchor, d.prefix, name, &st); err != nil {
		w.unreadablePrivate(d, i, attrtree.Node{Name: name}, err)
		return
	}
	if w.unlocking.hold(d.anchor, d.prefix, name, &st) {
		defer w.unlocking.release()
	}

	cached := d.items[i]
	unchanged := w.keepsTimes(d, name, &st) && cached.stamp == stampOf(&st)
	n := attrtree.Node{Name: name, Class: attrtree.Private, Type: typeOf(&st), Attrs: attrtree.Attrs{Mode: permissions(&st)}}
	if n.Type == objects.Symlink {
		n.Mode = 0
	} else if !unchanged || cached.Mode&cachedXattrs != 0 {
		n.Xattrs = readXattrs(filepath.Join(w.Root, d.Path, name), &st)
	}
	base := objects.Search(d.baseEntries, name)
	if n.Type != 0 && n.Type == base.Type || n.Type == objects.Dir && base.Type == objects.Gitlink {
		n.Class = attrtree.Tracked
		n.Snapshot = base
	}

	switch {
	case n.Type == 0:
		w.leaveUnsaved(d, i, n, "it is a socket, a pipe or a device", 0)
	case n.Type == objects.Dir:
		d.nodes[i] = n
		w.enterPrivate(d, i, &st)
	case n.Class == attrtree.Tracked:
		if st.Nlink > 1 { // The snapshot knows only of its tracked names.
			n.Inode = st.Ino
		}
		d.setNode(i, n, w.settledStamp(d, i, &st, unchanged))
	default:
		n.MTime = st.Mtim.Nano()
		n.Size = st.Size
		w.privateLeaf(d, i, n, &st, unchanged)
	}
}

// settledStamp is the stamp to remember for a name whose content is not read.
func (w *worker) settledStamp(d *directory, i int, st *unix.Stat_t, unchanged bool) stamp {
	if unchanged {
		return d.items[i].stamp
	}
	if !w.keepsTimes(d, d.items[i].Name, st) {
		return 0
	}
	return w.clock.settled(timesOf(st))
}

// earlierID is the content or the tree that the previous capture had for the ith name, or zero.
func (d *directory) earlierID(i int) objects.ID {
	if d.itemsArePrevious {
		return d.items[i].ID
	}
	if n := attrtree.Search(d.earlier, d.items[i].Name); n.Class != attrtree.Unsaved {
		return n.ID
	}
	return objects.ID{}
}

func (w *worker) enterPrivate(d *directory, i int, st *unix.Stat_t) {
	sub := w.subdirectory(d, i, d.nodes[i].Snapshot, st)
	if d.suspects != nil {
		sub.previous = objects.EmptyTree() // A folder of which the snapshot says everything has no node.
		if n := attrtree.Search(d.earlier, d.items[i].Name); n.IsDir() {
			sub.previous = n.ID
		}
	} else if d.items[i].Type == objects.Dir {
		sub.previous = d.earlierID(i)
	}
	w.tasks.push(func(w *worker) { w.enter(sub) })
}

func (w *worker) privateLeaf(d *directory, i int, n attrtree.Node, st *unix.Stat_t, unchanged bool) {
	cached := d.items[i]
	path := d.pathOf(i)
	known := unchanged && cached.Mode&(cachedTracked|cachedUnsaved) == 0
	if known && !w.HashOnly && d.earlierID(i) != cached.ID {
		known = objects.CheckBlob(w.store, cached.Blob()) == nil
	}
	reason := w.private.Admit(PrivateFile{Path: path, Size: min(st.Size, st.Blocks*512), Known: known})
	if w.private.torn[path] {
		reason = reasonTorn
	}
	if reason != "" {
		w.leaveUnsaved(d, i, n, reason, w.settledStamp(d, i, st, unchanged))
		return
	}

	content, settled := cached.Blob(), cached.stamp
	if !known {
		var err error
		content, settled, err = w.read(d, n.Name, st)
		if unread, ok := errors.AsType[readError](err); ok {
			w.unreadablePrivate(d, i, n, unread.error)
			return
		}
		w.check(err)
		w.progress(1, 0)
		if !w.keepsTimes(d, n.Name, st) {
			settled = 0
		}
	}
	n.Type = typeOf(st)
	n.ID = content.ID
	n.Size = content.Size
	n.MTime = st.Mtim.Nano()
	if st.Nlink > 1 {
		n.Inode = st.Ino
	}
	d.setNode(i, n, settled)
	d.weight.Add(n.Size + attrtree.RowCost)
	if st.Size-st.Blocks*512 > largeHole {
		w.Filter.list(&w.sparse, path)
	}
}

// largeHole is the most by which a file that is passed over may be overweighed.
const largeHole = 1 << 20

// unreadablePrivate leaves out a path that has vanished, and notes any other as unsaved.
func (w *worker) unreadablePrivate(d *directory, i int, n attrtree.Node, err error) {
	if vanished(err) {
		w.noteRecent(d.pathOf(i), readWhole)
		d.setNode(i, attrtree.Node{}, 0)
		return
	}
	w.leaveUnsaved(d, i, n, failure("", err).Reason, 0)
}

func (w *worker) leaveUnsaved(d *directory, i int, n attrtree.Node, reason string, s stamp) {
	n.Class = attrtree.Unsaved
	n.Reason = reason
	w.Skip(Skipped{Path: d.pathOf(i), Reason: reason})
	d.setNode(i, n, s)
	d.differs.Store(true) // The cache does not keep the reason.
}

// setNode records what the ith name of d turned out to be.
func (d *directory) setNode(i int, n attrtree.Node, s stamp) {
	d.nodes[i] = n
	e := objects.Entry{Type: n.Type, Mode: objects.Mode(n.Mode), Size: n.Size, ID: n.ID}
	switch n.Class {
	case attrtree.Tracked:
		e.Mode |= cachedTracked
		if n.Mode == uint32(n.Snapshot.Mode) {
			e.Mode |= cachedSameMode
		}
	case attrtree.Unsaved:
		e.Type = objects.File
		e.Mode |= cachedUnsaved
	}
	if n.Xattrs != "" {
		e.Mode |= cachedXattrs
	}
	// Only the stamp vouches for the time and the extended attributes.
	if s == 0 || s != d.items[i].stamp {
		d.differs.Store(true)
	}
	d.set(i, e, s)
}

// leavePrivate hands the tree of a finished directory to its parent.
func (w *worker) leavePrivate(d *directory) {
	n := d.parent.nodes[d.index]
	n.ID = d.tree
	n.Size = d.weight.Load()
	d.parent.weight.Add(n.Size)
	unchanged := d.keepsTimes && d.parent.items[d.index].stamp == stampOf(&d.stat)
	s := d.parent.items[d.index].stamp
	if !unchanged {
		s = d.stamp
	}
	d.parent.setNode(d.index, n, s)
	d.parent.nodes[d.index].Size = 0 // Only the cache keeps it.
}

// writePrivateTree is writeTree for a private scan.
func (w *worker) writePrivateTree(d *directory) error {
	cached := d.tree
	if d.differs.Load() || d.tree != d.previous || d.Partial {
		lane := w.store.Lane() // With one of its own, reading the rows back decompresses no file's content.
		tree, err := attrtree.Write(lane, slices.DeleteFunc(d.nodes, saysNothing))
		if err := errors.Join(err, lane.Close()); err != nil {
			return err
		}
		d.tree = tree
	}
	d.nodes = nil
	if !d.Partial && (d.tree != cached || d.stale.Load() || d.relisted) {
		w.cache.put(d.Path, d.listing)
	}
	return nil
}

// saysNothing reports whether the snapshot says all that there is to say of a name.
func saysNothing(n attrtree.Node) bool {
	if n.Class != attrtree.Tracked {
		return !n.Exists()
	}
	holdsMore := n.Type == objects.Dir && n.ID != objects.EmptyTree()
	return n.Mode == uint32(n.Snapshot.Mode) && n.Xattrs == "" && n.Inode == 0 && !holdsMore
}
