//go:build linux

package repo_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

func TestNoCommandReplacesAFileThatIsOpenForWriting(t *testing.T) {
	commands := map[string]func(w *work) error{
		"revert":  func(w *work) error { return assert.ErrOf(w.Revert(ctx, repo.RevertOptions{Commit: "HEAD"})) },
		"restore": func(w *work) error { return assert.ErrOf(w.Restore(ctx, "HEAD~1", []string{""})) },
		"switch":  func(w *work) error { return assert.ErrOf(w.Switch(ctx, "ahead", repo.SwitchOptions{Discard: true})) },
		"switch -c": func(w *work) error {
			return assert.ErrOf(w.Switch(ctx, "new", repo.SwitchOptions{Create: true, Start: "HEAD~1"}))
		},
		"merge": func(w *work) error { return assert.ErrOf(w.Merge(ctx, "ahead", repo.MergeOptions{})) },
		"reset": func(w *work) error {
			_, _, err := w.Reset(ctx, "HEAD~1", repo.ResetOptions{})
			return err
		},
	}
	for name, command := range commands {
		t.Run(name, func(t *testing.T) {
			w := newWork(t)
			w.commit(tree{"log": "1\n", "f": "1"})
			head := w.commit(tree{"log": "1\n2\n", "f": "2"})
			w.fork("ahead")
			w.commit(tree{"log": gone, "f": "3"})
			w.switchTo("main")
			appender := testenv.StartAppender(t, w.path("log"))

			err := command(w)
			assert.Refused(t, err, repo.ErrBusy)
			if want := fmt.Sprintf(`"log" ("sh", process %d)`, appender.PID); !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("%v does not name %s", err, want)
			}
			w.clean(head)
			assert.Equal(t, "head", w.head("main"), head)
			assert.Equal(t, "labels", len(assert.Must(w.Store().Labels(ctx))(t)), 2)
			appender.Append("3")
			w.expect(tree{"log": "1\n2\n3\n", "f": "2"})
		})
	}
}

func TestAPullWaitsForAWriterUnlessForced(t *testing.T) {
	w := newWork(t)
	first := w.commit(tree{"log": "1\n"})
	w.commit(tree{"log": "2\n"})
	assert.Must(assert.Must(repo.Open(w.Store().Path(), w.options))(t).Reset(ctx, first.String(), repo.ResetOptions{Label: "main"}))(t)
	testenv.StartAppender(t, w.path("log"))
	assert.Refused(t, assert.ErrOf(w.Pull(ctx, repo.MergeOptions{})), repo.ErrBusy)
	w.expect(tree{"log": "2\n"})

	var warnings string
	w.options.Warn = func(message string) { warnings += message }
	w.options.ReplaceOpenFiles = true
	assert.Must(w.at(w.Root()).Pull(ctx, repo.MergeOptions{}))(t)
	w.expect(tree{"log": "1\n"})
	if !strings.Contains(warnings, `"log" ("sh"`) {
		t.Errorf("warned %q", warnings)
	}
}

func TestAWriterOfAnotherFileIsNoObstacle(t *testing.T) {
	w := newWork(t)
	w.commit(tree{"log": "1\n", "f": "1"})
	w.commit(tree{"f": "2"})
	appender := testenv.StartAppender(t, w.path("log"))
	appender.Append("2")
	assert.Must(w.Revert(ctx, repo.RevertOptions{Commit: "HEAD"}))(t)
	appender.Append("3")
	w.expect(tree{"log": "1\n2\n3\n", "f": "1"})
}

func TestFinishingAnInterruptedCommandLeavesAnOpenFile(t *testing.T) {
	w := newWork(t)
	first := w.commit(tree{"log": "1\n", "f": "1"})
	w.commit(tree{"log": "2\n", "f": "2"})
	interruptible, interrupt := context.WithCancel(ctx)
	defer interrupt()
	w.faults.Set(func(_ disk.Op, name string) error {
		if name == "files-removed" {
			interrupt()
		}
		return nil
	})
	if _, _, err := w.Reset(interruptible, first.String(), repo.ResetOptions{}); !errors.Is(err, context.Canceled) {
		t.Fatalf("the reset was not interrupted: %v", err)
	}
	appender := testenv.StartAppender(t, w.path("log"))
	assert.Equal(t, "base", w.status().Base, first)
	appender.Append("3")
	w.expect(tree{"log": "2\n3\n", "f": "1"})
}
