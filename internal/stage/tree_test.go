package stage

import (
	"context"
	"fmt"
	"testing"

	"github.com/snap/snap/objects"
)

func TestForgetFreesMemory(t *testing.T) {
	var paths []string
	for i := range 100 {
		paths = append(paths, fmt.Sprintf("d%d/e/f%d", i%10, i))
	}
	tree := open(t, paths...)
	numbers := map[string]uint64{}
	for round, want := range []int{1, 1, 4} { // An edit keeps its file and the directories above.
		for _, path := range paths {
			if ino := tree.ino(path); round > 0 && ino != numbers[path] {
				t.Errorf("%s was inode %d and is now %d", path, numbers[path], ino)
			} else {
				numbers[path] = ino
			}
		}
		if got := tree.Len(); got != 121 {
			t.Errorf("%d nodes are held, want 121", got)
		}
		if round == 2 {
			check(t, tree.Write(numbers[paths[0]], []byte("x"), 0))
		}
		for ino, n := range tree.known { // in no order, as from the kernel
			tree.Forget(ino, n.refs)
		}
		if got := tree.Len(); got != want || len(tree.known) != 1 {
			t.Errorf("round %d: %d nodes remain and %d are known, want %d and 1", round, got, len(tree.known), want)
		}
	}
}

func TestTimeWithNoHistoryIsTheMounts(t *testing.T) {
	tree := open(t, "d/f")
	for _, history := range [][]Version{nil, {{tree.config.Start.Files, 7}, {objects.ID{1}, 5}}} {
		tree.config.History = func() []Version { return history }
		again := must(recovered(t, tree, journalOf(tree)))
		if got := must(again.Stat(again.ino("d/f"))).Mtime; got != again.opened {
			t.Errorf("with the history %v the time is %d, want %d", history, got, again.opened)
		}
		check(t, again.Close())
	}
}

func TestApplyLeavesAnUnrelatedHardLinkAlone(t *testing.T) {
	tree := open(t, "a", "other")
	tree.create(".gitignore", "ignored\n")
	ino := tree.ino("a")
	must(tree.Link(ino, RootIno, "b"))
	must(tree.Link(ino, RootIno, "ignored"))
	store, from := tree.config.Store.(objects.ReadWriter), must(tree.snapshot())
	to := from
	to.Files = withEntry(store, from.Files, "other", objects.Entry{})
	must(tree.Apply(context.Background(), store, from, to))
	if a := must(tree.Lookup(RootIno, "a")); a.Ino != ino || a.Links != 3 {
		t.Errorf("a is inode %d with %d links, want %d with 3", a.Ino, a.Links, ino)
	}
}

// Among this many names, some hashes are alike in their low 31 bits.
func TestNumbersAndCookiesThatCollideAreToldApart(t *testing.T) {
	const names = 200_000
	store, start := objects.NewMemory(), objects.EmptySnapshot()
	entries := make([]objects.Entry, names)
	for i := range entries {
		entries[i] = objects.DirEntry(objects.EmptyTree(), 0o755)
		entries[i].Name = fmt.Sprintf("%06d", i)
	}
	start.Files = must(objects.UpdateTree(store, start.Files, entries))
	numbers, cookies := map[uint32]bool{}, map[uint64]bool{}
	check(t, openOn(t, store, start).ReadDir(RootIno, 2, false, func(_ string, cookie uint64, a Attr) bool {
		numbers[a.Number], cookies[cookie] = true, true
		return true
	}))
	if len(numbers) != names || len(cookies) != names {
		t.Errorf("%d names have %d numbers and %d cookies", names, len(numbers), len(cookies))
	}
}
