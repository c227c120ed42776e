package repo_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

// run records what act does as one span of a run.
func (w *work) run(name string, exitCode int, act func()) repo.Recorded {
	w.t.Helper()
	action, err := w.Begin(ctx, repo.SpanOptions{Run: name, Name: "test"})
	assert.NoError(w.t, err)
	act()
	r, err := action.End(ctx, exitCode)
	assert.NoError(w.t, err)
	return r
}

func (w *work) runWriting(name string, files tree) repo.Recorded {
	w.t.Helper()
	return w.run(name, 0, func() { w.write(files) })
}

func (w *work) revertRun(name string) {
	w.t.Helper()
	assert.NoError(w.t, assert.ErrOf(w.Revert(ctx, repo.RevertOptions{Run: name})))
}

// numbered is twenty lines, with the given ones edited.
func numbered(edited ...int) string {
	var b strings.Builder
	for i := 1; i <= 20; i++ {
		fmt.Fprintln(&b, i, slices.Contains(edited, i))
	}
	return b.String()
}

func TestRevertKeepsLaterWork(t *testing.T) {
	w := newWork(t)
	w.commit(tree{"sub/f": numbered(), "other": "0"})
	w.runWriting("one", tree{"sub/f": numbered(1)})
	w.runWriting("two", tree{"sub/f": numbered(1, 20), "other": "2"})
	w.at(w.path("sub")).revertRun("one")
	w.expect(tree{"sub/f": numbered(20), "other": "2"})
	assert.Refused(t, assert.ErrOf(w.Revert(ctx, repo.RevertOptions{Run: "one"})), repo.ErrUnchanged)
}

func TestRevertUndoesEverySpanOfARunAcrossARename(t *testing.T) {
	w := newWork(t)
	w.commit(tree{"f": numbered()})
	w.runWriting("one", tree{"f": numbered(1)})
	w.runWriting("one", tree{"f": numbered(1, 5), "new/deep/file": "x"})
	w.runWriting("two", tree{"f": numbered(1, 5, 10)})
	w.runWriting("one", tree{"f": numbered(1, 5, 10, 15)})
	w.commit(tree{"f": gone, "g": numbered(1, 5, 10, 15, 20)})
	w.revertRun("one")
	w.expect(tree{"g": numbered(10, 20)})
}

func TestAPersonsLineBelongsToNoRun(t *testing.T) {
	for run, want := range map[string]string{"one": "start\nperson\ntwo\n", "two": "start\none\nperson\n"} {
		w := newWork(t)
		w.commit(tree{"log": "start\n"})
		w.runWriting("one", tree{"log": "start\none\n"})
		w.write(tree{"log": "start\none\nperson\n"})
		second := w.runWriting("two", tree{"log": "start\none\nperson\ntwo\n"})
		assert.Equal(t, "span of the edit between", assert.Must(w.Store().ReadCommit(ctx, second.Earlier.String()))(t).Span, nil)
		w.revertRun(run)
		w.expect(tree{"log": want})
	}
}

func TestRevertKeepsAnUncommittedLine(t *testing.T) {
	w := newWork(t)
	base := w.commit(tree{"log": "start\n"})
	w.runWriting("one", tree{"log": "start\none\n"})
	w.write(tree{"log": "start\none\nperson\n"})
	w.revertRun("one")
	w.expect(tree{"log": "start\nperson\n"})
	assert.Equal(t, "committed", w.head("main").CA, base.CA)
}

func TestAFailedRunIsRecordedAndUndone(t *testing.T) {
	w := newWork(t)
	base := w.commit(tree{"a": "a", "b": "b"})
	r := w.run("bad", 3, func() { assert.NoError(t, errors.Join(os.Remove(w.path("a")), os.Chmod(w.path("b"), 0o600))) })
	span := assert.Must(w.Store().ReadCommit(ctx, ""))(t).Span
	assert.Equal(t, "span", fmt.Sprint(span.Run, span.Status, span.ExitCode), fmt.Sprint("bad", objects.SpanFailed, 3))
	assert.Equal(t, "tally", r.Tally, repo.Tally{Modified: 1, Deleted: 1})
	w.revertRun("bad")
	w.expect(tree{"a": "a", "b": "b"})
	assert.Equal(t, "CA id", w.status().CA, base.CA)
}

