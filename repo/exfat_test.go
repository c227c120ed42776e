package repo_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

// onExFAT makes a second working directory of w's store, on exFAT. The error is that of writing its files.
func (w *work) onExFAT() (*work, error) {
	w.t.Helper()
	d, _, err := repo.InitDir(ctx, filepath.Join(testenv.ExFAT(w.t), "work"), w.Store().Path(), w.options)
	assert.NoError(w.t, err)
	w.t.Cleanup(func() { assert.NoError(w.t, d.Close()) })
	if len(assert.Must(w.Store().Labels(ctx))(w.t)) > 0 {
		_, err = d.Pull(ctx, repo.MergeOptions{})
	}
	return &work{Dir: d, t: w.t, options: w.options, faults: w.faults}, err
}

// backdate gives paths a time long past, as if they had lain untouched.
func (w *work) backdate(paths ...string) {
	past := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, path := range paths {
		assert.NoError(w.t, os.Chtimes(w.path(path), past, past))
	}
}

func (w *work) onDisk(path string) string { return string(assert.Must(os.ReadFile(w.path(path)))(w.t)) }

func skippedPaths(list []repo.Skipped) string {
	var paths []string
	for _, s := range list {
		paths = append(paths, s.Path)
	}
	return strings.Join(paths, " ")
}

// runNothing records an action that changes nothing, and requires that no commit is made.
func (w *work) runNothing() repo.Recorded {
	w.t.Helper()
	r := assert.Must(assert.Must(w.Begin(ctx, repo.SpanOptions{Name: "true"}))(w.t).End(ctx, 0))(w.t)
	if r.Changed || !r.Earlier.IsZero() {
		w.t.Fatalf("an action that did nothing made a commit: %+v", r)
	}
	return r
}

func TestARenameIsSeenWhereItLeavesTheFoldersTime(t *testing.T) {
	w := assert.Must(newWork(t).onExFAT())(t)
	w.write(tree{"src/old.c": "1"})
	w.backdate("src/old.c", "src")
	w.commit(nil)
	assert.NoError(t, os.Rename(w.path("src/old.c"), w.path("src/new.c")))
	w.backdate("src")
	w.expectStored(w.commit(nil), tree{"src/new.c": "1"})
}

func TestAnEditIsSavedWhereThereIsNoCtime(t *testing.T) {
	w := assert.Must(newWork(t).onExFAT())(t)
	first := w.commit(tree{"f": "1"})
	w.write(tree{"f": "2"})
	w.backdate("f")
	w.commit(nil)
	assert.NoError(t, os.WriteFile(w.path("f"), []byte("3"), 0o666))
	w.backdate("f")
	u := assert.Must(w.Restore(ctx, first.String(), []string{"f"}))(t)
	assert.Equal(t, "restored", w.onDisk("f"), "1")
	if u.Saved.IsZero() {
		t.Fatal("the edit was not saved")
	}
	assert.Equal(t, "saved", w.content(u.Saved, "f"), "3")
}

func TestWhatAFilesystemCannotHoldIsNoChange(t *testing.T) {
	origin := newWork(t)
	files := tree{
		"README": "upper", "readme": "lower", "Docs/a": "1", "docs/b": "2", "a:b": "3", "n\x80": "4",
		"link": "-> README", "one": "5", "two": "=> one", "script": "@755 6", "own": "@700 /", "own/key": "@600 7",
	}
	origin.commit(files)
	w, err := origin.onExFAT()
	assert.Refused(t, err, repo.ErrIncomplete)
	if !strings.Contains(fmt.Sprint(err), `"readme" (this filesystem takes its name for "README")`) {
		t.Errorf("the clash is not named: %v", err)
	}
	assert.Equal(t, "named", skippedPaths(w.runNothing().Skipped), "a:b docs link n\x80 readme")
	assert.Equal(t, "clean", w.status().Empty(), true)

	edits := tree{"README": "edited", "new": "8"}
	edits.write(t, w.Root())
	files["README"], files["new"] = "edited", "8"
	w.expectStored(w.commit(nil), files)
}

func TestARenameThatChangesOnlyCaseIsRecorded(t *testing.T) {
	w := assert.Must(newWork(t).onExFAT())(t)
	first := w.commit(tree{"readme": "1"})
	assert.NoError(t, os.Remove(w.path("readme")))
	w.expectStored(w.commit(tree{"README": "1"}), tree{"README": "1"})
	w.reset(first)
	w.runNothing()
}

func TestAFileIsNeverReachedThroughAnothersName(t *testing.T) {
	origin := newWork(t)
	upper := origin.only(tree{"README": "same"})
	lower := origin.only(tree{"readme": "same"})
	both := origin.only(tree{"README": "same", "readme": "same"})
	w, err := origin.onExFAT()
	assert.Refused(t, err, repo.ErrIncomplete)
	for _, to := range []repo.Revision{upper, lower} {
		w.reset(to)
		assert.Equal(t, "files", w.status().CA, to.CA)
		_, _, err := w.Reset(ctx, both.String(), repo.ResetOptions{})
		assert.Refused(t, err, repo.ErrIncomplete)
		w.runNothing()
	}
	w.reset(upper)
	assert.Equal(t, "files", w.status().CA, upper.CA)
}
