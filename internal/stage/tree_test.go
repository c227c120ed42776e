package stage

import (
	"context"
	"fmt"
	"testing"

	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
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
			if ino := inodeOf(t, tree, path); round > 0 && ino != numbers[path] {
				t.Errorf("%s was inode %d and is now %d", path, numbers[path], ino)
			} else {
				numbers[path] = ino
			}
		}
		if got := tree.Len(); got != 121 {
			t.Errorf("%d nodes are held, want 121", got)
		}
		if round == 2 {
			assert.NoError(t, tree.Write(numbers[paths[0]], []byte("x"), 0))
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
		again := assert.Must(recovered(t, tree, journalOf(t, tree)))(t)
		if got := assert.Must(again.Stat(inodeOf(t, again, "d/f")))(t).Mtime; got != again.opened {
			t.Errorf("with the history %v the time is %d, want %d", history, got, again.opened)
		}
		assert.NoError(t, again.Close())
	}
}

func TestApplyLeavesAnUnrelatedHardLinkAlone(t *testing.T) {
	tree := open(t, "a", "other")
	create(t, tree, ".gitignore", "ignored\n")
	ino := inodeOf(t, tree, "a")
	assert.Must(tree.Link(ino, RootIno, "b"))(t)
	assert.Must(tree.Link(ino, RootIno, "ignored"))(t)
	store, from := tree.config.Store.(objects.ReadWriter), assert.Must(tree.snapshot())(t)
	to := from
	to.Files = withEntry(t, store, from.Files, "other", objects.Entry{})
	assert.Must(tree.Apply(context.Background(), store, from, to))(t)
	if a := assert.Must(tree.Lookup(RootIno, "a"))(t); a.Ino != ino || a.Links != 3 {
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
	start.Files = assert.Must(objects.UpdateTree(store, start.Files, entries))(t)
	numbers, cookies := map[uint32]bool{}, map[uint64]bool{}
	assert.NoError(t, openOn(t, store, start).ReadDir(RootIno, 2, false, func(_ string, cookie uint64, a Attr) bool {
		numbers[a.Number], cookies[cookie] = true, true
		return true
	}))
	if len(numbers) != names || len(cookies) != names {
		t.Errorf("%d names have %d numbers and %d cookies", names, len(numbers), len(cookies))
	}
}
