package stage

import (
	"context"
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func hook(t *testing.T, h func(disk.Op, string) error) {
	disk.Hook = h
	t.Cleanup(func() { disk.Hook = nil })
}

// open starts a tree over files, each of which holds its own path many times.
func open(t *testing.T, paths ...string) *Tree {
	store, start := objects.NewMemory(), objects.EmptySnapshot()
	for _, path := range paths {
		entry := objects.FileEntry(must(objects.WriteBytes(store, []byte(strings.Repeat(path, 100)))), 0o644)
		start.Files = withEntry(store, start.Files, path, entry)
	}
	tree := must(Open(Config{Dir: t.TempDir(), Store: store, Start: start, History: func() []Version { return nil }}))
	t.Cleanup(func() { _ = tree.Close() })
	return tree
}

func withEntry(store objects.ReadWriter, tree objects.ID, path string, e objects.Entry) objects.ID {
	name, rest, deeper := strings.Cut(path, "/")
	if deeper {
		e = objects.DirEntry(withEntry(store, must(objects.Find(store, tree, name)).Subtree(), rest, e), 0o755)
	}
	e.Name = name
	return must(objects.UpdateTree(store, tree, []objects.Entry{e}))
}

// recovered opens a copy of what t has on disk, with another journal.
func recovered(t *testing.T, tree *Tree, journal []byte) (*Tree, error) {
	c := tree.config
	c.Dir = t.TempDir()
	check(t, os.CopyFS(c.Dir, os.DirFS(tree.Dir())), os.WriteFile(c.Dir+"/journal", journal, 0o600))
	return Open(c)
}

func (t *Tree) snapshot() (objects.Snapshot, error) {
	c, err := t.Capture(context.Background(), t.config.Store.(objects.ReadWriter), workdir.Options{Base: t.config.Start})
	return c.Snapshot, err
}

func (t *Tree) ino(path string) uint64 {
	ino := uint64(RootIno)
	for name := range strings.SplitSeq(path, "/") {
		ino = must(t.Lookup(ino, name)).Ino
	}
	return ino
}

func (t *Tree) create(name, content string) uint64 {
	ino := must(t.Make(RootIno, name, syscall.S_IFREG|0o644, 0, "")).Ino
	return must(ino, t.Write(ino, []byte(content), 0))
}
