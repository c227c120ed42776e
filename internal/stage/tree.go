package stage

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/snap/snap/internal/attrtree"
	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/objects"
)

// RootIno is the inode number of the root.
const RootIno = 1

// Config is what a [Tree] needs.
type Config struct {
	Disk  disk.Disk
	Dir   string // holds the journal and the staged bytes
	Store objects.Reader
	// Start is what the tree holds if Dir has no journal.
	Start objects.Snapshot
	// History lists the root's trees, newest first, to date files by. It is called once, when first needed.
	History        func() []Version
	ExecutableOnly bool

	Private *Private // nil unless it is a fork's
}

// Tree is a changeable view of a snapshot.
type Tree struct {
	config   Config
	opened   int64
	uid, gid uint32

	listings *lru.Cache[objects.ID, []objects.Entry]
	rows     *lru.Cache[objects.ID, []attrtree.Node] // of private directories
	readers  *lru.Cache[objects.Blob, *io.SectionReader]

	mu       sync.Mutex
	root     *node
	known    map[uint64]*node // to the kernel
	linked   map[*node]bool   // have several names
	hashed   map[*node]bool   // staged, and captured since they were last written
	lastIno  uint64
	journal  journal
	files    *lru.Cache[uint64, *os.File]
	ages     *lru.Cache[string, *dirAges]
	writes   uint64
	stale    []Stale
	onChange func([]Stale)
	closed   bool

	captures      uint64                 // counts those begun
	numbers       map[uint32]uint64      // the inode that each folded number was given to
	waitingWrites map[chan struct{}]bool // are fetching from the store; each is closed when its write ends

	unrecordedLinks objects.ID // lists the hard links that the journal may lack; see links.go
	links           *linkTable // that object, once it has been read
	allJoined       bool

	readAheads atomic.Uint64 // counts the read-aheads; each ends when it is no longer the last
	background sync.WaitGroup
}

// Filesystem puts a tree in front of the kernel. Package mount has the one for FUSE.
type Filesystem interface {
	// Attach starts serving tree at the empty directory dir.
	Attach(tree *Tree, dir string, readOnly bool) error
	// Detach unmounts dir. It fails if dir is in use, unless its server is dead.
	Detach(dir string, dead bool) error
}

// Stale is something that the kernel may have cached, and that has changed behind its back.
type Stale struct {
	Ino      uint64
	Name     string // an entry of the directory Ino; "" for the node's own attributes
	Contents bool   // the directory's listing or the file's pages instead
}

func newCache[K comparable, V any](size int, evicted func(K, V)) *lru.Cache[K, V] {
	cache, _ := lru.NewWithEvict(size, evicted) // It fails only on a size below 1.
	return cache
}

// Open recovers the tree in c.Dir, or starts one. The caller makes sure that nobody else has it open.
func Open(c Config) (*Tree, error) {
	t := &Tree{
		config: c, opened: time.Now().UnixNano(), uid: uint32(os.Getuid()), gid: uint32(os.Getgid()), lastIno: RootIno,
		known: map[uint64]*node{}, linked: map[*node]bool{}, hashed: map[*node]bool{},
		numbers: map[uint32]uint64{}, waitingWrites: map[chan struct{}]bool{},
		listings: newCache[objects.ID, []objects.Entry](512, nil),
		rows:     newCache[objects.ID, []attrtree.Node](512, nil),
		readers:  newCache[objects.Blob, *io.SectionReader](32, nil),
		ages:     newCache[string, *dirAges](512, nil),
		files:    newCache(128, func(_ uint64, f *os.File) { _ = f.Close() }), // A later fsync reports any write that failed.
	}
	if err := t.config.Disk.MkdirAll(t.dataDir()); err != nil {
		return nil, err
	}
	if err := t.start(); err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

// start recovers the tree or makes its root, and opens the journal for writing.
func (t *Tree) start() error {
	end, err := t.recover()
	switch {
	case errors.Is(err, os.ErrNotExist):
		t.root = t.newNode(RootIno, objects.DirEntry(t.config.Start.Files, objects.ModeMask), t.opened)
		t.root.pinned = true
		t.root.dated = true
		t.unrecordedLinks = t.config.Start.Links
		if err := t.addPrivate(); err != nil {
			return err
		}
	case err != nil:
		return err
	}
	t.known[RootIno] = t.root

	err = t.checkpoint()
	if disk.IsFull(err) && end > 0 && t.journal.file == nil {
		return t.continueJournal(end)
	}
	return err
}

func (t *Tree) dataDir() string { return filepath.Join(t.config.Dir, "data") }

// Dir is the folder that holds what is staged.
func (t *Tree) Dir() string { return t.config.Dir }

// OnChange names who must hear of stale things. It is called with no lock held.
func (t *Tree) OnChange(tell func([]Stale)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.onChange = tell
}

// Close releases the open files. What is staged stays on disk.
func (t *Tree) Close() error {
	defer t.background.Wait()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = true
	t.readAheads.Add(1)
	t.files.Purge()
	if t.journal.file == nil {
		return nil
	}
	err := t.syncJournal()
	return errors.Join(err, t.journal.file.Close())
}

// Len counts the nodes in memory.
func (t *Tree) Len() (n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.root.each(func(*node) { n++ })
	return n
}

// withNode runs read on a node that the kernel knows.
func (t *Tree) withNode(ino uint64, read func(*node) error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	n := t.known[ino]
	if n == nil {
		return syscall.ESTALE
	}
	return read(n)
}

// change is withNode for an edit, all of which reaches the journal or none. On a full
// disk it is refused while the journal still has room for the edits that free space.
func (t *Tree) change(ino uint64, edit func(*node) error) error {
	return t.changeEvenIfFull(ino, func(n *node) error {
		if err := t.journal.makeRoom(); err != nil {
			return err
		}
		return edit(n)
	})
}

// changeEvenIfFull may use up that room. Once made, an edit cannot be refused, so
// if the journal fails it is the next change that is.
func (t *Tree) changeEvenIfFull(ino uint64, edit func(*node) error) error {
	return t.withNode(ino, func(n *node) error {
		if err := t.journal.flush(); err != nil {
			return err
		}
		err := edit(n)
		if t.journal.flush() == nil && t.journal.overgrown() {
			_ = t.checkpoint() // The old journal is as good.
		}
		return err
	})
}

// changeAndNotify is change for an edit that the kernel did not ask for, and must be told of.
func (t *Tree) changeAndNotify(edit func() error) error {
	var stale []Stale
	var tell func([]Stale)
	err := t.changeEvenIfFull(RootIno, func(*node) error {
		err := edit()
		stale = t.stale
		tell = t.onChange
		t.stale = nil
		return errors.Join(err, t.syncJournal())
	})
	if tell != nil {
		tell(stale)
	}
	return err
}

func (t *Tree) markStale(n *node, name string) {
	if t.known[n.Ino] == n {
		t.stale = append(t.stale, Stale{Ino: n.Ino, Name: name})
	}
}
