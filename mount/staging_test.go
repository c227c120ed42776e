//go:build linux

package mount_test

import (
	"cmp"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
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
	equal(t, "CA id", committed.CA, must(repo.HashDir(ctx, plain, repo.HashOptions{}, f.options)).CA)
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

func TestKillAmidWritersAndCommits(t *testing.T) {
	f := mounted(t)
	content := func(name string) string { return strings.Repeat(name, 3000) }
	var closed []string
	for round := range 3 {
		dir, done := f.path(fmt.Sprint(round)), make(chan string)
		check(t, os.Mkdir(dir, 0o755))
		var writers sync.WaitGroup
		for writer := range 4 {
			writers.Go(func() {
				for i := 0; ; i++ {
					name := fmt.Sprintf("%d/%d-%d", round, writer, i)
					if cmp.Or(write(f.path(name+".new"), content(name)), os.Rename(f.path(name+".new"), f.path(name))) != nil {
						return
					}
					done <- name
				}
			})
		}
		go func() { writers.Wait(); close(done) }()
		var commits sync.WaitGroup
		d, count := f.workspace(), 0
		for name := range done {
			closed = append(closed, name)
			count++
			if count == 400 {
				f.kill()
			} else if count < 400 && count%50 == 0 {
				commits.Go(func() { _, _ = d.Commit(ctx, repo.CommitOptions{}) }) // The kill may cut it short.
			}
		}
		commits.Wait()
		if count < 400 {
			t.Fatalf("the writers failed after %d files", count)
		}
		f.mount("main")
		f.everywhere(func(dir string) {
			for _, name := range closed {
				equal(t, name+" is whole", read(dir, name) == content(name), true)
			}
		})
	}
}

func TestWhatASnapshotLeavesOutStaysStaged(t *testing.T) {
	f := mounted(t, ".gitignore", "out/\n")
	shell(t, f.dir, "mkdir out; printf built > out/o; mkfifo pipe; printf new > f")
	equal(t, "through the pipe", shell(t, f.dir, "printf x > pipe & cat pipe"), "x")
	f.commit()
	equal(t, "left out", fmt.Sprint(f.unmount().LeftOut), "[out pipe]")
	f.mount("main")
	equal(t, "next mount", paths(f.dir)+": "+read(f.dir, "out/o"), ".gitignore f out out/o pipe: built")
}

func TestPullReachesWhatTheKernelHasCached(t *testing.T) {
	f := mounted(t, "d/changed", "old", "d/kept", "same")
	open := must(os.Open(f.path("d/changed")))
	defer open.Close()
	equal(t, "before", shell(t, f.path("d"), "test ! -e new; ls; cat *"), "changed\nkept\noldsame")
	kept := *stat(f.dir, "d/kept")
	f.publish("d/changed", "NEW", "d/new", "added")
	must(f.workspace().Pull(ctx, repo.MergeOptions{}))
	equal(t, "after", shell(t, f.path("d"), "test -e new; ls; cat *"), "changed\nkept\nnew\nNEWsameadded")
	equal(t, "an open file keeps its bytes", read(fmt.Sprint("/proc/self/fd/", open.Fd())), "old")
	equal(t, "an untouched file's status", *stat(f.dir, "d/kept"), kept)
}
