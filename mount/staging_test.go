//go:build linux

package mount_test

import (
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
	"github.com/snap/snap/test/assert"
)

func sizeOf(t assert.T, dir string) (total int64) {
	err := filepath.WalkDir(dir, func(_ string, e fs.DirEntry, err error) error {
		if err == nil && e.Type().IsRegular() {
			total += assert.Must(e.Info())(t).Size()
		}
		return err
	})
	return assert.Must(total, err)(t)
}

func TestSmallWriteInLargeFile(t *testing.T) {
	data := make([]byte, 32<<20)
	assert.Must(rand.NewChaCha8([32]byte{}).Read(data))(t)
	f := mounted(t, "large", string(data))
	file := assert.Must(os.OpenFile(f.path("large"), os.O_RDWR, 0))(t)
	copy(data[len(data)/2:], "changed")
	assert.Must(file.WriteAt([]byte("changed"), int64(len(data)/2)))(t)
	assert.NoError(t, file.Close())
	if staged := f.stagedBytes(); staged == 0 || staged > 256<<10 {
		t.Errorf("%d bytes are staged", staged)
	}
	before := sizeOf(t, filepath.Join(f.store.Path(), "packs"))
	committed := f.commit()
	if grown := sizeOf(t, filepath.Join(f.store.Path(), "packs")) - before; grown <= 0 || grown > 1<<20 {
		t.Errorf("the store grew by %d bytes", grown)
	}
	assert.Equal(t, "bytes staged after the commit", f.stagedBytes(), 0)
	plain := t.TempDir()
	assert.NoError(t, os.WriteFile(filepath.Join(plain, "large"), data, 0o644))
	assert.Equal(t, "CA id", committed.CA, assert.Must(repo.HashDir(ctx, plain, repo.HashOptions{}, f.options))(t).CA)
}

func TestForgottenFileFreesItsBytes(t *testing.T) {
	f := mounted(t)
	file := assert.Must(os.Create(f.path("f")))(t)
	assert.Must(file.Write(make([]byte, 1<<20)))(t)
	assert.NoError(t, os.Remove(f.path("f")))
	assert.Equal(t, "it is staged while open", f.stagedBytes() > 0, true)
	assert.NoError(t, file.Close())
	for tries := 0; f.stagedBytes() > 0 && tries < 1000; tries++ { // The kernel forgets in its own time.
		time.Sleep(10 * time.Millisecond)
	}
	assert.Equal(t, "bytes staged", f.stagedBytes(), 0)
}

func TestUnmountSavesTheWorkOfADeadServer(t *testing.T) {
	f := mounted(t, "a", "base", "b", "base")
	shell(t, f.dir, "printf ' more' >> a; rm b; printf new > c")
	f.kill()
	out := filepath.Join(t.TempDir(), "saved")
	assert.Must(f.store.Checkout(ctx, f.unmount().Saved.Commit.String(), out))(t)
	assert.Equal(t, "saved", paths(t, out)+": "+read(out, "a")+", "+read(out, "c"), "a c: base more, new")
}

func TestKillAmidWritersAndCommits(t *testing.T) {
	f := mounted(t)
	content := func(name string) string { return strings.Repeat(name, 3000) }
	var closed []string
	for round := range 3 {
		dir, done := f.path(fmt.Sprint(round)), make(chan string)
		assert.NoError(t, os.Mkdir(dir, 0o755))
		var writers sync.WaitGroup
		for writer := range 4 {
			writers.Go(func() {
				for i := 0; ; i++ {
					name := fmt.Sprintf("%d/%d-%d", round, writer, i)
					if err := write(f.path(name+".new"), content(name)); err != nil {
						return
					}
					if err := os.Rename(f.path(name+".new"), f.path(name)); err != nil {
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
				assert.Equal(t, name+" is whole", read(dir, name) == content(name), true)
			}
		})
	}
}

func TestWhatASnapshotLeavesOutStaysStaged(t *testing.T) {
	f := mounted(t, ".gitignore", "out/\n")
	shell(t, f.dir, "mkdir out; printf built > out/o; mkfifo pipe; printf new > f")
	assert.Equal(t, "through the pipe", shell(t, f.dir, "printf x > pipe & cat pipe"), "x")
	f.commit()
	assert.Equal(t, "left out", fmt.Sprint(f.unmount().LeftOut), "[out pipe]")
	f.mount("main")
	assert.Equal(t, "next mount", paths(t, f.dir)+": "+read(f.dir, "out/o"), ".gitignore f out out/o pipe: built")
}

func TestPullReachesWhatTheKernelHasCached(t *testing.T) {
	f := mounted(t, "d/changed", "old", "d/kept", "same")
	open := assert.Must(os.Open(f.path("d/changed")))(t)
	defer open.Close()
	assert.Equal(t, "before", shell(t, f.path("d"), "test ! -e new; ls; cat *"), "changed\nkept\noldsame")
	kept := *stat(t, f.dir, "d/kept")
	f.publish("d/changed", "NEW", "d/new", "added")
	assert.Must(f.workspace().Pull(ctx, repo.MergeOptions{}))(t)
	assert.Equal(t, "after", shell(t, f.path("d"), "test -e new; ls; cat *"), "changed\nkept\nnew\nNEWsameadded")
	assert.Equal(t, "an open file keeps its bytes", read(fmt.Sprint("/proc/self/fd/", open.Fd())), "old")
	assert.Equal(t, "an untouched file's status", *stat(t, f.dir, "d/kept"), kept)
}
