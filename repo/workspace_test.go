package repo_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/fstest"
	"testing/iotest"

	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
)

func text(s string) io.Reader { return strings.NewReader(s) }

func (w *work) edit(change func(*repo.Workspace) error) repo.Revision {
	w.t.Helper()
	p, err := w.Store().Edit(ctx, "sdk", repo.PublishOptions{}, change)
	assert.NoError(w.t, err)
	return p.To
}

func TestSnapshotIsAFilesystem(t *testing.T) {
	w := newWork(t)
	w.edit(func(ws *repo.Workspace) error {
		return errors.Join(
			ws.WriteFile("a/b/c", text("deep")), ws.WriteFile("large", io.LimitReader(rand.NewChaCha8([32]byte{}), objects.MaxChunk+9)),
			ws.WriteFile("empty", text("")), ws.Mkdir("hollow"), ws.Symlink("b/c", "a/near"), ws.Symlink("/a/b/c", "a/rooted"),
		)
	})
	assert.NoError(t, fstest.TestFS(assert.Must(w.Store().Snapshot(ctx, "sdk"))(t), "a/b/c", "large", "empty", "hollow", "a/near"))

	w.edit(func(ws *repo.Workspace) error {
		return errors.Join(ws.Symlink("loop", "loop"), ws.Symlink("../../etc/passwd", "a/out"), ws.Symlink("../a/b", "hollow/dir"))
	})
	s := assert.Must(w.Store().Snapshot(ctx, "sdk"))(t)
	assert.Equal(t, "through a link", string(assert.Must(fs.ReadFile(s, "hollow/dir/c"))(t)), "deep")
	assert.Equal(t, "a loop", errors.Is(assert.ErrOf(s.Open("loop")), syscall.ELOOP), true)
	assert.Equal(t, "a way out", errors.Is(assert.ErrOf(s.Open("a/out")), fs.ErrNotExist), true)
}

func TestWorkspaceAndDirectoryReachOneID(t *testing.T) {
	w := newWork(t)
	w.write(tree{"d/f": "old", "d/g": "g"})
	assert.NoError(t, errors.Join(os.Link(w.path("d/f"), w.path("h")), os.WriteFile(w.path("h"), []byte("new"), 0), os.Chmod(w.path("h"), 0o700),
		os.Rename(w.path("d"), w.path("e")), os.Symlink("e/f", w.path("s")), os.Remove(w.path("e/g")), os.Mkdir(w.path("m"), 0o777)))
	w.edit(func(ws *repo.Workspace) error {
		return errors.Join(ws.WriteFile("d/f", text("old")), ws.WriteFile("d/g", text("g")), ws.Link("d/f", "h"))
	})
	staged := w.edit(func(ws *repo.Workspace) error {
		return errors.Join(ws.WriteFile("h", text("new")), ws.Chmod("h", 0o700), ws.Rename("d", "e"), ws.Symlink("e/f", "s"), ws.Remove("e/g"), ws.Mkdir("m"))
	})
	assert.Equal(t, "CA id", staged.CA, w.commit(nil).CA)
}

func TestBadEditsChangeNothing(t *testing.T) {
	w := newWork(t)
	base := w.edit(func(ws *repo.Workspace) error {
		return errors.Join(ws.WriteFile("d/f", text("f")), ws.WriteFile("e/f", text("f")), ws.Link("d/f", "g"))
	})
	ws := assert.Must(w.Store().Workspace(ctx, "sdk"))(t)
	defer ws.Close()
	for _, c := range []struct{ got, want error }{
		{ws.WriteFile("d", text("")), syscall.EISDIR},
		{ws.WriteFile("g/x", text("")), syscall.ENOTDIR},
		{ws.WriteFile("../x", text("")), repo.ErrInvalid},
		{ws.WriteFile("a/.git/config", text("")), repo.ErrInvalid},
		{ws.WriteFile("cut", io.MultiReader(text("half"), iotest.ErrReader(io.ErrUnexpectedEOF))), io.ErrUnexpectedEOF},
		{ws.Rename("nope", "x"), repo.ErrNotFound},
		{ws.Rename("d", "d/sub"), repo.ErrInvalid},
		{ws.Rename("d", "e"), syscall.ENOTEMPTY},
		{ws.Rename("g", "e"), syscall.EISDIR},
		{ws.Copy("d", "g"), syscall.ENOTDIR},
		{ws.Link("d", "x"), syscall.EPERM},
		{ws.Symlink("t", "g"), repo.ErrExists},
		{ws.Symlink("", "x"), repo.ErrInvalid},
		{ws.Mkdir("g"), repo.ErrExists},
		{ws.DeleteKey("k"), repo.ErrNotFound},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("got %v, want %v", c.got, c.want)
		}
	}
	assert.Equal(t, "staged", assert.Must(ws.Snapshot())(t).Revision().CA, base.CA)
	assert.Refused(t, assert.ErrOf(ws.Publish(ctx, repo.PublishOptions{})), repo.ErrUnchanged)
}

