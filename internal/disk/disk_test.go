package disk

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/snap/snap/test/assert"
)

func TestWriteFileIsDurableBeforeItIsNamed(t *testing.T) {
	var ops []Op
	d := Disk{Hook: func(op Op, _ string) error {
		ops = append(ops, op)
		return nil
	}}
	assert.NoError(t, d.WriteFile(filepath.Join(t.TempDir(), "f"), []byte("x")))
	if want := []Op{OpWrite, OpSync, OpRename, OpSyncDir}; !slices.Equal(ops, want) {
		t.Errorf("%v, want %v", ops, want)
	}
}

func TestAFailedWriteFileLeavesOneWholeVersion(t *testing.T) {
	for failing, want := range map[Op]string{OpWrite: "old", OpSync: "old", OpRename: "old", OpSyncDir: "new"} {
		dir := t.TempDir()
		path := filepath.Join(dir, "f")
		assert.NoError(t, os.WriteFile(path, []byte("old"), 0o666))
		d := Disk{Hook: func(op Op, _ string) error {
			if op == failing {
				return syscall.ENOSPC
			}
			return nil
		}}
		err := d.WriteFile(path, []byte("new"))
		got, _ := os.ReadFile(path)
		if entries, _ := os.ReadDir(dir); !errors.Is(err, syscall.ENOSPC) || string(got) != want || len(entries) != 1 {
			t.Errorf("failing %s: %v, content %q, files %v", failing, err, got, entries)
		}
	}
}

func TestMkdirAllSyncsEachNewName(t *testing.T) {
	root := t.TempDir()
	var synced []string
	d := Disk{Hook: func(_ Op, path string) error {
		synced = append(synced, path)
		return nil
	}}
	for range 2 {
		assert.NoError(t, d.MkdirAll(filepath.Join(root, "a", "b")))
	}
	if want := []string{root, filepath.Join(root, "a")}; !slices.Equal(synced, want) {
		t.Errorf("synced %v, want %v", synced, want)
	}
	assert.NoError(t, d.Remove(filepath.Join(root, "absent")))
}

func TestLocks(t *testing.T) {
	path := filepath.Join(t.TempDir(), "locks", "l")
	busy := func() bool {
		l, err := Disk{}.TryExclusive(path)
		l.Release()
		if !errors.Is(err, ErrBusy) {
			assert.NoError(t, err)
		}
		return err != nil
	}
	first, err := Disk{}.WaitShared(t.Context(), path, "the test")
	assert.NoError(t, err)
	second, err := Disk{}.WaitShared(t.Context(), path, "the test")
	assert.NoError(t, err)
	first.Release()
	first.Release()
	if !busy() {
		t.Error("one reader's release freed the other's hold")
	}
	second.Release()
	only, err := Disk{}.WaitExclusive(t.Context(), path, "the test")
	assert.NoError(t, err)
	if !busy() {
		t.Error("two exclusive holds")
	}
	only.Release()
	if busy() {
		t.Error("the lock outlives its release")
	}
}
