package checkpoint_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/snap/snap/internal/checkpoint"
	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

func TestWhatGetsRoomFirst(t *testing.T) {
	for _, c := range []struct {
		name    string
		files   sizes
		exclude []string
		want    string
	}{
		{name: "all that fits", files: sizes{"a": 500 * kiB, "b": 400 * kiB}, want: "a b"},
		{name: "small before large", files: sizes{"a": 700 * kiB, "b": 400 * kiB, "c": 300 * kiB, "d": kiB}, want: "b c d"},
		{name: "small before git", files: sizes{".git/a": 1015 * kiB, "b": 10 * kiB}, want: "b"},
		{name: "git before large", files: sizes{".git/a": 400 * kiB, ".git/b": 400 * kiB, "c": 300 * kiB}, want: ".git/a .git/b"},
		{name: "git whole or not at all", files: sizes{"sub/.git/HEAD": 20, "sub/.git/a": 1100 * kiB, "c": 300 * kiB}, want: "c"},
		{name: "a database before large", files: sizes{"z.db": 800 * kiB, "c": 300 * kiB}, want: "z.db"},
		{name: "a database with its side files", files: sizes{"z.db": 500 * kiB, "z.db-wal": 300 * kiB, "c": 300 * kiB}, want: "z.db z.db-wal"},
		{name: "a database whole or not at all", files: sizes{"z.db": 900 * kiB, "z.db-wal": 200 * kiB, "z.db-shm": 20, "c": 20}, want: "c"},
		{name: "a database's folder", files: sizes{"pg/PG_VERSION": 3, "pg/base/1": 1100 * kiB, "c": 20}, want: "c"},
		{name: "a cache last", files: sizes{"t/CACHEDIR.TAG": 43, "t/deep/a": 200 * kiB, "b": 900 * kiB}, want: "b t/CACHEDIR.TAG"},
		{name: "a cache that fits", files: sizes{"t/CACHEDIR.TAG": 43, "t/a": 200 * kiB}, want: "t/CACHEDIR.TAG t/a"},
		{name: "excluded", files: sizes{"out/deep/a": 9, "b.log": 9, "c.log": 9}, exclude: []string{"out/", "*.log", "!c.log"}, want: "c.log"},
	} {
		t.Run(c.name, func(t *testing.T) {
			const budget = 1024 * kiB
			f := newFixture(t, budget)
			f.store.Settings.Exclude = c.exclude
			f.write(c.files)
			a := f.step("run", nil)
			assert.Equal(t, "saved before", f.saved(a.Before), c.want)
			assert.Equal(t, "the tree after", a.After.Tree, a.Before.Tree)
			f.atMost("the packs", f.packBytes(), budget)
		})
	}
}

func TestTheBudgetIsAShareOfTheDiskUnlessItIsSet(t *testing.T) {
	f := newFixture(t, 1024*kiB)
	f.step("run", nil)
	assert.Equal(t, "the budget that was set", f.store.Budget(), 1024*kiB)

	f.store.Settings.MaxSize = 0
	want := min(10<<30, disk.FreeSpace(f.root)/10)
	if got := f.store.Budget(); got < want/2 || got > min(10<<30, 2*want) { // Other tests use the disk too.
		t.Errorf("the budget is %d, want about %d", got, want)
	}
}

func TestARunCannotOutgrowTheBudget(t *testing.T) {
	const budget = 1024 * kiB
	f := newFixture(t, budget)
	f.write(sizes{"precious": 300 * kiB})
	first := f.step("run", nil)
	f.remove("precious")
	var last checkpoint.Action
	for i := range 8 {
		// Together these pass a quarter of the room, so they are met by more than one scan.
		last = f.step("run", sizes{fmt.Sprint("a", i): 100 * kiB, fmt.Sprint("b", i): 100 * kiB})
	}
	f.atMost("the packs", f.packBytes(), budget)
	assert.Equal(t, "the last is full", last.After.Full, true)
	assert.Equal(t, "the first checkpoint", f.saved(first.Before), "precious")
}

func TestARunPaysOnlyForWhatChangesInALargeFile(t *testing.T) {
	f := newFixture(t, 8192*kiB)
	f.write(sizes{"large": 2048 * kiB})
	for i := range 5 {
		a := f.begin("run")
		path := filepath.Join(f.root, "large")
		testenv.WriteFile(t, path, testenv.ReadFile(t, path)+fmt.Sprint(i))
		assert.Equal(t, "saved", f.saved(f.record(a).After), "large")
	}
}

func TestUnchangedFilesCostNothing(t *testing.T) {
	f := newFixture(t, 1024*kiB)
	files := sizes{"large": 600 * kiB}
	for i := range 300 {
		files[fmt.Sprintf("modules/%d/%d", i%30, i)] = 100
	}
	f.write(files)
	first := f.step("first", nil)
	size := f.store.Size()
	packs := f.packBytes()
	f.bytesRead.Store(0)

	for i := range 50 {
		assert.Equal(t, "the tree", f.step(fmt.Sprint("run", i/5), nil).After.Tree, first.Before.Tree)
	}
	assert.Equal(t, "bytes read", f.bytesRead.Load(), 0)
	assert.Equal(t, "the packs", f.packBytes(), packs)
	f.atMost("what a hundred checkpoints add", f.store.Size()-size, 1024*kiB)
}

func TestAFileOverTheBudgetIsNeverRead(t *testing.T) {
	f := newFixture(t, 1024*kiB)
	f.write(sizes{"huge": 2048 * kiB, "small": kiB})
	for _, run := range []string{"one", "one", "two"} {
		assert.Equal(t, "saved", f.saved(f.step(run, nil).After), "small")
	}
	assert.Equal(t, "bytes read", f.bytesRead.Load(), kiB)
}

func TestALookLeavesNothingWhereThereIsNoStore(t *testing.T) {
	f := newFixture(t, 1024*kiB)
	f.write(sizes{"secret": kiB})
	packs := assert.Must(pack.Open(layout.Store{Path: t.TempDir()}))(t)
	defer packs.Close()
	scratch := assert.Must(packs.Begin(ctx))(t)
	defer scratch.Close()
	assert.Must(f.store.Look(ctx, scratch, f.workspace, "", f.source()))(t)
	assert.Equal(t, "files", len(f.store.Folder.Files()), 0)
}
