//go:build linux

package mount_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

func TestOverwriteThenExtend(t *testing.T) {
	f := mounted(t, "f", "the bytes of the base", "g", "the bytes of the base")
	shell(t, f.dir, "printf x > f; printf x > g; truncate -s 10 g")
	f.everywhere(func(dir string) {
		assert.Equal(t, "f", read(dir, "f"), "x")
		assert.Equal(t, "g", read(dir, "g"), "x\x00\x00\x00\x00\x00\x00\x00\x00\x00")
	})
	shell(t, f.dir, "truncate -s 10 f")
	f.everywhere(func(dir string) { assert.Equal(t, "f", read(dir, "f"), "x\x00\x00\x00\x00\x00\x00\x00\x00\x00") })
}

func TestUnlinkWhileOpen(t *testing.T) {
	f := mounted(t, "f", "old content")
	old := assert.Must(os.OpenFile(f.path("f"), os.O_RDWR, 0))(t)
	defer old.Close()
	assert.NoError(t, os.Remove(f.path("f")))
	assert.NoError(t, write(f.path("f"), "new"))
	assert.Must(old.WriteString("OLD"))(t)
	assert.NoError(t, old.Truncate(5))
	assert.NoError(t, old.Chmod(0o600))
	f.everywhere(func(dir string) {
		st := assert.Must(old.Stat())(t)
		assert.Equal(t, "old size", st.Size(), 5)
		assert.Equal(t, "old mode", st.Mode(), 0o600)
		assert.Equal(t, "old bytes", read(fmt.Sprint("/proc/self/fd/", old.Fd())), "OLD c")
		assert.Equal(t, "new bytes", read(dir, "f"), "new")
		assert.Equal(t, "new mode", stat(t, dir, "f").Mode, unix.S_IFREG|0o644)
	})
}

func TestSQLiteFromTwoProcesses(t *testing.T) {
	sqlite := testenv.Need(t, "sqlite3")
	f := mounted(t)
	assert.Equal(t, "mode", shell(t, f.dir, `sqlite3 db 'pragma journal_mode=wal; create table t(writer, n)'`), "wal\n")
	var writers sync.WaitGroup
	for writer := range 2 {
		script := ".timeout 60000\n"
		for n := range 500 {
			script += fmt.Sprintf("insert into t values(%d, %d);\n", writer, n)
		}
		writers.Go(func() {
			cmd := exec.Command(sqlite, "-bail", f.path("db"))
			cmd.Stdin = strings.NewReader(script)
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, out)
			}
		})
	}
	writers.Wait()
	f.everywhere(func(dir string) {
		assert.Equal(t, "rows", shell(t, dir, `sqlite3 db 'select count(*) from (select distinct * from t); pragma integrity_check'`), "1000\nok\n")
	})
}

func TestMappedWriteAfterClose(t *testing.T) {
	const size = 8 << 20
	f := mounted(t, "f", strings.Repeat(".", size))
	file := assert.Must(os.OpenFile(f.path("f"), os.O_RDWR, 0))(t)
	pages := assert.Must(unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED))(t)
	assert.NoError(t, file.Close())
	for _, letter := range []string{"a", "b", "c"} {
		want := strings.Repeat(letter, size)
		copy(pages, want)
		if letter == "c" {
			assert.NoError(t, unix.Munmap(pages))
		}
		f.everywhere(func(dir string) {
			assert.Equal(t, "bytes that are "+letter, strings.Count(read(dir, "f"), letter), size)
		})
	}
}

func TestGit(t *testing.T) {
	f := mounted(t, "a", "one\n", "d/b", "two\n")
	git := func(args string) string { return testenv.Git(t, f.dir, strings.Fields(args)...) }
	git("init")
	git("add .")
	git("commit -m first")
	git("switch -c side")
	shell(t, f.dir, "echo side > a; rm -r d; echo new > c")
	git("add -A")
	git("commit -m second")
	git("switch main")
	assert.Equal(t, "on main", read(f.dir, "a")+read(f.dir, "d/b"), "one\ntwo\n")
	git("gc")
	git("switch side")
	f.everywhere(func(dir string) {
		git("fsck --strict")
		assert.Equal(t, "status", git("status --porcelain"), "")
		assert.Equal(t, "files", shell(t, dir, "ls; cat a c"), "a\nc\nside\nnew\n")
	})

	assert.Equal(t, "left out", fmt.Sprint(f.unmount().LeftOut), "[.git]")
	f.mount("main")
	git("fsck --strict")
	assert.Equal(t, "log", git("log --format=%s"), "second\nfirst\n")
}

func TestAppendThroughHardLink(t *testing.T) {
	f := mounted(t, "a", "base\n")
	want := "base\n"
	for range 2 {
		shell(t, f.dir, "test -e b || ln a b; echo x >> b")
		want += "x\n"
		f.everywhere(func(dir string) {
			assert.Equal(t, "a", read(dir, "a"), want)
			assert.Equal(t, "inode", stat(t, dir, "a").Ino, stat(t, dir, "b").Ino)
			assert.Equal(t, "links", stat(t, dir, "a").Nlink, 2)
		})
		f.unmount()
		f.mount("main")
	}
}

func TestRenameBesideLongerName(t *testing.T) {
	f := mounted(t, "old/f", "inside", "olderfile", "beside")
	open := assert.Must(os.OpenFile(f.path("old/f"), os.O_RDWR|os.O_APPEND, 0))(t)
	defer open.Close()
	assert.NoError(t, os.Rename(f.path("old"), f.path("new")))
	assert.Must(open.WriteString(", moved"))(t)
	f.everywhere(func(dir string) {
		assert.Equal(t, "paths", paths(t, dir), "new new/f olderfile")
		assert.Equal(t, "new/f", read(dir, "new/f"), "inside, moved")
		assert.Equal(t, "olderfile", read(dir, "olderfile"), "beside")
	})
}
