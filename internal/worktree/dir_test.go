package worktree_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/home"
	"github.com/snap/snap/internal/worktree"
	"github.com/snap/snap/refs"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/ledgertest"
	"github.com/snap/snap/test/testenv"
)

// If the label moved and the directory did not learn of it, its next commit would be rejected by its own last one.
func TestADirectoryLearnsOfItsOwnCommitWhicheverStepFails(t *testing.T) {
	for step := 1; ; step++ {
		w := newWork(t, files{"a": "1"})
		w.write(files{"a": "2"})
		reached := w.store.FailFrom(step)
		_, err := w.commit()

		after := w.reopen()
		what := fmt.Sprintf("step %d (%v)", step, err)
		assert.Equal(t, what+": the base is the head", after.base(), after.store.Head("main"))
		assert.Must(after.commit())(t)
		assert.Equal(t, what+": the commit", after.store.Files(after.base()).String(), "a=2")
		assert.Equal(t, what+": moves", len(assert.Must(after.store.Entries(t.Context(), refs.Label("main"), 0))(t)), 2)
		if !reached() {
			assert.NoError(t, err)
			return
		}
	}
}

func TestAMovedDirectoryKeepsItsWorkspaceAndACopyGetsItsOwn(t *testing.T) {
	w := newWork(t, files{"a": "1"})
	base := w.base()
	elsewhere := testenv.RealTempDir(t)
	assert.NoError(t, os.CopyFS(filepath.Join(elsewhere, "copy"), os.DirFS(w.Root())))
	assert.NoError(t, os.Rename(w.Root(), filepath.Join(elsewhere, "moved")))
	moved := w.openAt(filepath.Join(elsewhere, "moved"), w.store)
	copied := w.openAt(filepath.Join(elsewhere, "copy"), w.store)
	assert.Equal(t, "the moved one's workspace", moved.ID(), w.ID())
	assert.Equal(t, "the copy shares it", copied.ID() == w.ID(), false)

	moved.write(files{"a": "moved"})
	assert.Must(moved.commit())(t)
	assert.Equal(t, "the copy's base", copied.base(), base)
	copied.write(files{"b": "copied"})
	_ = assert.As[*refs.RejectedError](t, assert.ErrOf(copied.commit()))
}

func TestOneTransactionHoldsADirectoryAtATime(t *testing.T) {
	w := newWork(t, files{"a": "1"})
	other := w.reopen()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	tx := assert.Must(w.Begin(t.Context()))(t)
	assert.Equal(t, "the second one waits", strings.HasPrefix(fmt.Sprint(assert.ErrOf(other.Begin(ctx))), "stopped waiting"), true)
	tx.End()
	assert.Must(other.Begin(t.Context()))(t).End()
}

func TestTheFirstSnapshotOfAHomeFolderNeedsConsent(t *testing.T) {
	env := newWork(t, files{"a": "1"}).Env
	s := ledgertest.New(t)
	env.Ledger = s.Ledger
	env.UserHome = testenv.RealTempDir(t)
	w := work{Dir: assert.Must(worktree.Create(t.Context(), env, env.UserHome, home.NewID()))(t), t: t, store: s}
	w.write(files{"a": "1"})
	assert.Refused(t, assert.ErrOf(w.commit()), fault.ErrInvalid)
	w.ConfirmFirst = func(string) bool { return true }
	assert.Equal(t, "the commit", s.Files(assert.Must(w.commit())(t)).String(), "a=1")
}
