package checkpoint_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/snap/snap/internal/attrtree"
	"github.com/snap/snap/internal/checkpoint"
	"github.com/snap/snap/internal/config"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/rawjson"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

const (
	kiB = 1 << 10
	day = 24 * time.Hour
)

var ctx = context.Background()

// fixture is a private store, and a directory whose files are all private.
type fixture struct {
	*testing.T
	store     *checkpoint.Store
	main      objects.Reader // of an empty store
	faults    testenv.Faults
	workspace string
	root      string
	clockFile string
	now       time.Time
	count     int          // of actions and files, so that each differs
	bytesRead atomic.Int64 // from the directory
}

func newFixture(t *testing.T, budget int64) *fixture {
	dir := t.TempDir()
	f := &fixture{T: t, workspace: "first", root: t.TempDir(), clockFile: filepath.Join(dir, "clock"), now: time.Now()}
	testenv.WriteFile(t, f.clockFile, "")
	owner := layout.Store{Path: t.TempDir()}
	assert.NoError(t, owner.WriteFormat())
	packs := assert.Must(pack.Open(owner))(t)
	t.Cleanup(packs.Close)
	f.main = packs.Reader(ctx)
	f.store = checkpoint.Open(checkpoint.Config{
		Folder:   layout.Store{Path: filepath.Join(dir, "private", "store"), Disk: f.faults.Disk()},
		Owner:    owner.Path,
		Settings: config.Private{Enabled: true, MaxSize: budget, Retention: 14 * day},
		Now:      func() time.Time { return f.now },
	})
	t.Cleanup(f.store.Close)
	return f
}

// sizes is the size of each file, by path.
type sizes map[string]int

// write fills files with bytes that are new and do not compress. One whose name ends in .db starts as a database does.
func (f *fixture) write(files sizes) {
	f.count++
	for path, size := range files {
		data := testenv.Noise(fmt.Sprint(path, f.count), size)
		if strings.HasSuffix(path, ".db") {
			copy(data, "SQLite format 3\x00")
		}
		testenv.WriteFile(f, filepath.Join(f.root, path), string(data))
	}
	testenv.NextTick(f)
}

func (f *fixture) remove(path string) { assert.NoError(f, os.RemoveAll(filepath.Join(f.root, path))) }

func (f *fixture) source() checkpoint.Source {
	progress := func(_ int, bytes int64) { f.bytesRead.Add(bytes) }
	return checkpoint.Source{Dir: workdir.Dir{Root: f.root, Clock: f.clockFile, Progress: progress}, Main: f.main}
}

// record takes an action's next checkpoint, and then trims as a transaction does.
func (f *fixture) record(a checkpoint.Action) checkpoint.Action {
	f.Helper()
	w := assert.Must(f.store.Begin(ctx, f.workspace))(f)
	defer w.Close()
	taken := assert.Must(w.Take(ctx, a, f.source()))(f)
	if a.Before.IsZero() {
		a.Before = taken.Checkpoint
	} else {
		a.After = taken.Checkpoint
		a.Summary.Files = 1
	}
	assert.NoError(f, w.Record(ctx, a))
	w.Close()
	assert.NoError(f, f.store.TrimIfDue(ctx))
	return a
}

func (f *fixture) newAction(kind checkpoint.Kind, run string) checkpoint.Action {
	f.count++
	return checkpoint.Action{ID: fmt.Sprintf("%032d", f.count), Kind: kind, Run: rawjson.String(run), Name: "step", At: f.now}
}

func (f *fixture) begin(run string) checkpoint.Action {
	f.Helper()
	return f.record(f.newAction(checkpoint.Span, run))
}

// step is a whole span that writes files.
func (f *fixture) step(run string, files sizes) checkpoint.Action {
	f.Helper()
	a := f.begin(run)
	if len(files) > 0 {
		f.write(files)
	}
	return f.record(a)
}

// saved names the files that a checkpoint holds, and reads each.
func (f *fixture) saved(c checkpoint.Checkpoint) string {
	f.Helper()
	r := assert.Must(f.store.Reader(ctx, f.main))(f)
	view := assert.Must(checkpoint.NewView(r, c))(f).Files
	var paths []string
	assert.NoError(f, view.Walk("", assert.Must(view.Lookup(""))(f), func(path string, n attrtree.Node) error {
		if !n.IsSavedLeaf() {
			return nil
		}
		paths = append(paths, path)
		return objects.CopyBlob(io.Discard, r, n.Entry().Blob())
	}))
	slices.Sort(paths)
	return strings.Join(paths, " ")
}

// runs names, oldest first, the runs that still have checkpoints, and requires those to be whole.
func (f *fixture) runs() string {
	f.Helper()
	var names []string
	for _, a := range slices.Backward(assert.Must(f.store.Select("", func(a checkpoint.Action) bool { return !a.Expired }))(f)) {
		names = append(names, string(a.Run))
	}
	if problems := assert.Must(f.store.Check(ctx, true, false))(f).Problems; len(problems) > 0 {
		f.Errorf("the store is damaged: %q", problems)
	}
	return strings.Join(slices.Compact(names), " ")
}

func (f *fixture) packBytes() (total int64) {
	for _, file := range f.store.Folder.Files() {
		if file.Class == layout.Pack {
			total += assert.Must(file.Info())(f).Size()
		}
	}
	return total
}

func (f *fixture) atMost(what string, got, limit int64) {
	f.Helper()
	if got > limit {
		f.Errorf("%s: got %d, want at most %d", what, got, limit)
	}
}
