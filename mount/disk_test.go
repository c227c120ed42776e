//go:build linux

package mount_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/mount"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

func TestADirectorysLinksCountItsSubdirectories(t *testing.T) {
	f := mounted(t, "d/one/f", "", "d/two/f", "", "d/file", "")
	counts := func() string { return shell(t, f.dir, "stat -c %h . d d/one | xargs") }
	assert.Equal(t, "as mounted", counts(), "3 4 2\n")
	shell(t, f.dir, "mkdir d/three d/four; mv d/two d/one; rmdir d/four; mv d/three top")
	assert.Equal(t, "after changes", counts(), "4 3 3\n")
	f.kill()
	f.mount("main")
	assert.Equal(t, "after recovery", counts(), "4 3 3\n")
	f.commit()
	f.publish("d/pulled/f", "")
	assert.Must(f.workspace().Pull(ctx, repo.MergeOptions{}))(t)
	assert.Equal(t, "after a pull", counts(), "4 4 3\n")

	removed := assert.Must(os.Open(f.path("top")))(t)
	defer removed.Close()
	var st unix.Stat_t
	assert.NoError(t, os.Remove(f.path("top")))
	assert.NoError(t, unix.Fstat(int(removed.Fd()), &st))
	assert.Equal(t, "once removed", st.Nlink, 0)
}

// dataExtents lists what lseek(2) says is data, in KiB.
func dataExtents(t assert.T, path string) string {
	file := assert.Must(os.Open(path))(t)
	defer file.Close()
	var extents []string
	for end := int64(0); ; {
		start, err := file.Seek(end, unix.SEEK_DATA)
		if errors.Is(err, unix.ENXIO) {
			return strings.Join(extents, " ")
		}
		end = assert.Must(file.Seek(assert.Must(start, err)(t), unix.SEEK_HOLE))(t)
		extents = append(extents, fmt.Sprintf("%d-%d", start>>10, end>>10))
	}
}

func TestHoles(t *testing.T) {
	f := mounted(t)
	holds := func(when, extents string, kib int64) {
		t.Helper()
		assert.Equal(t, "extents "+when, dataExtents(t, f.path("sparse")), extents)
		assert.Equal(t, "KiB "+when, stat(t, f.dir, "sparse").Blocks/2, kib)
	}
	edit := func(change func(*os.File) error) {
		file := assert.Must(os.OpenFile(f.path("sparse"), os.O_RDWR|os.O_CREATE, 0o644))(t)
		assert.NoError(t, change(file))
		assert.NoError(t, file.Close())
	}
	put := func(text string, at int64) {
		edit(func(file *os.File) error {
			_, err := file.WriteAt([]byte(text), at)
			return err
		})
	}
	edit(func(file *os.File) error { return file.Truncate(128<<20 + 1000) })
	put("x", 5000<<10)
	put(strings.Repeat("y", 128<<10), 64<<20)
	holds("when staged", "5000-5004 65536-65664", 132)
	f.commit()
	holds("once committed", "5000-5004 65536-65664", 132)
	f.unmount()
	f.mount("main")
	holds("in the next mount", "5000-5004 65536-65664", 132)

	put(strings.Repeat("z", 64<<10), 0)
	edit(func(file *os.File) error {
		return unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, 64<<20, 64<<10)
	})
	holds("when partly staged", "0-64 5000-5004 65600-65664", 132)
	shell(t, f.dir, "cp --sparse=auto sparse ../copy; cmp sparse ../copy")
	assert.Equal(t, "bytes that are not zero", len(strings.ReplaceAll(read(f.root, "copy"), "\x00", "")), 128<<10+1)
}

func TestAPageWrittenThroughAMappingIsNoHole(t *testing.T) {
	f := mounted(t)
	file := assert.Must(os.Create(f.path("mapped")))(t)
	defer file.Close()
	assert.NoError(t, file.Truncate(1<<20))
	pages := assert.Must(unix.Mmap(int(file.Fd()), 0, 1<<20, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED))(t)
	pages[512<<10] = 'x'
	assert.Equal(t, "it has blocks", stat(t, f.dir, "mapped").Blocks > 0, true)
	start, err := file.Seek(0, unix.SEEK_DATA)
	assert.NoError(t, err)
	assert.NoError(t, unix.Munmap(pages))
	assert.Equal(t, "the data starts no later than the write", start <= 512<<10, true)
}

// glibc fails a 32-bit program's readdir(3) or stat(t, 2) with EOVERFLOW if a number or offset does not fit.
func TestNumbersAndOffsetsFitIn32Bits(t *testing.T) {
	var files []string
	for i := range 300 {
		files = append(files, fmt.Sprint("d/", i), "")
	}
	f := mounted(t, files...)
	assert.NoError(t, write(f.path("d/new"), ""))
	dir := assert.Must(os.Open(f.path("d")))(t)
	defer dir.Close()
	numbers := map[uint64]bool{}
	for buf := make([]byte, 4096); ; {
		records := buf[:assert.Must(unix.Getdents(int(dir.Fd()), buf))(t)]
		if len(records) == 0 {
			break
		}
		for len(records) > 0 {
			number := binary.NativeEndian.Uint64(records)
			offset := binary.NativeEndian.Uint64(records[8:])
			name := unix.ByteSliceToString(records[19:])
			if number > math.MaxUint32 || offset > math.MaxInt32 {
				t.Fatalf("%s has the number %d and the offset %d", name, number, offset)
			}
			assert.Equal(t, "the number of "+name, stat(t, f.dir, "d", name).Ino, number)
			numbers[number] = true
			records = records[binary.NativeEndian.Uint16(records[16:]):]
		}
	}
	assert.Equal(t, "different numbers", len(numbers), 303)
}

func TestFusermountsRefusalIsReported(t *testing.T) {
	if !testenv.AsUser(t) {
		return
	}
	f := newFixture(t)
	dir := filepath.Join(f.root, "unwritable")
	assert.NoError(t, os.Mkdir(dir, 0o555))
	_, err := mount.Serve(ctx, f.store, "main", dir, mount.Options{})
	if err == nil || !strings.Contains(err.Error(), "no write access to mountpoint") {
		t.Errorf("got %v, want fusermount3's reason", err)
	}
	assert.Equal(t, "mounts", len(assert.Must(repo.Mounts(f.options))(t)), 0)
}
