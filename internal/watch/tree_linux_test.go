package watch

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/test/assert"
)

// Nothing drains this tree but its answers, so the kernel's queue really overflows.
func TestAnOverflowMakesEverythingSuspectAndThenRecovers(t *testing.T) {
	root := t.TempDir()
	if err := Supports(root); err != nil {
		t.Skip(err)
	}
	tr := assert.Must(newTree(Options{Place: Place{Root: root}}))(t)
	defer tr.close()
	token := tr.since("").token

	limit := assert.Must(os.ReadFile("/proc/sys/fs/inotify/max_queued_events"))(t)
	for i := range assert.Must(strconv.Atoi(strings.TrimSpace(string(limit))))(t) {
		f := assert.Must(os.Create(filepath.Join(root, strconv.Itoa(i%2))))(t)
		assert.NoError(t, f.Close())
	}
	assert.NoError(t, os.Mkdir(filepath.Join(root, "unheard"), 0o755))
	if a := tr.since(token); !slices.Equal(a.paths, everything()) {
		t.Fatalf("after an overflow: %q", a.paths)
	}

	tr.work(time.Minute)
	token = tr.since(token).token
	assert.NoError(t, os.WriteFile(filepath.Join(root, "unheard/f"), nil, 0o644))
	assert.Equal(t, "the next change", strings.Join(tr.since(token).paths, " "), "unheard/f")
}

func TestWithoutEventsThereIsNoAnswer(t *testing.T) {
	root := t.TempDir()
	if err := Supports(root); err != nil {
		t.Skip(err)
	}
	tr := assert.Must(newTree(Options{Place: Place{Root: root}}))(t)
	defer tr.close()
	token := tr.since("").token
	deaf := tr.byPath[""].watch
	assert.Must(unix.InotifyAddWatch(tr.inotify, root, unix.IN_MOVE_SELF))(t) // It replaces the events that the watch hears.
	assert.Equal(t, "the token", tr.since(token).token, "")
	assert.Equal(t, "the watch", tr.byPath[""].watch, deaf)
}

// An exchange is queued as two moves, one after the other, so the backlog may be done between them.
func TestAFolderIsStillWatchedAfterAnExchange(t *testing.T) {
	root := t.TempDir()
	if err := Supports(root); err != nil {
		t.Skip(err)
	}
	for _, name := range []string{"a", "b"} {
		assert.NoError(t, os.Mkdir(filepath.Join(root, name), 0o755))
	}
	tr := assert.Must(newTree(Options{Place: Place{Root: root}}))(t)
	defer tr.close()
	tr.work(time.Minute)
	tr.drain()

	assert.NoError(t, unix.Renameat2(unix.AT_FDCWD, filepath.Join(root, "a"), unix.AT_FDCWD, filepath.Join(root, "b"), unix.RENAME_EXCHANGE))
	for _, e := range slices.Collect(queuedEvents(tr.inotify, tr.buf)) {
		if e.is(unix.IN_MOVE) {
			tr.takeEvent(e.name, e)
		}
		if e.is(unix.IN_MOVED_TO) && e.name == "b" {
			tr.work(time.Minute)
		}
	}
	tr.work(time.Minute)
	token := tr.since("").token
	for _, name := range []string{"a/f", "b/f"} {
		assert.NoError(t, os.WriteFile(filepath.Join(root, name), nil, 0o644))
	}
	paths := tr.since(token).paths
	assert.Equal(t, "both changes are among "+strings.Join(paths, " "), slices.Contains(paths, "a/f") && slices.Contains(paths, "b/f"), true)
}
