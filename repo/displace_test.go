package repo_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
)

func TestAPrivateFileInTheWayGoesOnlyToThePrivateStore(t *testing.T) {
	w := newWork(t)
	first := w.commit(tree{".gitignore": "*.log\n", "key": "public", "out": "a file"})
	w.commit(tree{".gitignore": "key\n*.log\n", "key": gone, "out": gone})
	w.commit(tree{"out/kept": "1"})
	w.write(tree{"key": "a secret", "out/deep/a.log": "a log"})

	u := w.reset(first)
	w.expect(tree{".gitignore": "*.log\n", "key": "public", "out": "a file"})
	assert.Equal(t, "replaced", strings.Join(u.Replaced, " "), "key out/deep/a.log")
	assert.Equal(t, "the file", w.privateContent(u.ReplacedIn, "key"), "a secret")
	assert.Equal(t, "the file in a folder", w.privateContent(u.ReplacedIn, "out/deep/a.log"), "a log")
	assert.Equal(t, "what the main store saved", u.Saved, repo.Revision{})
}

func TestAPrivateFileThatCannotBeSavedIsNotReplaced(t *testing.T) {
	for _, setting := range []string{"enabled = false", `exclude = ["key"]`, `max-size = "1KiB"`} {
		w := newWork(t)
		first := w.commit(tree{"key": "public", "other": "1"})
		second := w.commit(tree{".gitignore": "key\n", "key": gone, "other": "2"})
		files := tree{".gitignore": "key\n", "key": noise(1, 4096), "other": "2"}
		w.write(files)
		assert.NoError(t, os.WriteFile(filepath.Join(w.Store().Path(), "config.toml"), []byte("[private]\n"+setting+"\n"), 0o644))

		_, _, err := w.at(w.Root()).Reset(ctx, first.String(), repo.ResetOptions{})
		assert.Refused(t, err, repo.ErrDirty)
		w.expect(files)
		assert.Equal(t, "the head", w.head("main"), second)
	}
}

func TestAGitFolderInTheWayIsNeverDeleted(t *testing.T) {
	w := newWork(t)
	first := w.commit(tree{"vendor": "a file"})
	w.commit(tree{".gitignore": "vendor\n", "vendor": gone})
	w.write(tree{"vendor/.git/HEAD": "precious"})
	_, _, err := w.Reset(ctx, first.String(), repo.ResetOptions{})
	assert.Refused(t, err, repo.ErrIncomplete)
	assert.Equal(t, "the git folder's file", string(assert.Must(os.ReadFile(w.path("vendor/.git/HEAD")))(t)), "precious")
}

func TestSwitchingAcrossAnUntrackKeepsTheFiles(t *testing.T) {
	w := newWork(t)
	w.commit(tree{"a": "1", "venv/lib": "1"})
	w.fork("side")
	assert.Must(w.Untrack(ctx, []string{"venv"}))(t)
	w.write(tree{"venv/new": "new"})
	w.switchTo("main")
	w.switchTo("side")
	w.expect(tree{"a": "1", "venv/lib": "1", "venv/new": "new"})

	w.write(tree{"venv/lib": "later"})
	assert.Refused(t, assert.ErrOf(w.Switch(ctx, "main", repo.SwitchOptions{})), repo.ErrDirty)
	w.expect(tree{"a": "1", "venv/lib": "later", "venv/new": "new"})

	u := assert.Must(w.Switch(ctx, "main", repo.SwitchOptions{Discard: true}))(t)
	w.expect(tree{"a": "1", "venv/lib": "1", "venv/new": "new"})
	assert.Equal(t, "the edit", w.privateContent(u.ReplacedIn, "venv/lib"), "later")
}

func TestARefusedRevertDoesNotHideTheLastRun(t *testing.T) {
	w := newWork(t)
	w.commit(tree{".gitignore": ".env\n", "f": "1"})
	second := w.commit(tree{"f": "2"})
	w.write(tree{".env": "secret"})
	assert.Must(w.BeginSpan(ctx, repo.SpanOptions{Name: "rm"}))(t)
	w.write(tree{".env": gone})
	assert.Must(w.EndSpan(ctx, 0))(t)

	w.write(tree{"f": "uncommitted"})
	assert.Refused(t, assert.ErrOf(w.Revert(ctx, repo.RevertOptions{Commit: second.String()})), repo.ErrDirty)
	assert.Must(w.Revert(ctx, repo.RevertOptions{}))(t)
	w.expect(tree{".gitignore": ".env\n", "f": "uncommitted", ".env": "secret"})
}
