package stage

import (
	"context"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
)

// open starts a tree over files, each of which holds its own path many times.
func open(t *testing.T, paths ...string) *Tree {
	store, start := objects.NewMemory(), objects.EmptySnapshot()
	for _, path := range paths {
		entry := objects.FileEntry(assert.Must(objects.WriteBytes(store, []byte(strings.Repeat(path, 100))))(t), 0o644)
		start.Files = withEntry(t, store, start.Files, path, entry)
	}
	tree := assert.Must(Open(Config{Dir: t.TempDir(), Store: store, Start: start, History: func() []Version { return nil }}))(t)
	t.Cleanup(func() { _ = tree.Close() })
	return tree
}

func withEntry(t *testing.T, store objects.ReadWriter, tree objects.ID, path string, e objects.Entry) objects.ID {
	name, rest, deeper := strings.Cut(path, "/")
	if deeper {
		e = objects.DirEntry(withEntry(t, store, assert.Must(objects.Find(store, tree, name))(t).Subtree(), rest, e), 0o755)
	}
	e.Name = name
	return assert.Must(objects.UpdateTree(store, tree, []objects.Entry{e}))(t)
}

// recovered opens a copy of what t has on disk, with another journal.
func recovered(t *testing.T, tree *Tree, journal []byte) (*Tree, error) {
	c := tree.config
	c.Dir = t.TempDir()
	assert.NoError(t, os.CopyFS(c.Dir, os.DirFS(tree.Dir())))
	assert.NoError(t, os.WriteFile(c.Dir+"/journal", journal, 0o600))
	return Open(c)
}

func (t *Tree) snapshot() (objects.Snapshot, error) {
	c, err := t.Capture(context.Background(), t.config.Store.(objects.ReadWriter), workdir.Options{Base: t.config.Start})
	return c.Snapshot, err
}

// hook gives an open tree a disk with a hook.
func hook(tree *Tree, h func(disk.Op, string) error) {
	tree.config.Disk = disk.Disk{Hook: h}
	tree.journal.disk = tree.config.Disk
}

func inodeOf(t *testing.T, tree *Tree, path string) uint64 {
	t.Helper()
	ino := uint64(RootIno)
	for name := range strings.SplitSeq(path, "/") {
		ino = assert.Must(tree.Lookup(ino, name))(t).Ino
	}
	return ino
}

func create(t *testing.T, tree *Tree, name, content string) uint64 {
	t.Helper()
	return assert.Must(tryCreate(tree, name, content))(t)
}

func tryCreate(tree *Tree, name, content string) (uint64, error) {
	a, err := tree.Make(RootIno, name, syscall.S_IFREG|0o644, 0, "")
	if err != nil {
		return 0, err
	}
	return a.Ino, tree.Write(a.Ino, []byte(content), 0)
}
