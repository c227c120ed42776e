package workdir

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

// cached is a directory with a stat cache, which counts the files that it reads.
type cached struct {
	Dir
	t     *testing.T
	store *objects.Memory
	reads atomic.Int64
}

func newCached(t *testing.T) *cached {
	d := &cached{t: t, store: objects.NewMemory()}
	d.Root = t.TempDir()
	d.Cache = filepath.Join(t.TempDir(), "cache")
	d.Clock = ClockPath(d.Root)
	d.Progress = func(files int, _ int64) { d.reads.Add(int64(files)) }
	assert.NoError(t, WritePointer(d.Root, nil))
	return d
}

// write waits for the filesystem's clock to move on, so that the cache may trust the file.
func (d *cached) write(content string, names ...string) {
	for _, name := range names {
		path := filepath.Join(d.Root, name)
		assert.NoError(d.t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(content), 0o666)))
	}
	testenv.NextTick(d.t)
}

func (d *cached) capture(base objects.Snapshot) (objects.Snapshot, int64) {
	d.reads.Store(0)
	c, err := d.Capture(d.t.Context(), d.store, Options{Base: base})
	assert.NoError(d.t, err)
	return c.Snapshot, d.reads.Load()
}

func TestOnlyChangedFilesAreRead(t *testing.T) {
	d := newCached(t)
	var names []string
	for i := range 3 * namesPerTask {
		names = append(names, fmt.Sprint("wide/", i))
	}
	d.write("1", names...)
	first, cold := d.capture(objects.EmptySnapshot())
	same, warm := d.capture(first)
	d.write("2", "wide/7", "new/f")
	second, changed := d.capture(first)
	if cold != int64(len(names)) || warm != 0 || changed != 2 || same != first || second == first {
		t.Errorf("read %d files, then %d, then %d", cold, warm, changed)
	}
	d.Cache = ""
	if afresh, _ := d.capture(objects.EmptySnapshot()); afresh != second {
		t.Error("the cache changes the result")
	}
}

func TestAStampIsTrustedOnlyOnceTheClockHasPassedIt(t *testing.T) {
	const now = int64(1000 * time.Hour)
	c := &clock{own: now, wall: now - int64(coarsestTick), device: 1}
	c.once.Do(func() {})
	for file, want := range map[times]stamp{
		{7, 1, now - 1, now - 1}:    7,
		{7, 1, now - 1, now}:        0,
		{7, 1, now, now - 1}:        0,
		{7, 1, 2 * now, now - 1}:    7,
		{7, 2, now - 1, now - 1}:    0, // Another filesystem may tick more slowly.
		{7, 2, now / 2, c.wall - 1}: 7,
	} {
		if got := c.settled(file); got != want {
			t.Errorf("%+v: stamp %d, want %d", file, got, want)
		}
	}
}

func TestDamageAnywhereInTheCacheChangesNoResult(t *testing.T) {
	d := newCached(t)
	d.write("1", "a", "d/b")
	want, _ := d.capture(objects.EmptySnapshot())
	good, err := os.ReadFile(d.Cache)
	assert.NoError(t, err)
	for at := range good {
		good[at] ^= 1 << (at % 8)
		for _, data := range [][]byte{good, good[:at]} {
			assert.NoError(t, errors.Join(os.Remove(d.Cache), os.WriteFile(d.Cache, data, 0o666)))
			if got, _ := d.capture(want); got != want {
				t.Fatalf("damage at %d of %d changes the snapshot", at, len(data))
			}
			if _, reads := d.capture(want); reads != 0 {
				t.Fatalf("damage at %d of %d is not mended", at, len(data))
			}
		}
		good[at] ^= 1 << (at % 8)
	}
}

func TestACancelledCaptureGivesNoSnapshot(t *testing.T) {
	d := newCached(t)
	d.write("1", "a/f", "b/f", "c/f")
	ctx, cancel := context.WithCancel(t.Context())
	d.Progress = func(int, int64) { cancel() }
	if _, err := d.Capture(ctx, d.store, Options{Base: objects.EmptySnapshot()}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if _, err := os.Stat(d.Cache); err == nil {
		t.Error("half a scan was cached")
	}
}

func TestApplyDoesNotFollowALinkMadeAfterTheCapture(t *testing.T) {
	d, outside := newCached(t), t.TempDir()
	d.write("1", "d/f", "d/new")
	to, _ := d.capture(objects.EmptySnapshot())
	assert.NoError(t, os.Remove(filepath.Join(d.Root, "d/new")))
	d.write("2", "d/f", "d/old")
	from, _ := d.capture(to)
	outside = filepath.Join(outside, "d")
	assert.NoError(t, errors.Join(os.Rename(filepath.Join(d.Root, "d"), outside), os.Symlink(outside, filepath.Join(d.Root, "d"))))
	skipped, err := d.Apply(t.Context(), d.store, from, to)
	assert.NoError(t, err)
	content, _ := os.ReadFile(filepath.Join(outside, "f"))
	if entries, _ := os.ReadDir(outside); len(skipped) != 2 || string(content) != "2" || fmt.Sprint(entries) != "[- f - old]" {
		t.Errorf("skipped %v; outside there is %v, and f holds %q", skipped, entries, content)
	}
}

func TestAWriteInTheSameTickAsARestoreIsSeen(t *testing.T) {
	d := newCached(t)
	d.write("1", "f")
	restored, _ := d.capture(objects.EmptySnapshot())
	assert.NoError(t, os.Remove(filepath.Join(d.Root, "f")))
	// Writing before Apply has looked at the file's times is the same as writing in their tick.
	counting := d.Progress
	d.Progress = func(files int, _ int64) {
		if files == 0 {
			d.write("2", "f")
		}
	}
	_, err := d.Apply(t.Context(), d.store, objects.EmptySnapshot(), restored)
	assert.NoError(t, err)
	d.Progress = counting
	if now, _ := d.capture(restored); now == restored {
		t.Error("the write was missed")
	}
}

func TestThePointerIsNotWrittenThroughALink(t *testing.T) {
	root, outside := t.TempDir(), t.TempDir()
	assert.NoError(t, os.Symlink(outside, filepath.Join(root, ".snap")))
	assert.NoError(t, WritePointer(root, []byte("here")))
	got, err := ReadPointer(root)
	if entries, _ := os.ReadDir(outside); string(got) != "here" || len(entries) != 0 {
		t.Errorf("read %q, %v; outside there is %v", got, err, entries)
	}
}
