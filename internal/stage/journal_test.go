package stage

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
)

func journalOf(t *testing.T, tree *Tree) []byte {
	return assert.Must(os.ReadFile(tree.journalPath()))(t)
}

// edited has a record of every kind. It gives the journal's length and the snapshot after each frame.
func edited(t *testing.T) (tree *Tree, ends []int, states []objects.Snapshot) {
	tree = open(t, "d/a", "d/b", "c")
	for _, edit := range []func(){
		func() {},
		func() { assert.NoError(t, tree.Write(inodeOf(t, tree, "d/a"), []byte("x"), 5)) },
		func() { assert.NoError(t, tree.Rename(RootIno, "d", RootIno, "e", Replace)) },
		func() { assert.Must(tree.Link(inodeOf(t, tree, "c"), inodeOf(t, tree, "e"), "twin"))(t) },
		func() { assert.Must(tree.Make(RootIno, "link", syscall.S_IFLNK|0o777, 0, "c"))(t) },
		func() { assert.NoError(t, tree.Remove(inodeOf(t, tree, "e"), "b", false)) },
		func() { assert.Must(tree.Make(RootIno, "new", syscall.S_IFREG|0o644, 0, ""))(t) },
		func() { assert.Must(tree.SetAttr(inodeOf(t, tree, "new"), func(a *Attr) { a.Mode |= 0o111 }))(t) },
	} {
		edit()
		ends, states = append(ends, len(journalOf(t, tree))), append(states, assert.Must(tree.snapshot())(t))
	}
	return tree, ends, states
}

func TestCutJournalKeepsEveryWholeChange(t *testing.T) {
	tree, ends, states := edited(t)
	whole := journalOf(t, tree)
	for i, end := range ends {
		next := ends[min(i+1, len(ends)-1)]
		for _, cut := range []int{end, end + 1, end + frameHeader - 1, end + frameHeader, (end + next) / 2, next - 1} {
			for _, zeros := range []int{0, 4096} {
				cut = min(cut, len(whole))
				if cut < end {
					continue
				}
				again, err := recovered(t, tree, slices.Concat(whole[:cut], make([]byte, zeros)))
				assert.NoError(t, err)
				if assert.Must(again.snapshot())(t) != states[i] {
					t.Errorf("cut at %d with %d zeros, it is not as after change %d", cut, zeros, i)
				}
				assert.NoError(t, again.Close())
			}
		}
	}
}

func TestDamagedJournalIsRefusedAndNothingIsDeleted(t *testing.T) {
	tree, ends, _ := edited(t)
	whole, data := journalOf(t, tree), len(assert.Must(os.ReadDir(tree.dataDir()))(t))
	refused := func(what string, at int) {
		t.Helper()
		if _, err := Open(tree.config); err == nil || !strings.Contains(err.Error(), tree.dataDir()) {
			t.Fatalf("%s at %d: got %v, want an error that says where the bytes are", what, at, err)
		}
		if got := len(assert.Must(os.ReadDir(tree.dataDir()))(t)); got != data {
			t.Fatalf("%s at %d: %d of %d data files remain", what, at, got, data)
		}
	}
	for at := range whole {
		flipped := bytes.Clone(whole)
		flipped[at] ^= 0x10
		assert.NoError(t, os.WriteFile(tree.journalPath(), flipped, 0o600))
		refused("a flipped bit", at)
	}
	for cut := range ends[0] {
		assert.NoError(t, os.WriteFile(tree.journalPath(), whole[:cut], 0o600))
		refused("a cut in the first frame", cut)
	}
	assert.NoError(t, os.Remove(tree.journalPath()))
	refused("no journal", 0)
}

func TestNonsenseWithGoodChecksumsNeverPanics(t *testing.T) {
	tree, _, _ := edited(t)
	r, opened := rand.New(rand.NewPCG(1, 2)), 0
	inos := []uint64{0, RootIno, 99, inodeOf(t, tree, "e"), inodeOf(t, tree, "e/a"), inodeOf(t, tree, "link"), inodeOf(t, tree, "new")}
	ino := func() uint64 { return inos[r.IntN(len(inos))] }
	number := func() int64 { return [...]int64{-5, -1, 0, 3, 1 << 40}[r.IntN(5)] }
	for range 200 {
		var j journal
		for range 1 + r.IntN(2) {
			n := &node{Attr: Attr{Ino: ino(), Mode: [...]uint32{0, syscall.S_IFREG, syscall.S_IFDIR, syscall.S_IFLNK}[r.IntN(4)]}}
			n.stored.Size = number()
			if r.IntN(2) == 0 {
				n.staged = &staged{limit: number(), target: "target"[:r.IntN(2)]}
			}
			switch r.IntN(5) {
			case 0:
				j.block(n, number())
			case 1, 2:
				j.node(n)
			default:
				j.edge(edge{n, [...]string{"x", "e", "", "a/b", ".."}[r.IntN(5)]}, ino())
			}
		}
		again, err := recovered(t, tree, append(journalOf(t, tree), j.frame()...))
		if err != nil {
			continue
		}
		opened++
		_, _ = again.snapshot()
		var all []*node
		again.root.each(func(n *node) { all = append(all, n) })
		for _, n := range all {
			again.hold(n)
			_, _ = again.Read(n.Ino, make([]byte, 10), 0)
			_ = again.Write(n.Ino, []byte("x"), 1)
			assert.Must(again.SetAttr(n.Ino, func(*Attr) {}))(t)
		}
		assert.NoError(t, again.Close())
	}
	if opened == 0 || opened == 200 {
		t.Errorf("%d of 200 opened, so the test covers only one outcome", opened)
	}
}

