package repo_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
)

// holders lists the store's files that hold word, as it is or in any zstd frame.
func (w *work) holders(word string) (paths []string) {
	decoder := assert.Must(zstd.NewReader(nil))(w.t)
	defer decoder.Close()
	frameMagic := []byte{0x28, 0xb5, 0x2f, 0xfd}
	assert.NoError(w.t, filepath.WalkDir(w.Store().Path(), func(path string, e fs.DirEntry, err error) error {
		if err != nil || e.IsDir() {
			return err
		}
		data := assert.Must(os.ReadFile(path))(w.t)
		found := bytes.Contains(data, []byte(word))
		for at := range data {
			if bytes.HasPrefix(data[at:], frameMagic) {
				plain, _ := decoder.DecodeAll(data[at:], nil) // What follows the frame is an error.
				found = found || bytes.Contains(plain, []byte(word))
			}
		}
		if found {
			paths = append(paths, path)
		}
		return nil
	}))
	return paths
}

// leaveNoTrace collects all that it can, and requires word to be in the store before and not after.
func (w *work) leaveNoTrace(word string) {
	w.t.Helper()
	if len(w.holders(word)) == 0 {
		w.t.Fatalf("the search does not find %q before gc", word)
	}
	assert.Must(w.Store().GC(ctx, repo.GCOptions{Retention: new(time.Duration), All: true}))(w.t)
	if left := w.holders(word); len(left) > 0 {
		w.t.Errorf("%q is still in %q", word, left)
	}
	w.sound()
}

func TestGCLeavesNoTraceOfARun(t *testing.T) {
	const word = "hunter2hunter2"
	w := newWork(t)
	first := w.commit(tree{"f": "1"})
	action := assert.Must(w.Begin(ctx, repo.SpanOptions{Name: "sh", Args: []string{"sh", "-c", "echo " + word + " > k"}}))(t)
	w.write(tree{"k": strings.Repeat(word, 99), word: "named so"})
	assert.Must(action.End(ctx, 0))(t)
	assert.Must(w.Store().Explain(ctx, "main", "k", 0))(t)
	w.reset(first)
	w.leaveNoTrace(word)
	w.clean(first)
}

func TestGCLeavesNoTraceOfADetachedCommitThatWasLeft(t *testing.T) {
	w := newWork(t)
	w.commit(tree{"f": "1"})
	assert.Must(w.Switch(ctx, "main", repo.SwitchOptions{Detach: true}))(t)
	w.commit(tree{"k": strings.Repeat("hunter2", 99)})
	w.switchTo("main")
	w.leaveNoTrace("hunter2")
}

func TestADeletedCopyCanBeForgotten(t *testing.T) {
	w := newWork(t)
	first := w.commit(tree{"f": "1"})
	secret := w.commit(tree{"k": strings.Repeat("hunter2", 99)})
	copied := tempDir(t)
	assert.NoError(t, os.CopyFS(copied, os.DirFS(w.Root())))
	w.at(copied).clean(secret)
	w.reset(first)
	assert.Refused(t, w.Store().ForgetDir(ctx, copied), repo.ErrBusy)
	assert.NoError(t, os.RemoveAll(copied))

	var warnings []string
	s := assert.Must(repo.Open(w.Store().Path(), repo.Options{Warn: func(text string) { warnings = append(warnings, text) }}))(t)
	defer s.Close()
	assert.Must(s.GC(ctx, repo.GCOptions{Retention: new(time.Duration), All: true}))(t)
	assert.Equal(t, "gc names the copy", strings.Contains(strings.Join(warnings, "\n"), copied+" is gone or has moved"), true)

	assert.NoError(t, w.Store().ForgetDir(ctx, copied))
	assert.Refused(t, w.Store().ForgetDir(ctx, copied), repo.ErrNotFound)
	w.leaveNoTrace("hunter2")
}
