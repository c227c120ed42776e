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
)

// linkedPairs is a snapshot in which a/N and b/N are one file.
func linkedPairs(store objects.ReadWriter, count int) objects.Snapshot {
	var files []objects.Entry
	var groups objects.Links
	for i := range count {
		e := objects.FileEntry(must(objects.WriteBytes(store, fmt.Append(nil, i))), 0o644)
		e.Name = fmt.Sprintf("%05d", i)
		files, groups = append(files, e), append(groups, []string{"a/" + e.Name, "b/" + e.Name})
	}
	dir := objects.DirEntry(must(objects.UpdateTree(store, objects.EmptyTree(), files)), 0o755)
	s := objects.EmptySnapshot()
	s.Files = withEntry(store, withEntry(store, s.Files, "a", dir), "b", dir)
	s.Links = must(objects.WriteLinks(store, s.Files, groups))
	return s
}

func (t *Tree) requireLinked(test *testing.T, paths ...string) {
	test.Helper()
	first := t.ino(paths[0])
	for _, path := range paths {
		if a := must(t.Stat(t.ino(path))); a.Ino != first || int(a.Links) != len(paths) {
			test.Errorf("%s is inode %d with %d links, want %d with %d", path, a.Ino, a.Links, first, len(paths))
		}
	}
}

func TestHardLinksCostNothingUntilTheyAreUsed(t *testing.T) {
	store := &slowStore{ReadWriter: objects.NewMemory()}
	start := linkedPairs(store, 20_000)
	store.reads.Store(0)
	tree := openOn(t, store, start)
	if reads := store.reads.Load(); reads != 0 {
		t.Errorf("opening read %d objects", reads)
	}
	tree.requireLinked(t, "b/12345", "a/12345")
	if nodes := tree.Len(); nodes != 4 {
		t.Errorf("%d nodes are in memory, want the file and three directories", nodes)
	}
	if must(tree.snapshot()) != start {
		t.Error("an untouched tree captures as another snapshot")
	}
	if !slices.Contains(must(Roots(tree.Dir())), objects.Part{Kind: objects.KindLinks, ID: start.Links}) {
		t.Error("gc would not keep the list of links")
	}
}

func TestUnusedHardLinksSurviveChangesAndRecovery(t *testing.T) {
	store := objects.NewMemory()
	tree := openOn(t, store, linkedPairs(store, 5))
	reopen := func() {
		again := must(recovered(t, tree, journalOf(tree)))
		t.Cleanup(func() { check(t, again.Close()) })
		tree = again
	}
	check(t, tree.Write(tree.ino("b/00000"), []byte("changed"), 0))
	check(t, tree.Remove(tree.ino("a"), "00001", false))
	check(t, tree.Rename(tree.ino("b"), "00002", RootIno, "moved", Replace))
	tree.Forget(tree.ino("a/00003"), 1)
	reopen()
	reopen() // This one reads a compacted journal.
	tree.requireLinked(t, "a/00000", "b/00000")
	tree.requireLinked(t, "b/00001")
	tree.requireLinked(t, "a/00002", "moved")
	tree.requireLinked(t, "b/00003", "a/00003")

	check(t, tree.Rename(RootIno, "a", RootIno, "c", Replace))
	reopen()
	tree.requireLinked(t, "b/00003", "c/00003")
	tree.requireLinked(t, "c/00004", "b/00004")
	got := fmt.Sprint(must(objects.ReadLinks(store, must(tree.snapshot()))))
	if want := "[[b/00000 c/00000] [b/00003 c/00003] [b/00004 c/00004] [c/00002 moved]]"; got != want {
		t.Errorf("the groups are %s, want %s", got, want)
	}
}

// processorTime is what work takes on this thread, whatever else the machine is doing.
func processorTime(t *testing.T, work func()) time.Duration {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var before, after unix.Timespec
	check(t, unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &before))
	work()
	check(t, unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &after))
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
				check(t, tree.Remove(RootIno, fmt.Sprint(i*7%names), false))
			}
		})
		tree.requireLinked(t, "f")
		return took
	}
	files := makeAndRemove(func(tree *Tree, name string) { must(tree.Make(RootIno, name, syscall.S_IFREG|0o644, 0, "")) })
	links := makeAndRemove(func(tree *Tree, name string) { must(tree.Link(tree.ino("f"), RootIno, name)) })
	if links > 10*files {
		t.Errorf("the links took %v of processor time, and the files %v", links, files)
	}
}
