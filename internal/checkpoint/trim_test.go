package checkpoint_test

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/snap/snap/internal/checkpoint"
	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

// replace is a run of one span, whose checkpoints share no file with those of any other.
func (f *fixture) replace(run string, size int) checkpoint.Action {
	f.Helper()
	f.remove("file")
	return f.step(run, sizes{"file": size})
}

func TestTheOldestGoFirstBySize(t *testing.T) {
	const budget = 1024 * kiB
	f := newFixture(t, budget)
	for _, run := range []string{"a", "b", "c", "d", "e"} {
		f.replace(run, 300*kiB)
		f.atMost("the packs", f.packBytes(), budget)
	}
	assert.Equal(t, "runs", f.runs(), "c d e")
}

func TestTheOldestGoFirstByAge(t *testing.T) {
	f := newFixture(t, 1024*kiB)
	for _, run := range []string{"a", "b", "c", "d"} {
		f.now = f.now.Add(6 * day)
		f.replace(run, 100*kiB)
	}
	assert.Equal(t, "runs", f.runs(), "b c d")
	f.atMost("the packs", f.packBytes(), 310*kiB)

	f.now = f.now.Add(30 * day)
	assert.NoError(t, f.store.TrimIfOld(ctx))
	assert.Equal(t, "runs after a month", f.runs(), "d")
	f.atMost("the packs", f.packBytes(), 110*kiB)
}

func TestAnExpiredActionIsRememberedForAWhile(t *testing.T) {
	f := newFixture(t, 1024*kiB)
	old := f.replace("old", kiB)
	find := func() checkpoint.Action {
		return assert.Must(f.store.Find("", func(a checkpoint.Action) bool { return a.ID == old.ID }))(t)
	}
	f.now = f.now.Add(20 * day)
	f.replace("new", kiB)
	if a := find(); !a.Expired || len(a.Checkpoints()) > 0 || !reflect.DeepEqual(a.Summary, old.Summary) {
		t.Errorf("after 20 days: %+v", a)
	}
	f.now = f.now.Add(80 * day)
	f.replace("newer", kiB)
	assert.Equal(t, "after 100 days", find().ID, "")
}

func TestAnOpenActionAndTheNewestRunStay(t *testing.T) {
	f := newFixture(t, 1024*kiB)
	f.write(sizes{"precious": 700 * kiB})
	open := f.begin("open")

	f.workspace = "second"
	f.root = t.TempDir()
	f.now = f.now.Add(20 * day)
	f.replace("older", 700*kiB)
	newest := f.replace("newest", 700*kiB)
	f.step("newest", nil)
	assert.Equal(t, "runs", f.runs(), "open newest")
	assert.Equal(t, "the open action", f.saved(open.Before), "precious")
	assert.Equal(t, "the newest run", f.saved(newest.After), "file")

	assert.Must(f.store.Trim(ctx, checkpoint.TrimOptions{All: true}))(t)
	assert.Equal(t, "runs with no retention", f.runs(), "open")
}

func TestAnAbandonedActionExpires(t *testing.T) {
	f := newFixture(t, 1024*kiB)
	f.begin("abandoned")
	f.now = f.now.Add(20 * day)
	f.step("later", nil)
	assert.Equal(t, "runs", f.runs(), "later")
}

func TestWhatAnOpenRevertUndoesStays(t *testing.T) {
	f := newFixture(t, 1024*kiB)
	f.replace("other", kiB)
	undone := f.replace("undone", kiB)
	revert := f.newAction(checkpoint.Revert, "revert")
	revert.Undoes = []string{undone.ID}
	f.record(revert)
	assert.Must(f.store.Trim(ctx, checkpoint.TrimOptions{All: true}))(t)
	assert.Equal(t, "runs", f.runs(), "undone revert")
}

