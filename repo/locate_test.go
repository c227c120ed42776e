package repo_test

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

func TestHistorySurvivesDeletingEverything(t *testing.T) {
	w := newWork(t)
	w.fork("side")
	head := w.commit(tree{"d/f": "1"})
	assert.NoError(t, os.RemoveAll(w.path(".snap")))
	w.at(w.path("d")).clean(head)
	assert.Must(os.Stat(w.path(".snap/pointer")))(t)

	assert.NoError(t, errors.Join(os.RemoveAll(w.Root()), os.Mkdir(w.Root(), 0o777)))
	again := w.at(w.Root())
	assert.Must(again.Restore(ctx, "", []string{""}))(t)
	again.clean(head)
	assert.Equal(t, "label", again.status().Label, "side")
}

func TestAMovedDirectoryKeepsItsHistory(t *testing.T) {
	w := newWork(t)
	w.fork("side")
	first, elsewhere := w.commit(tree{"f": "1"}), filepath.Join(tempDir(t), "moved\x80")
	assert.NoError(t, os.Rename(w.Root(), elsewhere))
	moved := w.at(elsewhere)
	moved.clean(first)
	second := moved.commit(tree{"f": "2"})
	assert.Equal(t, "head", moved.head("side"), second)

	assert.NoError(t, os.RemoveAll(moved.path(".snap")))
	w.at(elsewhere).clean(second)
	assert.NoError(t, os.Mkdir(w.Root(), 0o777))
	assert.Refused(t, assert.ErrOf(repo.OpenDir(ctx, w.Root(), w.options)), repo.ErrNotWorkspace)
}

func TestACopyIsASecondWorkspace(t *testing.T) {
	w := newWork(t)
	first, elsewhere := w.commit(tree{"f": "1"}), tempDir(t)
	assert.NoError(t, os.CopyFS(elsewhere, os.DirFS(w.Root())))
	second := w.commit(tree{"f": "2"})
	copied := w.at(elsewhere)
	assert.Equal(t, "store", copied.Store().Path(), w.Store().Path())
	copied.clean(first)
	copied.write(tree{"g": "1"})
	assert.Equal(t, "head", assert.As[*repo.RejectedError](t, assert.ErrOf(copied.Commit(ctx, repo.CommitOptions{}))).Current, second)
	assert.Must(copied.Pull(ctx, repo.MergeOptions{}))(t)
	third := copied.commit(nil)
	copied.fork("side")
	w.at(w.Root()).clean(second)
	assert.Equal(t, "the original's label", w.status().Label, "main")
	assert.Must(w.Pull(ctx, repo.MergeOptions{}))(t)
	w.clean(third)
}

func TestARewrittenPointerIsNotBelieved(t *testing.T) {
	w, other := newWork(t), newWork(t)
	head := w.commit(tree{"f": "1"})
	for _, pointer := range []string{"junk", string(assert.Must(os.ReadFile(other.path(".snap/pointer")))(t))} {
		w.write(tree{".snap/pointer": pointer})
		w.at(w.Root()).clean(head)
	}
}

func TestAStoreElsewhere(t *testing.T) {
	w, store, dir := newWork(t), tempDir(t), tempDir(t)
	initDir := func(store string) (bool, error) {
		d, created, err := repo.InitDir(ctx, dir, store, w.options)
		if err == nil {
			err = d.Close()
		}
		return created, err
	}
	assert.Refused(t, assert.ErrOf(initDir(filepath.Join(dir, "store"))), repo.ErrInvalid)
	assert.Equal(t, "created", assert.Must(initDir(store))(t), true)
	assert.Equal(t, "created again", assert.Must(initDir(""))(t), false)
	assert.Refused(t, assert.ErrOf(initDir(w.Store().Path())), repo.ErrExists)
	head := w.at(dir).commit(tree{"f": "1"})

	moved := filepath.Join(tempDir(t), "store")
	assert.NoError(t, os.Rename(store, moved))
	assert.Refused(t, assert.ErrOf(repo.OpenDir(ctx, dir, w.options)), repo.ErrNotFound)
	assert.Must(initDir(moved))(t)
	w.at(dir).clean(head)
	checkStore(t, moved)
}

func TestAHomeFolderInsideTheDirectoryIsNotCaptured(t *testing.T) {
	w := newWork(t)
	outer := filepath.Dir(w.options.Home)
	d, _, err := repo.InitDir(ctx, outer, "", w.options)
	assert.NoError(t, errors.Join(err, d.Close()))
	around := w.at(outer)
	around.expectStored(around.commit(tree{"f": "1"}), tree{"f": "1"}) // Nor is the working directory beside it.
	checkStore(t, around.Store().Path())
}

func TestWhatIsNoStoreIsLeftUntouched(t *testing.T) {
	for want, files := range map[error]tree{repo.ErrNotFound: {"notes": "mine"}, repo.ErrFormat: {"format": "snap store 99\n"}} {
		dir := tempDir(t)
		files.write(t, dir)
		before := readTree(t, dir)
		assert.Refused(t, assert.ErrOf(repo.Open(dir, repo.Options{})), want)
		assert.Refused(t, assert.ErrOf(repo.Init(dir, repo.Options{})), want)
		assert.Refused(t, assert.ErrOf(repo.OpenDir(ctx, dir, repo.Options{Home: tempDir(t)})), repo.ErrNotWorkspace)
		expect(t, dir, before)
	}
}

func TestAStoreThatIsNotWritableCanBeRead(t *testing.T) {
	if !testenv.AsUser(t) {
		return
	}
	w := newWork(t)
	head, copied := w.commit(tree{"f": "1"}), tempDir(t)
	assert.NoError(t, filepath.WalkDir(w.options.Home, func(path string, e fs.DirEntry, _ error) error {
		return os.Chmod(path, assert.Must(e.Info())(t).Mode()&^0o222)
	}))
	before := readTree(t, w.options.Home)
	assert.NoError(t, os.CopyFS(copied, os.DirFS(w.Root())))
	for _, reader := range []*work{w.at(w.Root()), w.at(copied)} {
		reader.clean(head)
		reader.expectStored(head, tree{"f": "1"})
		assert.Equal(t, "moves", reader.ops("main"), "create")
		reader.write(tree{"f": "2"})
		assert.Equal(t, "changes", len(reader.status().Changes), 1)
		for _, err := range []error{assert.ErrOf(reader.Commit(ctx, repo.CommitOptions{})), assert.ErrOf(reader.Restore(ctx, "", []string{"f"}))} {
			if !errors.Is(err, fs.ErrPermission) {
				t.Errorf("writing: %v", err)
			}
		}
		reader.expect(tree{"f": "2"})
	}
	if !maps.Equal(readTree(t, w.options.Home), before) {
		t.Error("the store changed")
	}
}