func TestARunCannotExposeAnIgnoredFile(t *testing.T) {
	w := newWork(t)
	w.commit(tree{".gitignore": ".env\n", ".env": "secret"})
	r := w.runWriting("one", tree{".gitignore": ""})
	w.expectStored(r.Revision, tree{".gitignore": ""})
	w.revertRun("one")
	w.expect(tree{".gitignore": ".env\n", ".env": "secret"})
	w.clean(w.head("main"))
}

func TestARunThatLocksAFile(t *testing.T) {
	if !testenv.AsUser(t) {
		return
	}
	w := newWork(t)
	w.commit(tree{"a": "a", "b": "b"})
	r := w.run("one", 0, func() { assert.NoError(t, errors.Join(os.Remove(w.path("a")), os.Chmod(w.path("b"), 0))) })
	assert.Equal(t, "tally", r.Tally, repo.Tally{Modified: 1, Deleted: 1})
	w.revertRun("one")
	w.expect(tree{"a": "a", "b": "b"})
}

func TestASpanWithNoIDHasTheDirectoryToItself(t *testing.T) {
	w := newWork(t)
	base := w.commit(tree{"a": "a"})
	idle := w.run("one", 0, func() {
		other := w.at(w.Root())
		assert.Refused(t, assert.ErrOf(other.BeginSpan(ctx, repo.SpanOptions{Name: "second"})), repo.ErrBusy)
		assert.Refused(t, assert.ErrOf(other.Commit(ctx, repo.CommitOptions{})), repo.ErrBusy)
		assert.Refused(t, assert.ErrOf(other.EndSpan(ctx, 0)), repo.ErrBusy)
		assert.Equal(t, "running", other.status().Running.Run, "one")
	})
	assert.Equal(t, "a span that changed nothing", idle.Changed || w.head("main") != base, false)

	assert.Must(w.BeginSpan(ctx, repo.SpanOptions{Run: "forgotten", Name: "hook"}))(t)
	w.write(tree{"a": "hooked"})
	assert.Refused(t, assert.ErrOf(w.BeginSpan(ctx, repo.SpanOptions{Name: "next"})), repo.ErrBusy)
	assert.Must(w.BeginSpan(ctx, repo.SpanOptions{Name: "next", Takeover: true}))(t)
	span := assert.Must(w.Store().ReadCommit(ctx, ""))(t).Span
	assert.Equal(t, "taken over", span.Run == "forgotten" && span.Status == objects.SpanInterrupted, true)
	assert.Must(w.EndSpan(ctx, 0))(t)
	assert.Refused(t, assert.ErrOf(w.EndSpan(ctx, 0)), repo.ErrNotFound)
}

func TestARunOutlivesAMovedLabel(t *testing.T) {
	w := newWork(t)
	w.commit(tree{"a": "a"})
	action := assert.Must(w.Begin(ctx, repo.SpanOptions{Run: "slow", Name: "test"}))(t)
	w.write(tree{"a": "changed"})
	assert.Must(w.Store().WriteFile(ctx, "main", "b", text("b"), repo.PublishOptions{}))(t)
	_ = assert.As[*repo.RejectedError](t, assert.ErrOf(action.End(ctx, 0)))
	assert.Must(w.Pull(ctx, repo.MergeOptions{}))(t)
	w.commit(nil)
	w.expect(tree{"a": "changed", "b": "b"})
	w.revertRun("slow")
	w.expect(tree{"a": "a", "b": "b"})
}

func TestRevertingAPathUndoesItsRenameWhole(t *testing.T) {
	for _, path := range []string{"a", "dir/c", "dir"} {
		w := newWork(t)
		w.commit(tree{"a": numbered(), "dir/kept": "0", "other": "0"})
		w.runWriting("one", tree{"a": gone, "b": numbered(1), "other": "1"})
		w.commit(tree{"b": numbered(1, 10)})
		w.runWriting("one", tree{"b": gone, "dir/c": numbered(1, 10)})
		w.commit(tree{"dir/c": numbered(1, 10, 20)})
		assert.NoError(t, assert.ErrOf(w.Revert(ctx, repo.RevertOptions{Run: "one", Paths: []string{path}})))
		w.expect(tree{"a": numbered(10, 20), "dir/kept": "0", "other": "1"})
	}
}