func TestCopyAndRevertToStoreNoContent(t *testing.T) {
	w := newWork(t)
	size := func() (total int64) {
		for _, pack := range w.packs() {
			total += assert.Must(os.Stat(pack))(t).Size()
		}
		return total
	}
	value := assert.Must(io.ReadAll(io.LimitReader(rand.NewChaCha8([32]byte{1}), 3<<20)))(t)
	first := assert.Must(w.Store().SetKey(ctx, "sdk", "large", bytes.NewReader(value), repo.PublishOptions{}))(t)
	assert.Must(w.Store().WriteFile(ctx, "sdk", "f", bytes.NewReader(value), repo.PublishOptions{}))(t)
	before := size()
	w.edit(func(ws *repo.Workspace) error { return errors.Join(ws.Copy("f", "g"), ws.DeleteKey("large")) })
	back := assert.Must(w.Store().Revert(ctx, "sdk", repo.RevertOptions{To: first.To.String()}, repo.PublishOptions{}))(t)
	assert.Equal(t, "CA id", back.To.CA, first.To.CA)
	if grown := size() - before; before < 3<<20 || grown > 4096 {
		t.Errorf("the store had %d bytes and grew by %d", before, grown)
	}
	assert.Equal(t, "value", bytes.Equal(assert.Must(io.ReadAll(assert.Must(assert.Must(w.Store().Snapshot(ctx, "sdk"))(t).Value("large"))(t)))(t), value), true)
}

func TestOneCallWritesAllLandAndRepeatSafely(t *testing.T) {
	s := newWork(t).Store()
	var writers sync.WaitGroup
	for i := range 8 {
		writers.Go(func() {
			if _, err := s.WriteFile(ctx, "sdk", fmt.Sprint(i), text("content"), repo.PublishOptions{}); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	snapshot := assert.Must(s.Snapshot(ctx, "sdk"))(t)
	for i := range 8 {
		assert.Equal(t, "content", string(assert.Must(fs.ReadFile(snapshot, fmt.Sprint(i)))(t)), "content")
	}
	assert.Equal(t, "kept rejections", len(assert.Must(s.Results(ctx, 0))(t)), 0)

	rename, revert := repo.PublishOptions{RequestID: "rename"}, repo.PublishOptions{RequestID: "revert"}
	first := assert.Must(s.Rename(ctx, "sdk", "0", "zero", rename))(t)
	again := assert.Must(s.Rename(ctx, "sdk", "0", "zero", rename))(t)
	assert.Equal(t, "repeated", again.Repeated && again.To == first.To, true)
	assert.Refused(t, assert.ErrOf(s.Rename(ctx, "sdk", "1", "one", rename)), repo.ErrInvalid)
	undone := assert.Must(s.Revert(ctx, "sdk", repo.RevertOptions{}, revert))(t)
	assert.Equal(t, "repeated revert", assert.Must(s.Revert(ctx, "sdk", repo.RevertOptions{}, revert))(t).To, undone.To)
	assert.Equal(t, "moves", len(assert.Must(s.Reflog(ctx, "sdk", 0))(t)), 10)
	_ = assert.As[*repo.RejectedError](t, assert.ErrOf(s.Remove(ctx, "sdk", "1", repo.PublishOptions{Expected: first.To.String()})))
}