func TestATrimThatCannotHelpIsNotRepeated(t *testing.T) {
	for name, passBounds := range map[string]func(*fixture){
		"size": func(f *fixture) { f.store.Settings.MaxSize = 256 * kiB },
		"age":  func(f *fixture) { f.now = f.now.Add(20 * day) },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, 1024*kiB)
			f.replace("run", 500*kiB)
			passBounds(f)
			trims := 0
			f.faults.Set(func(op disk.Op, name string) error {
				if op == disk.OpPoint && name == "checkpoints-expired" {
					trims++
				}
				return nil
			})
			for range 4 {
				f.step("run", nil)
			}
			assert.Equal(t, "trims", trims, 1)
			f.replace("next", kiB)
			f.now = f.now.Add(2 * time.Hour)
			f.step("next", nil)
			assert.Equal(t, "trims once another run has begun", trims > 1, true)
			f.atMost("the packs", f.packBytes(), f.store.Budget())
		})
	}
}

// The log's first record is damaged, so whatever reads back that far fails.
func TestAnActionReadsOnlyTheEndOfTheLog(t *testing.T) {
	f := newFixture(t, 1024*kiB)
	f.step("run", sizes{"file": kiB})
	for range 3 {
		f.record(f.record(f.newAction(checkpoint.Revert, "")))
	}
	log := testenv.ReadFile(t, f.store.Folder.Actions())
	testenv.WriteFile(t, f.store.Folder.Actions(), strings.ReplaceAll(log, `"Kind":"span"`, `"Kind":"spam"`))
	assert.Refused(t, assert.ErrOf(f.store.Select("", func(checkpoint.Action) bool { return true })), fault.ErrDamaged)

	assert.Equal(t, "after reverts", f.saved(f.step("run", nil).After), "file")
}

func TestAWorkspaceThatLostItsCachesStillKnowsItsLastCheckpoint(t *testing.T) {
	f := newFixture(t, 1024*kiB)
	last := f.step("run", sizes{"file": kiB}).After
	assert.NoError(t, os.RemoveAll(f.store.Folder.Workspace(f.workspace).Path))
	w := assert.Must(f.store.Begin(t.Context(), f.workspace))(t)
	defer w.Close()
	assert.Equal(t, "the last checkpoint", w.Last(), last)
}

func TestAStoreWhoseOwnerIsLongGoneIsSwept(t *testing.T) {
	f := newFixture(t, 1024*kiB)
	f.step("run", nil)
	neighbour := func(name, owner string, idle time.Duration, hasLog bool) {
		s := layout.Store{Path: filepath.Join(filepath.Dir(f.store.Folder.Path), name)}
		written := []string{s.Owner()}
		if hasLog {
			written = append(written, s.Actions())
		}
		for _, path := range written {
			testenv.WriteFile(t, path, owner)
			assert.NoError(t, os.Chtimes(path, f.now, f.now.Add(-idle)))
		}
	}
	gone := filepath.Join(t.TempDir(), "gone")
	neighbour("orphan", gone, 31*day, true)
	neighbour("orphan-with-no-log", gone, 31*day, false)
	neighbour("away", gone, 29*day, true)
	neighbour("idle", f.store.Owner, 400*day, true)

	assert.Must(f.store.Trim(ctx, checkpoint.TrimOptions{Retention: day}))(t)
	var left []string
	for _, e := range assert.Must(os.ReadDir(filepath.Dir(f.store.Folder.Path)))(t) {
		left = append(left, e.Name())
	}
	assert.Equal(t, "stores", strings.Join(left, " "), "away idle store")
}

func TestARepairLeavesALaterFormatAlone(t *testing.T) {
	f := newFixture(t, 1024*kiB)
	const later = "snap store 99\n"
	testenv.WriteFile(t, f.store.Folder.Format(), later)
	assert.Equal(t, "problems", len(assert.Must(f.store.Check(ctx, true, true))(t).Problems), 1)
	assert.Equal(t, "the format", testenv.ReadFile(t, f.store.Folder.Format()), later)
}
