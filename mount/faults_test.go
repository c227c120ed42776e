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

	"github.com/snap/snap/test/testenv"
)

func TestOverwriteThenExtend(t *testing.T) {
	f := mounted(t, "f", "the bytes of the base", "g", "the bytes of the base")
	shell(t, f.dir, "printf x > f; printf x > g; truncate -s 10 g")
	f.everywhere(func(dir string) {
		equal(t, "f", read(dir, "f"), "x")
		equal(t, "g", read(dir, "g"), "x\x00\x00\x00\x00\x00\x00\x00\x00\x00")
	})
	shell(t, f.dir, "truncate -s 10 f")
	f.everywhere(func(dir string) { equal(t, "f", read(dir, "f"), "x\x00\x00\x00\x00\x00\x00\x00\x00\x00") })
}

func TestUnlinkWhileOpen(t *testing.T) {
	f := mounted(t, "f", "old content")
	old := must(os.OpenFile(f.path("f"), os.O_RDWR, 0))
	defer old.Close()
	check(t, os.Remove(f.path("f")), write(f.path("f"), "new"))
	must(old.WriteString("OLD"))
	check(t, old.Truncate(5), old.Chmod(0o600))
	f.everywhere(func(dir string) {
		st := must(old.Stat())
		equal(t, "old size", st.Size(), 5)
		equal(t, "old mode", st.Mode(), 0o600)
		equal(t, "old bytes", read(fmt.Sprint("/proc/self/fd/", old.Fd())), "OLD c")
		equal(t, "new bytes", read(dir, "f"), "new")
		equal(t, "new mode", stat(dir, "f").Mode, unix.S_IFREG|0o644)
	})
}

func TestSQLiteFromTwoProcesses(t *testing.T) {
	sqlite := testenv.Need(t, "sqlite3")
	f := mounted(t)
	equal(t, "mode", shell(t, f.dir, `sqlite3 db 'pragma journal_mode=wal; create table t(writer, n)'`), "wal\n")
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
		equal(t, "rows", shell(t, dir, `sqlite3 db 'select count(*) from (select distinct * from t); pragma integrity_check'`), "1000\nok\n")
	})
}

func TestMappedWriteAfterClose(t *testing.T) {
	const size = 8 << 20
	f := mounted(t, "f", strings.Repeat(".", size))
	file := must(os.OpenFile(f.path("f"), os.O_RDWR, 0))
	pages := must(unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED))
	check(t, file.Close())
	for _, letter := range []string{"a", "b", "c"} {
		want := strings.Repeat(letter, size)
		copy(pages, want)
		if letter == "c" {
			check(t, unix.Munmap(pages))
		}
		f.everywhere(func(dir string) { equal(t, "bytes that are "+letter, strings.Count(read(dir, "f"), letter), size) })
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
	equal(t, "on main", read(f.dir, "a")+read(f.dir, "d/b"), "one\ntwo\n")
	git("gc")
	git("switch side")
	f.everywhere(func(dir string) {
		git("fsck --strict")
		equal(t, "status", git("status --porcelain"), "")
		equal(t, "files", shell(t, dir, "ls; cat a c"), "a\nc\nside\nnew\n")
	})

	equal(t, "left out", fmt.Sprint(f.unmount().LeftOut), "[.git]")
	f.mount("main")
	git("fsck --strict")
	equal(t, "log", git("log --format=%s"), "second\nfirst\n")
}

func TestAppendThroughHardLink(t *testing.T) {
	f := mounted(t, "a", "base\n")
	want := "base\n"
	for range 2 {
		shell(t, f.dir, "test -e b || ln a b; echo x >> b")
		want += "x\n"
		f.everywhere(func(dir string) {
			equal(t, "a", read(dir, "a"), want)
			equal(t, "inode", stat(dir, "a").Ino, stat(dir, "b").Ino)
			equal(t, "links", stat(dir, "a").Nlink, 2)
		})
		f.unmount()
		f.mount("main")
	}
}

func TestRenameBesideLongerName(t *testing.T) {
	f := mounted(t, "old/f", "inside", "olderfile", "beside")
	open := must(os.OpenFile(f.path("old/f"), os.O_RDWR|os.O_APPEND, 0))
	defer open.Close()
	check(t, os.Rename(f.path("old"), f.path("new")))
	must(open.WriteString(", moved"))
	f.everywhere(func(dir string) {
		equal(t, "paths", paths(dir), "new new/f olderfile")
		equal(t, "new/f", read(dir, "new/f"), "inside, moved")
		equal(t, "olderfile", read(dir, "olderfile"), "beside")
	})
}
