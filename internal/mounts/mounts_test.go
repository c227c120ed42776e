package mounts_test

import (
	"fmt"
	"io"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/snap/snap/internal/config"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/home"
	"github.com/snap/snap/internal/mounts"
	"github.com/snap/snap/internal/revision"
	"github.com/snap/snap/internal/stage"
	"github.com/snap/snap/internal/worktree"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/ledgertest"
	"github.com/snap/snap/test/testenv"
)

type files = ledgertest.Files

// machine stands in for the kernel: it keeps the tree that is attached, and mounts nothing.
type machine struct {
	t     *testing.T
	store *ledgertest.Store
	env   worktree.Env
	point string
	tree  *stage.Tree
}

func (m *machine) Attach(tree *stage.Tree, _ string, _ bool) error {
	m.tree = tree
	return nil
}

func (m *machine) Detach(string, bool) error { return nil }

func newMachine(t *testing.T) *machine {
	s := ledgertest.New(t)
	s.Commit("main", files{".gitignore": "ignored"})
	settings := assert.Must(config.Load())(t)
	root := testenv.RealTempDir(t)
	env := worktree.Env{Ledger: s.Ledger, Settings: &settings, Home: home.Folder{Path: filepath.Join(root, "home")}}
	return &machine{t: t, store: s, env: env, point: filepath.Join(root, "point")}
}

func (m *machine) start(rev string) (*mounts.Mount, error) {
	return mounts.Start(m.t.Context(), m.env, revision.NewResolver(m.env.Ledger, nil), rev, m.point, m, mounts.Options{})
}

func (m *machine) end(discard bool) (mounts.Ended, error) {
	open := func(string) (worktree.Env, io.Closer, error) { return m.env, io.NopCloser(nil), nil }
	return mounts.End(m.t.Context(), m.env.Home, open, m.point, m, discard)
}

func (m *machine) write(name, content string) {
	file := assert.Must(m.tree.Make(stage.RootIno, name, syscall.S_IFREG|0o644, 0, ""))(m.t)
	assert.NoError(m.t, m.tree.Write(file.Ino, []byte(content), 0))
}

func TestEndingAMountSavesItsChangesAndMovesNoLabel(t *testing.T) {
	m := newMachine(t)
	mount := assert.Must(m.start("main"))(t)
	assert.Refused(t, assert.ErrOf(m.start("main")), fault.ErrExists)
	m.write("new", "work")
	ended := assert.Must(mount.Close(t.Context()))(t)
	assert.Equal(t, "what was saved", m.store.Files(ended.Saved).String(), ".gitignore=ignored new=work")
	assert.Equal(t, "the head", m.store.Head("main"), mount.Base)
	assert.Equal(t, "workspaces", len(assert.Must(m.store.Folder.Workspaces())(t)), 0)
	assert.Refused(t, assert.ErrOf(m.end(false)), fault.ErrNotFound)
}

func TestIgnoredFilesWaitForTheNextMountUntilDiscarded(t *testing.T) {
	m := newMachine(t)
	mount := assert.Must(m.start("main"))(t)
	m.write("ignored", "notes")
	assert.Equal(t, "what was left out", fmt.Sprint(assert.Must(mount.Close(t.Context()))(t).LeftOut), "[ignored]")
	assert.Equal(t, "the state", m.env.Home.Mount(m.point).State(), home.Parked)

	mount = assert.Must(m.start("main"))(t)
	assert.Equal(t, "its size in the next mount", assert.Must(m.tree.Lookup(stage.RootIno, "ignored"))(t).Size, 5)
	assert.Must(mount.Close(t.Context()))(t)
	assert.Must(m.end(true))(t)
	assert.Equal(t, "the record once discarded", m.env.Home.Mount(m.point), nil)
}

func TestAMountThatWouldMisleadIsRefused(t *testing.T) {
	m := newMachine(t)
	assert.Refused(t, assert.ErrOf(m.start("mistyped")), fault.ErrNotFound)
	testenv.WriteFile(t, filepath.Join(m.point, "hidden"), "")
	assert.Refused(t, assert.ErrOf(m.start("main")), fault.ErrExists)
	m.point = filepath.Join(m.store.Folder.Path, "point")
	assert.Refused(t, assert.ErrOf(m.start("main")), fault.ErrInvalid)
}
