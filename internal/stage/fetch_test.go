package stage

import (
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
)

// slowStore counts reads, and once stalling is set holds each until release is closed.
type slowStore struct {
	objects.ReadWriter
	reads    atomic.Int64
	stalling atomic.Bool
	stalled  func() // called when a read is held
	release  chan struct{}
}

func (s *slowStore) Get(kind objects.Kind, id objects.ID) ([]byte, error) {
	s.reads.Add(1)
	if s.stalling.Load() {
		s.stalled()
		<-s.release
	}
	return s.ReadWriter.Get(kind, id)
}

func openOn(t *testing.T, store objects.Reader, start objects.Snapshot) *Tree {
	tree := assert.Must(Open(Config{Dir: t.TempDir(), Store: store, Start: start, History: func() []Version { return nil }}))(t)
	t.Cleanup(func() { assert.NoError(t, tree.Close()) })
	return tree
}

func TestAStalledFetchHoldsUpNoOtherFile(t *testing.T) {
	type inodes struct{ large, dir uint64 }
	for name, fetch := range map[string]func(*Tree, inodes) error{
		"write": func(tree *Tree, i inodes) error { return tree.Write(i.large, []byte("x"), 700_000) },
		"punch": func(tree *Tree, i inodes) error { return tree.Allocate(i.large, 700_000, 10, true, true) },
		"read of a changed file": func(tree *Tree, i inodes) error {
			_, err := tree.Read(i.large, make([]byte, 10), 700_000)
			return err
		},
		"lookup": func(tree *Tree, i inodes) error {
			_, err := tree.Lookup(i.dir, "f")
			return err
		},
		"create": func(tree *Tree, i inodes) error {
			_, err := tree.Make(i.dir, "new", syscall.S_IFREG|0o644, 0, "")
			return err
		},
		"list": func(tree *Tree, i inodes) error {
			return tree.ReadDir(i.dir, 0, false, func(string, uint64, Attr) bool { return true })
		},
		"unlink": func(tree *Tree, i inodes) error { return tree.Remove(i.dir, "f", false) },
		"rename": func(tree *Tree, i inodes) error { return tree.Rename(i.dir, "f", RootIno, "moved", Replace) },
	} {
		t.Run(name, func(t *testing.T) {
			stalled := make(chan struct{})
			store := &slowStore{ReadWriter: objects.NewMemory(), stalled: sync.OnceFunc(func() { close(stalled) }), release: make(chan struct{})}
			start := objects.EmptySnapshot()
			large := objects.FileEntry(assert.Must(objects.WriteBytes(store, []byte(strings.Repeat("0123456789", 100_000))))(t), 0o644)
			start.Files = withEntry(t, store, withEntry(t, store, start.Files, "large", large), "d/f", large)
			tree := openOn(t, store, start)
			known := inodes{large: inodeOf(t, tree, "large"), dir: inodeOf(t, tree, "d")}
			assert.NoError(t, tree.Write(known.large, []byte("x"), 0))

			store.stalling.Store(true)
			fetched := make(chan error, 1)
			go func() { fetched <- fetch(tree, known) }()
			<-stalled
			written := make(chan error, 1)
			go func() {
				ino, err := tryCreate(tree, "other", "bytes")
				if err != nil {
					written <- err
					return
				}
				written <- tree.Sync(ino)
			}()
			select {
			case err := <-written:
				if err != nil {
					t.Error(err)
				}
			case <-time.After(time.Minute):
				t.Error("another file cannot be written")
			}
			close(store.release)
			assert.NoError(t, <-fetched)
		})
	}
}