func TestFullDiskRefusesChangesAndLosesNone(t *testing.T) {
	tree, full := open(t, "a"), true
	hook(tree, func(op disk.Op, _ string) error {
		if full && op == disk.OpWrite {
			return syscall.ENOSPC
		}
		return nil
	})
	ino := assert.Must(tree.Make(RootIno, "made", syscall.S_IFREG|0o644, 0, ""))(t).Ino
	for _, err := range []error{tree.Remove(RootIno, "a", false), tree.Sync(ino)} {
		if !errors.Is(err, syscall.ENOSPC) {
			t.Errorf("got %v, want ENOSPC", err)
		}
	}
	full = false
	assert.NoError(t, tree.Write(ino, []byte("x"), 0))
	again := assert.Must(recovered(t, tree, journalOf(t, tree)))(t)
	defer again.Close()
	if assert.Must(again.snapshot())(t) != assert.Must(tree.snapshot())(t) {
		t.Error("recovery gives other files")
	}
}

// steps lists what is done to files from now on. The first step that equals fail does.
func steps(tree *Tree, fail string) *[]string {
	var all []string
	hook(tree, func(op disk.Op, path string) error {
		step := string(op) + " " + filepath.Base(path)
		all = append(all, step)
		if fail != "" && strings.HasPrefix(step, fail) {
			fail = ""
			return syscall.EIO
		}
		return nil
	})
	return &all
}

func TestFailedSyncIsNotRetriedOnTheSameJournal(t *testing.T) {
	tree := open(t)
	ino := create(t, tree, "f", "x")
	done := steps(tree, "sync journal")
	if err := tree.Sync(ino); !errors.Is(err, syscall.EIO) {
		t.Fatalf("got %v, want EIO", err)
	}
	assert.NoError(t, tree.Sync(ino))
	if !slices.ContainsFunc(*done, func(step string) bool { return strings.HasPrefix(step, "rename journal") }) {
		t.Errorf("the journal was not written anew: %q", *done)
	}
}

// Otherwise a power cut could bring the name back with no bytes.
func TestSyncedBytesOutlastTheirDurableName(t *testing.T) {
	tree := open(t)
	for name, synced := range map[string]bool{"synced": true, "scratch": false} {
		ino := create(t, tree, name, "x")
		if synced {
			assert.NoError(t, tree.Sync(ino))
		}
		assert.NoError(t, tree.Remove(RootIno, name, false))
		tree.Forget(ino, 1)
		if got := tree.journal.synced == tree.journal.end; got != synced {
			t.Errorf("%s: the journal is durable: %v", name, got)
		}
		if _, err := os.Stat(tree.dataPath(ino)); err == nil {
			t.Errorf("%s: its bytes remain", name)
		}
	}
}

func TestCompactionKeepsAFileThatHasYetToBeNamed(t *testing.T) {
	tree := open(t, "a")
	ino := inodeOf(t, tree, "a")
	assert.NoError(t, tree.Write(ino, []byte("x"), 1))
	unnamed := create(t, tree, "", "later")
	for last := int64(0); tree.journal.end > last; {
		last = tree.journal.end
		assert.Must(tree.SetAttr(ino, func(*Attr) {}))(t)
		if last > 16<<20 {
			t.Fatal("the journal is never compacted")
		}
	}
	assert.Must(tree.Link(unnamed, RootIno, "named"))(t)
	again := assert.Must(recovered(t, tree, journalOf(t, tree)))(t)
	defer again.Close()
	if assert.Must(again.snapshot())(t) != assert.Must(tree.snapshot())(t) {
		t.Error("recovery gives other files")
	}
}

func TestEveryWriteGoesThroughTheConfiguredDisk(t *testing.T) {
	c := open(t).config
	c.Dir = t.TempDir()
	seen := map[string]bool{}
	c.Disk.Hook = func(op disk.Op, path string) error {
		seen[string(op)+" "+strings.TrimSuffix(filepath.Base(path), disk.TempSuffix)] = true
		return nil
	}
	tree := assert.Must(Open(c))(t)
	defer tree.Close()
	assert.Equal(t, "the first checkpoint is seen", seen["rename journal"], true)

	clear(seen)
	ino := create(t, tree, "f", "x")
	assert.NoError(t, tree.Sync(ino))
	data := filepath.Base(tree.dataPath(ino))
	for _, step := range []string{"write journal", "sync journal", "write " + data, "sync " + data} {
		assert.Equal(t, step, seen[step], true)
	}
}
