package worktree_test

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/snap/snap/internal/config"
	"github.com/snap/snap/internal/home"
	"github.com/snap/snap/internal/worktree"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/ledgertest"
	"github.com/snap/snap/test/testenv"
)

type files = ledgertest.Files

// work is a working directory, as one process has it open.
type work struct {
	*worktree.Dir
	t     *testing.T
	store *ledgertest.Store
}

// newWork makes a directory whose first commit has these files.
func newWork(t *testing.T, first files) work {
	s := ledgertest.New(t)
	settings := assert.Must(config.Load())(t)
	env := worktree.Env{Ledger: s.Ledger, Settings: &settings, Home: home.Folder{Path: testenv.RealTempDir(t)}}
	w := work{Dir: assert.Must(worktree.Create(t.Context(), env, testenv.RealTempDir(t), home.NewID()))(t), t: t, store: s}
	w.write(first)
	assert.Must(w.commit())(t)
	return w
}

// openAt opens the directory at root as another process would, through the store s.
func (w work) openAt(root string, s *ledgertest.Store) work {
	env := w.Env
	env.Ledger = s.Ledger
	found := assert.Must(env.Home.Locate(root))(w.t)
	return work{Dir: assert.Must(worktree.Open(w.t.Context(), env, found))(w.t), t: w.t, store: s}
}

func (w work) reopen() work { return w.openAt(w.Root(), w.store.Reopen()) }

func (w work) write(changes files) {
	for path, content := range changes {
		testenv.WriteFile(w.t, filepath.Join(w.Root(), path), content)
	}
}

// onDisk lists the files, less snap's own.
func (w work) onDisk() string {
	found := files{}
	err := fs.WalkDir(os.DirFS(w.Root()), ".", func(path string, e fs.DirEntry, err error) error {
		if err == nil && !e.IsDir() && !strings.HasPrefix(path, ".snap/") {
			found[path] = testenv.ReadFile(w.t, filepath.Join(w.Root(), path))
		}
		return err
	})
	assert.NoError(w.t, err)
	return found.String()
}

// base is the commit that the files are staged on, once anything that was cut short has been finished.
func (w work) base() objects.Revision {
	w.t.Helper()
	return assert.Must(w.LoadForReading(w.t.Context()))(w.t).Base
}

// inTx runs do in a transaction.
func inTx[T any](w work, do func(context.Context, *worktree.Tx) (T, error)) (T, error) {
	tx, err := w.Begin(w.t.Context())
	if err != nil {
		var none T
		return none, err
	}
	defer tx.End()
	return do(w.t.Context(), tx)
}

func (w work) commit() (objects.Revision, error) {
	return inTx(w, func(ctx context.Context, tx *worktree.Tx) (objects.Revision, error) {
		_, commit, err := tx.CommitEdits(ctx, "a test")
		return commit, err
	})
}

func (w work) fastForward(to objects.Revision) (worktree.Update, error) {
	return inTx(w, func(ctx context.Context, tx *worktree.Tx) (worktree.Update, error) {
		return tx.FastForward(ctx, "pulling", "Pull", to)
	})
}

// discard puts the base in place of the files. It calls meanwhile after they have been read.
func (w work) discard(meanwhile func()) (worktree.Update, error) {
	return inTx(w, func(ctx context.Context, tx *worktree.Tx) (worktree.Update, error) {
		r, err := tx.Replace(ctx, "discarding", w.store.Snapshot(tx.Base))
		if err != nil {
			return worktree.Update{}, err
		}
		r.Next = tx.At(tx.Base)
		meanwhile()
		return tx.Apply(ctx, r)
	})
}
