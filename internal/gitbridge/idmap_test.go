package gitbridge

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
)

func savedPairs(t *testing.T) (path string, pairs []pair) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "git.db")
	m := IDFile{Path: path}.Open()
	defer m.Close()
	for i := range byte(3) {
		p := pair{
			git: hashOf(plumbing.BlobObject, []byte{i}), snap: objects.Sum(objects.KindChunk, []byte{i}), size: 1000 + int64(i),
			annex: objects.Sum(objects.KindTree, []byte{i}), imports: true, exports: true,
		}
		m.add(p)
		pairs = append(pairs, p)
	}
	m.Save()
	return path, pairs
}

// recalled reports which pairs the file still holds, and fails if it gives a wrong one.
func recalled(t *testing.T, path string, pairs []pair) (held [3]bool) {
	t.Helper()
	m := IDFile{Path: path}.Open()
	defer m.Close()
	for i, want := range pairs {
		forth, imports := m.byGit(want.git, func(pair) bool { return true })
		back, exports := m.bySnap(want.snap)
		held[i] = imports || exports
		if imports && forth != want || exports && back != want {
			t.Fatalf("got %v and %v, want %v", forth, back, want)
		}
	}
	return held
}

func TestAFlippedBitForgetsAPair(t *testing.T) {
	path, pairs := savedPairs(t)
	whole, err := os.ReadFile(path)
	assert.NoError(t, err)
	forgotten := 0
	for _, copyAt := range []func(s, sep []byte) int{bytes.Index, bytes.LastIndex} { // the row, and the index
		at := copyAt(whole, pairs[1].snap[:])
		for i := at - 30; i < at+72; i++ {
			damaged := bytes.Clone(whole)
			damaged[i] ^= 1 << (i % 8)
			assert.NoError(t, os.WriteFile(path, damaged, 0o666))
			if !recalled(t, path, pairs)[1] {
				forgotten++
			}
		}
	}
	if forgotten < 80 {
		t.Errorf("only %d flips were noticed", forgotten)
	}
}

func TestPrune(t *testing.T) {
	path, pairs := savedPairs(t)
	live := func(id objects.ID) bool { return id != pairs[0].snap && id != pairs[1].annex }
	if err := (IDFile{Path: path}).Prune(live); err != nil || recalled(t, path, pairs) != [3]bool{false, false, true} {
		t.Fatalf("kept %v: %v", recalled(t, path, pairs), err)
	}
	assert.NoError(t, os.WriteFile(path, []byte("no database"), 0o666))
	failing := disk.Disk{Hook: func(disk.Op, string) error { return syscall.EIO }}
	err := IDFile{Path: path, Disk: failing}.Prune(live)
	if !errors.Is(err, syscall.EIO) {
		t.Errorf("with a file that can be neither read nor removed: %v", err)
	}
	for range 2 { // damaged, then missing
		err := IDFile{Path: path}.Prune(live)
		if _, statErr := os.Stat(path); err != nil || statErr == nil {
			t.Errorf("the file is still there, or %v", err)
		}
	}
}
