package writers

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

func newFiles(t *testing.T, names ...string) string {
	root := t.TempDir()
	for _, name := range names {
		assert.NoError(t, os.WriteFile(filepath.Join(root, name), []byte("x"), 0o666))
	}
	return root
}

func TestOnlyWritersAreFound(t *testing.T) {
	root := newFiles(t, "log", "read", "closed")
	assert.NoError(t, os.Link(filepath.Join(root, "log"), filepath.Join(root, "link")))
	assert.NoError(t, os.Symlink("log", filepath.Join(root, "symlink")))
	appender := testenv.StartAppender(t, filepath.Join(root, "log"))
	reader, err := os.Open(filepath.Join(root, "read"))
	assert.NoError(t, err)
	defer reader.Close()

	paths := []string{"closed", "link", "log", "missing", "read", "symlink"}
	got, err := Find(root, paths)
	assert.NoError(t, err)
	want := []Writer{{Path: "link", PID: appender.PID, Command: "sh"}, {Path: "log", PID: appender.PID, Command: "sh"}}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}

	appender.Stop()
	got, err = Find(root, paths)
	assert.NoError(t, err)
	if len(got) != 0 {
		t.Errorf("once it has ended, got %v", got)
	}
}

func TestAMappingOutlivesItsDescriptor(t *testing.T) {
	root := newFiles(t, "db")
	f, err := os.OpenFile(filepath.Join(root, "db"), os.O_RDWR, 0)
	assert.NoError(t, err)
	page, err := unix.Mmap(int(f.Fd()), 0, 1, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	assert.NoError(t, err)
	assert.NoError(t, f.Close())
	got, err := Find(root, []string{"db"})
	assert.NoError(t, err)
	assert.NoError(t, unix.Munmap(page))
	if len(got) != 1 || got[0].PID != os.Getpid() || got[0].OwnOutput {
		t.Errorf("got %v", got)
	}
}

// A descriptor that is on its way through a socket is in no process's table.
func TestAWriterThatCannotBeSeenStillCounts(t *testing.T) {
	root := newFiles(t, "log")
	f, err := os.OpenFile(filepath.Join(root, "log"), os.O_WRONLY, 0)
	assert.NoError(t, err)
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	assert.NoError(t, err)
	assert.NoError(t, unix.Sendmsg(pair[0], []byte{0}, unix.UnixRights(int(f.Fd())), nil, 0))
	assert.NoError(t, f.Close())
	got, err := Find(root, []string{"log"})
	assert.NoError(t, err)
	assert.NoError(t, unix.Close(pair[0]))
	assert.NoError(t, unix.Close(pair[1]))
	if !slices.Equal(got, []Writer{{Path: "log"}}) {
		t.Errorf("got %v", got)
	}
}
