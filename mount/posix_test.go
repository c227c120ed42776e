//go:build linux

package mount_test

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hanwen/go-fuse/v2/posixtest"
	"golang.org/x/sys/unix"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

func TestPosixSuite(t *testing.T) {
	excluded := map[string]string{
		"XAttr":               "a snapshot keeps no extended attributes, so a mount takes none",
		"XAttrLarge":          "as for XAttr",
		"FcntlFlockLocksFile": "it wants a process's lock to conflict with its own, which POSIX rules out; see TestLocks",
	}
	f := mounted(t)
	for _, name := range slices.Sorted(maps.Keys(posixtest.All)) {
		t.Run(name, func(t *testing.T) {
			if reason, ok := excluded[name]; ok {
				t.Skip(reason)
			}
			t.Cleanup(func() { assert.Equal(t, "the case skipped itself", t.Skipped(), false) })
			assert.NoError(t, os.Mkdir(f.path(name), 0o755))
			posixtest.All[name](t, f.path(name))
		})
	}
}

func TestLocks(t *testing.T) {
	f := mounted(t, "f", "0123456789")
	assert.NoError(t, os.Link(f.path("f"), f.path("g")))
	one := assert.Must(os.OpenFile(f.path("f"), os.O_RDWR, 0))(t)
	other := assert.Must(os.OpenFile(f.path("g"), os.O_RDWR, 0))(t)
	defer one.Close()
	defer other.Close()
	lock := func(file *os.File, start int64) error {
		return unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK, Start: start, Len: 4})
	}
	flock := func(file *os.File) error { return unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) }
	assert.NoError(t, flock(one))
	assert.NoError(t, lock(one, 0))
	assert.NoError(t, lock(other, 4))
	f.commit()
	fails(t, "flock", flock(other), unix.EAGAIN)
	fails(t, "a range that overlaps", lock(other, 2), unix.EAGAIN)
	assert.NoError(t, one.Close())
	assert.NoError(t, flock(other))
	assert.NoError(t, lock(other, 2))
}

func TestStatfs(t *testing.T) {
	f := mounted(t)
	var got, store unix.Statfs_t
	assert.NoError(t, unix.Statfs(f.dir, &got))
	assert.NoError(t, unix.Statfs(f.store.Path(), &store))
	assert.Equal(t, "type", got.Type, unix.FUSE_SUPER_MAGIC)
	assert.Equal(t, "size", got.Blocks*uint64(got.Frsize), store.Blocks*uint64(store.Frsize))
	assert.Equal(t, "has room", got.Bavail > 0, true)
	longest := strings.Repeat("n", int(got.Namelen))
	assert.NoError(t, write(f.path(longest), ""))
	fails(t, "a longer name", write(f.path(longest+"n"), ""), unix.ENAMETOOLONG)
}

func TestListingIsStableUnderChange(t *testing.T) {
	var files []string
	for i := range 600 {
		files = append(files, fmt.Sprint("d/stays", i), "", fmt.Sprint("d/goes", i), "")
	}
	f := mounted(t, files...)
	dir := assert.Must(os.Open(f.path("d")))(t)
	defer dir.Close()
	seen := map[string]int{}
	for i := 0; ; i++ {
		names, _ := dir.Readdirnames(2)
		if len(names) == 0 {
			break
		}
		for _, name := range names {
			seen[name]++
		}
		if i < 600 {
			assert.NoError(t, os.Remove(f.path(fmt.Sprint("d/goes", i))))
			assert.NoError(t, write(f.path(fmt.Sprint("d/comes", i)), ""))
		}
		if i == 200 {
			f.commit()
		}
	}
	for i := range 600 {
		assert.Equal(t, fmt.Sprint("sightings of stays", i), seen[fmt.Sprint("stays", i)], 1)
	}
	assert.Equal(t, "most sightings of a name", slices.Max(slices.Collect(maps.Values(seen))), 1)
}

func TestInodeNumbers(t *testing.T) {
	f := mounted(t, "kept", "1", "d/moved", "2", "edited", "3", "again", "4")
	assert.NoError(t, write(f.path("new"), "5"))
	numbers := func(names ...string) (all []uint64) {
		for _, name := range names {
			all = append(all, stat(t, f.dir, name).Ino)
		}
		return all
	}
	before := numbers("kept", "d", "d/moved", "edited", "new")
	used := numbers("again")
	shell(t, f.dir, "mv d e; echo more >> edited; rm again")
	for range 3 {
		for range 5 {
			assert.NoError(t, write(f.path("again"), "4"))
			if ino := stat(t, f.dir, "again").Ino; slices.Contains(used, ino) || slices.Contains(before, ino) {
				t.Errorf("inode %d was used before", ino)
			}
			used = append(used, numbers("again")...)
			assert.NoError(t, os.Remove(f.path("again")))
		}
		f.commit()
		for range 2 { // The second server reads a journal that the first has compacted.
			assert.Equal(t, "inodes", fmt.Sprint(numbers("kept", "e", "e/moved", "edited", "new")), fmt.Sprint(before))
			f.kill()
			f.mount("main")
		}
	}
}

