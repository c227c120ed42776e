//go:build linux

package mount_test

import (
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/snap/snap/repo"
)

func sizeOf(dir string) (total int64) {
	err := filepath.WalkDir(dir, func(_ string, e fs.DirEntry, err error) error {
		if err == nil && e.Type().IsRegular() {
			total += must(e.Info()).Size()
		}
		return err
	})
	return must(total, err)
}

func TestSmallWriteInLargeFile(t *testing.T) {
	data := make([]byte, 32<<20)
	must(rand.NewChaCha8([32]byte{}).Read(data))
	f := mounted(t, "large", string(data))
	file := must(os.OpenFile(f.path("large"), os.O_RDWR, 0))
	copy(data[len(data)/2:], "changed")
	must(file.WriteAt([]byte("changed"), int64(len(data)/2)))
	check(t, file.Close())
	if staged := f.stagedBytes(); staged == 0 || staged > 256<<10 {
		t.Errorf("%d bytes are staged", staged)
	}
	before := sizeOf(filepath.Join(f.store.Path(), "packs"))
	committed := f.commit()
	if grown := sizeOf(filepath.Join(f.store.Path(), "packs")) - before; grown <= 0 || grown > 1<<20 {
		t.Errorf("the store grew by %d bytes", grown)
	}
	equal(t, "bytes staged after the commit", f.stagedBytes(), 0)
	plain := t.TempDir()
	check(t, os.WriteFile(filepath.Join(plain, "large"), data, 0o644))
	equal(t, "CA id", committed.CA, must(repo.HashDir(ctx, plain, false, f.options)).CA)
}

func TestForgottenFileFreesItsBytes(t *testing.T) {
	f := mounted(t)
	file := must(os.Create(f.path("f")))
	must(file.Write(make([]byte, 1<<20)))
	check(t, os.Remove(f.path("f")))
	equal(t, "it is staged while open", f.stagedBytes() > 0, true)
	check(t, file.Close())
	for tries := 0; f.stagedBytes() > 0 && tries < 1000; tries++ { // The kernel forgets in its own time.
		time.Sleep(10 * time.Millisecond)
	}
	equal(t, "bytes staged", f.stagedBytes(), 0)
}

func TestUnmountSavesTheWorkOfADeadServer(t *testing.T) {
	f := mounted(t, "a", "base", "b", "base")
	shell(t, f.dir, "printf ' more' >> a; rm b; printf new > c")
	f.kill()
	out := filepath.Join(t.TempDir(), "saved")
	must(f.store.Checkout(ctx, f.unmount().Saved.Commit.String(), out))
	equal(t, "saved", paths(out)+": "+read(out, "a")+", "+read(out, "c"), "a c: base more, new")
}
