package worktree_test

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/worktree"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/refs"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/ledgertest"
	"github.com/snap/snap/test/testenv"
)

func TestARewriteFailedAtEachStepIsDoneWhollyOrNotAtAll(t *testing.T) {
	outcomes := map[string]int{}
	for step := 1; ; step++ {
		w := newWork(t, files{"edited": "1", "gone": "1", "mine": "1"})
		old := w.base()
		next := w.store.Write(files{"edited": "2", "gone": ledgertest.Deleted, "dir/new": "2"}, old)
		w.write(files{"mine": "uncommitted"})
		reached := w.store.FailFrom(step)
		_, err := w.fastForward(next)

		after := w.reopen()
		what := fmt.Sprintf("step %d (%v)", step, err)
		base := after.base()
		assert.Equal(t, what+": the base is the head", base, after.store.Head("main"))
		want := "dir/new=2 edited=2 mine=uncommitted"
		if base == old && err != nil {
			want = "edited=1 gone=1 mine=uncommitted"
		}
		assert.Equal(t, what+": the files", after.onDisk(), want)
		outcomes[want]++
		if !reached() {
			assert.NoError(t, err)
			break
		}
	}
	assert.Equal(t, "both outcomes were seen", len(outcomes), 2)
}

func TestWhatARewriteOverwritesIsSavedFirstWhicheverStepFails(t *testing.T) {
	for step := 1; ; step++ {
		w := newWork(t, files{"a": "1"})
		w.write(files{"a": "edited", "new": "added"})
		reached := w.store.FailFrom(step)
		u, err := w.discard(func() {})

		after := w.reopen()
		after.base()
		work := after.onDisk()
		if work == "a=1" {
			work = after.store.Files(after.store.At(refs.Results)).String()
		}
		assert.Equal(t, fmt.Sprintf("step %d (%v): the work, on disk or saved", step, err), work, "a=edited new=added")
		if !reached() {
			assert.NoError(t, err)
			assert.Equal(t, "the files", after.onDisk(), "a=1")
			assert.Equal(t, "what is said to be saved", u.Saved, after.store.At(refs.Results))
			return
		}
	}
}

func TestAFileThatChangesAfterItWasSavedIsLeftAlone(t *testing.T) {
	w := newWork(t, files{"a": "1", "b": "1"})
	w.write(files{"a": "edited", "b": "edited"})
	u, _ := w.discard(func() { w.write(files{"a": "edited again"}) })
	assert.Equal(t, "the files", w.onDisk(), "a=edited again b=1")
	assert.Equal(t, "the paths skipped", fmt.Sprint(worktree.PathsOf(u.Skipped).Sorted()), "[a]")
}

func TestFinishingAnInterruptedRewriteKeepsEditsMadeSince(t *testing.T) {
	w := newWork(t, files{"a": "1", "b": "1"})
	next := w.store.Write(files{"a": "2", "b": "2"}, w.base())
	w.store.Faults.Set(func(_ disk.Op, path string) error {
		if path == "move-logged" {
			w.store.FailFrom(1)
		}
		return nil
	})
	_, _ = w.fastForward(next) // The warning below shows that it was cut short.
	w.write(files{"b": "edited since"})

	after := w.reopen()
	assert.Equal(t, "the base", after.base(), next)
	assert.Equal(t, "the files", after.onDisk(), "a=2 b=edited since")
	assert.Equal(t, "there is a warning", strings.Contains(after.store.Warnings(), "interrupted"), true)
}

func TestARefusedRewriteChangesNoFile(t *testing.T) {
	w := newWork(t, files{"a": "1"})
	base := w.base()
	next := w.store.Write(files{"a": "2", "b": "2"}, base)

	denied := w.openAt(w.Root(), w.store.Denying(func(q ledger.Question) bool { return q.Access == ledger.Push }))
	assert.Refused(t, assert.ErrOf(denied.fastForward(next)), fault.ErrDenied)

	w.write(files{"a": "clash"})
	assert.Refused(t, assert.ErrOf(w.fastForward(next)), fault.ErrDirty)
	assert.Equal(t, "the files after a clash", w.onDisk(), "a=clash")
	w.write(files{"a": "1"})

	w.store.Commit("main", files{"c": "elsewhere"})
	_ = assert.As[*refs.RejectedError](t, assert.ErrOf(w.fastForward(next)))
	assert.Equal(t, "the base", w.reopen().base(), base)
	assert.Equal(t, "the files", w.onDisk(), "a=1")
}

func TestAFileThatIsBeingWrittenIsReplacedOnlyOnRequest(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux says who has a file open")
	}
	w := newWork(t, files{"log": "1"})
	testenv.StartAppender(t, filepath.Join(w.Root(), "log")).Append("2")
	assert.Refused(t, assert.ErrOf(w.discard(func() {})), fault.ErrBusy)
	assert.Equal(t, "the files", w.onDisk(), "log=12\n")
	w.ReplaceOpenFiles = true
	assert.Must(w.discard(func() {}))(t)
	assert.Equal(t, "the files on request", w.onDisk(), "log=1")
}

func TestAConflictIsWrittenOutAndWaitsToBeSettled(t *testing.T) {
	w := newWork(t, files{"a": "base\n"})
	base := w.store.Snapshot(w.base())
	theirs := w.store.Write(files{"a": "theirs\n"}, w.base())
	w.write(files{"a": "ours\n"})
	ours := assert.Must(w.commit())(t)
	_, err := inTx(w, func(ctx context.Context, tx *worktree.Tx) (worktree.Update, error) {
		result := assert.Must(merge.Snapshots(tx.Batch, &base, w.store.Snapshot(ours), w.store.Snapshot(theirs), merge.Options{}))(t)
		return tx.Conclude(ctx, worktree.Incoming{Result: result, What: "merging", SecondParent: theirs})
	})
	_ = assert.As[*merge.ConflictError](t, err)
	assert.Equal(t, "there are markers", strings.Contains(w.onDisk(), "<<<<<<<"), true)
	assert.Equal(t, "the head", w.store.Head("main"), ours)

	tx := assert.Must(w.reopen().Begin(t.Context()))(t)
	defer tx.End()
	assert.Refused(t, tx.RequireNoMerge(), fault.ErrBusy)
	assert.Equal(t, "the second parent to be", tx.State.Merge.Theirs, theirs)
}