func TestModificationTimes(t *testing.T) {
	f := newFixture(t)
	clock, o := time.Unix(1_000_000_000, 0), f.options
	o.Now = func() time.Time { return clock }
	assert.NoError(t, f.store.Close())
	f.store = assert.Must(repo.Open(f.store.Path(), o))(t)
	f.publish("first", "1", "d/first", "1", "d/second", "1", "edited", "1")
	clock = time.Unix(1_100_000_000, 0)
	f.publish("d/second", "2")
	clock = time.Unix(1_200_000_000, 0)
	head := f.publish("third", "3")
	mtime := func(name string) time.Time { return time.Unix(stat(t, f.dir, name).Mtim.Unix()) }

	start := time.Now()
	f.mount("main")
	for name, want := range map[string]int64{"first": 1e9, "d/first": 1e9, "d/second": 11e8, "third": 12e8} {
		assert.Equal(t, name, mtime(name).Unix(), want)
	}
	assert.NoError(t, write(f.path("edited"), "2"))
	assert.Equal(t, "a staged file has the wall clock", mtime("edited").Before(start), false)
	f.options.Now = func() time.Time { return time.Unix(13e8, 0) }
	f.commit()
	assert.Equal(t, "once committed", mtime("edited").Unix(), 13e8)
	assert.Equal(t, "a file that the commit did not write", mtime("first").Unix(), 1e9)

	shell(t, f.dir, "echo 1 > output; sleep 0.01; echo 2 > source")
	f.commit()
	assert.Equal(t, "a commit keeps the order of writing", mtime("source").After(mtime("output")), true)
	shell(t, f.dir, "touch -d 2500-01-01 far")
	assert.Equal(t, "the latest time", mtime("far").Year(), 2262)

	set := time.Unix(5e8, 123)
	assert.NoError(t, write(f.path("set"), "x"))
	assert.NoError(t, os.Chtimes(f.path("set"), set, set))
	shell(t, f.dir, "echo 1 >> log; sleep 0.05; touch built; sleep 0.05; echo 2 >> log")
	f.kill()
	f.mount("main")
	assert.Equal(t, "a time that was set, after recovery", mtime("set"), set)
	assert.Equal(t, "the later write is the newer, after recovery", mtime("log").After(mtime("built")), true)
	f.unmount()

	start = time.Now()
	f.mount(head.CA.String())
	if got := mtime("d/first"); got.Before(start) && got.Unix() != 1e9 {
		t.Errorf("under a bare CA id the time is %v, neither the commit's nor the mount's", got)
	}
}

func TestReadOnly(t *testing.T) {
	f := newFixture(t)
	f.publish("d/f", "content")
	f.readOnly = true
	f.mount("main")
	for what, err := range map[string]error{
		"write": write(f.path("d/f"), "x"), "create": write(f.path("new"), "x"), "truncate": os.Truncate(f.path("d/f"), 0),
		"unlink": unix.Unlink(f.path("d/f")), "rename": os.Rename(f.path("d"), f.path("e")),
		"chmod": os.Chmod(f.path("d/f"), 0o600), "mkdir": os.Mkdir(f.path("new"), 0o755),
	} {
		fails(t, what, err, unix.EROFS)
	}
	assert.Equal(t, "d/f", read(f.dir, "d/f"), "content")
	assert.Equal(t, "nothing is saved", f.unmount().Saved.IsZero(), true)
}

func TestOrdinaryUser(t *testing.T) {
	if !testenv.AsUser(t) {
		return
	}
	f := mounted(t, "d/f", "base\n")
	assert.Equal(t, "owner", int(stat(t, f.dir, "d/f").Uid), os.Getuid())
	shell(t, f.dir, "echo more >> d/f; chmod 444 d/f")
	fails(t, "writing a read-only file", write(f.path("d/f"), ""), unix.EACCES)
	// git writes its objects this way.
	file := assert.Must(os.OpenFile(f.path("object"), os.O_CREATE|os.O_WRONLY, 0o444))(t)
	assert.Must(file.WriteString("object!"))(t)
	assert.NoError(t, file.Truncate(6))
	assert.NoError(t, file.Close())
	f.kill()
	f.mount("main")
	f.everywhere(func(dir string) { assert.Equal(t, "files", read(dir, "d/f")+read(dir, "object"), "base\nmore\nobject") })
	f.unmount()
	assert.Equal(t, "after unmounting", paths(t, f.dir), "")
}
