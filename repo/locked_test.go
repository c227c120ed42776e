package repo_test

import (
	"io/fs"
	"os"
	"syscall"
	"testing"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

func TestARunThatTakesAwayPermissionsIsUndone(t *testing.T) {
	if !testenv.AsUser(t) {
		return
	}
	w := newWork(t)
	before := tree{".gitignore": "*.o\n", "d/x": "1", "d/y": "2", "d/e/z": "3", "f": "4", "unsearchable/g": "5"}
	w.commit(before)
	action := assert.Must(w.Begin(ctx, repo.SpanOptions{Name: "lock", Run: "lock"}))(t)
	w.write(tree{"d/x": gone, "d/e/z": "@000 changed", "f": "@200 changed", "new/junk": "6"})
	for _, path := range []string{"d/e", "d", "new", ".gitignore"} {
		assert.NoError(t, os.Chmod(w.path(path), 0))
	}
	assert.NoError(t, os.Chmod(w.path("unsearchable"), 0o600))
	r := assert.Must(action.End(ctx, 0))(t)
	assert.Equal(t, "skipped", skippedPaths(r.Skipped), "")
	assert.Equal(t, "what the run left", w.content(r.Revision, "d/e/z"), "changed")
	assert.Equal(t, "the folder's mode afterwards", assert.Must(os.Stat(w.path("d")))(t).Mode(), fs.ModeDir)
	assert.Equal(t, "the file's mode afterwards", assert.Must(os.Stat(w.path("f")))(t).Mode(), 0o200)

	assert.Must(w.Revert(ctx, repo.RevertOptions{Run: "lock"}))(t)
	w.expect(before)
}

func TestAWriteThatFailedIsNotCounted(t *testing.T) {
	if !testenv.AsUser(t) {
		return
	}
	w := newWork(t)
	first := w.commit(tree{"f": "1", "d/g": "1"})
	w.commit(tree{"f": "2", "d/g": "2"})
	// No snapshot can hold a pipe, so one stays in the way.
	assert.NoError(t, os.Remove(w.path("f")))
	assert.NoError(t, syscall.Mkfifo(w.path("f"), 0o644))
	_, u, err := w.Reset(ctx, first.String(), repo.ResetOptions{})
	assert.Refused(t, err, repo.ErrIncomplete)
	assert.Equal(t, "tally", u.Tally, repo.Tally{Modified: 1})
	assert.NoError(t, os.Remove(w.path("f")))
	w.expect(tree{"d/g": "1"})
}

func TestAResetWritesInAReadOnlyRoot(t *testing.T) {
	if !testenv.AsUser(t) {
		return
	}
	w := newWork(t)
	first := w.commit(tree{"f": "1"})
	w.commit(tree{"f": "2"})
	assert.NoError(t, os.Chmod(w.Root(), 0o555))
	_, _, err := w.Reset(ctx, first.String(), repo.ResetOptions{})
	assert.NoError(t, err)
	w.expect(tree{"f": "1"})
	assert.Equal(t, "the root's mode", assert.Must(os.Stat(w.Root()))(t).Mode().Perm(), 0o555)
}
