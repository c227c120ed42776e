package stage

import (
	"fmt"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
)

// linkedPairs is a snapshot in which a/N and b/N are one file.
func linkedPairs(t *testing.T, store objects.ReadWriter, count int) objects.Snapshot {
	var files []objects.Entry
	var groups objects.Links
	for i := range count {
		e := objects.FileEntry(assert.Must(objects.WriteBytes(store, fmt.Append(nil, i)))(t), 0o644)
		e.Name = fmt.Sprintf("%05d", i)
		files, groups = append(files, e), append(groups, []string{"a/" + e.Name, "b/" + e.Name})
	}
	dir := objects.DirEntry(assert.Must(objects.UpdateTree(store, objects.EmptyTree(), files))(t), 0o755)
	s := objects.EmptySnapshot()
	s.Files = withEntry(t, store, withEntry(t, store, s.Files, "a", dir), "b", dir)
	s.Links = assert.Must(objects.WriteLinks(store, s.Files, groups))(t)
	return s
}

func requireLinked(t *testing.T, tree *Tree, paths ...string) {
	t.Helper()
	first := inodeOf(t, tree, paths[0])
	for _, path := range paths {
		if a := assert.Must(tree.Stat(inodeOf(t, tree, path)))(t); a.Ino != first || int(a.Links) != len(paths) {
			t.Errorf("%s is inode %d with %d links, want %d with %d", path, a.Ino, a.Links, first, len(paths))
		}
	}
}

func TestHardLinksCostNothingUntilTheyAreUsed(t *testing.T) {
	store := &slowStore{ReadWriter: objects.NewMemory()}
	start := linkedPairs(t, store, 20_000)
	store.reads.Store(0)
	tree := openOn(t, store, start)
	if reads := store.reads.Load(); reads != 0 {
		t.Errorf("opening read %d objects", reads)
	}
	requireLinked(t, tree, "b/12345", "a/12345")
	if nodes := tree.Len(); nodes != 4 {
		t.Errorf("%d nodes are in memory, want the file and three directories", nodes)
	}
	if assert.Must(tree.snapshot())(t) != start {
		t.Error("an untouched tree captures as another snapshot")
	}
	if !slices.Contains(assert.Must(Roots(tree.Dir()))(t), objects.Part{Kind: objects.KindLinks, ID: start.Links}) {
		t.Error("gc would not keep the list of links")
	}
}

func TestUnusedHardLinksSurviveChangesAndRecovery(t *testing.T) {
	store := objects.NewMemory()
	tree := openOn(t, store, linkedPairs(t, store, 5))
	reopen := func() {
		again := assert.Must(recovered(t, tree, journalOf(t, tree)))(t)
		t.Cleanup(func() { assert.NoError(t, again.Close()) })
		tree = again
	}
	assert.NoError(t, tree.Write(inodeOf(t, tree, "b/00000"), []byte("changed"), 0))
	assert.NoError(t, tree.Remove(inodeOf(t, tree, "a"), "00001", false))
	assert.NoError(t, tree.Rename(inodeOf(t, tree, "b"), "00002", RootIno, "moved", Replace))
	tree.Forget(inodeOf(t, tree, "a/00003"), 1)
	reopen()
	reopen() // This one reads a compacted journal.
	requireLinked(t, tree, "a/00000", "b/00000")
	requireLinked(t, tree, "b/00001")
	requireLinked(t, tree, "a/00002", "moved")
	requireLinked(t, tree, "b/00003", "a/00003")

	assert.NoError(t, tree.Rename(RootIno, "a", RootIno, "c", Replace))
	reopen()
	requireLinked(t, tree, "b/00003", "c/00003")
	requireLinked(t, tree, "c/00004", "b/00004")
	got := fmt.Sprint(assert.Must(objects.ReadLinks(store, assert.Must(tree.snapshot())(t)))(t))
	if want := "[[b/00000 c/00000] [b/00003 c/00003] [b/00004 c/00004] [c/00002 moved]]"; got != want {
		t.Errorf("the groups are %s, want %s", got, want)
	}
}

// processorTime is what work takes on this thread, whatever else the machine is doing.
func processorTime(t *testing.T, work func()) time.Duration {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var before, after unix.Timespec
	assert.NoError(t, unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &before))
	work()
	assert.NoError(t, unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &after))
	return time.Duration(after.Nano() - before.Nano())
}

func TestManyNamesOfOneFileCostNoMoreThanManyFiles(t *testing.T) {
	const names = 20_000
	makeAndRemove := func(add func(tree *Tree, name string)) time.Duration {
		tree := open(t, "f")
		took := processorTime(t, func() {
			for i := range names {
				add(tree, fmt.Sprint(i))
			}
			for i := range names {
				assert.NoError(t, tree.Remove(RootIno, fmt.Sprint(i*7%names), false))
			}
		})
		requireLinked(t, tree, "f")
		return took
	}
	files := makeAndRemove(func(tree *Tree, name string) { assert.Must(tree.Make(RootIno, name, syscall.S_IFREG|0o644, 0, ""))(t) })
	links := makeAndRemove(func(tree *Tree, name string) { assert.Must(tree.Link(inodeOf(t, tree, "f"), RootIno, name))(t) })
	if links > 10*files {
		t.Errorf("the links took %v of processor time, and the files %v", links, files)
	}
}
