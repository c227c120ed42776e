package repo_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

var ctx = context.Background()

func umask(t *testing.T, mask int) {
	old := syscall.Umask(mask)
	t.Cleanup(func() { syscall.Umask(old) })
}

// tempDir is removed even if it holds read-only directories.
func tempDir(t testing.TB) string {
	dir := assert.Must(filepath.EvalSymlinks(t.TempDir()))(t)
	t.Cleanup(func() { unlock(dir) })
	return dir
}

func unlock(root string) {
	_ = filepath.WalkDir(root, func(path string, e fs.DirEntry, err error) error {
		if err == nil && e.IsDir() {
			return os.Chmod(path, 0o755)
		}
		return nil
	})
}

// tree spells files by path. A value is a file's content, "-> TARGET" for a
// symlink, "=> PATH" for a hard link to an earlier path, "/" for a directory or
// gone for nothing. "@MODE " before content or "/" gives a mode in octal.
type tree map[string]string

const gone = "\x00gone"

// write puts each path in place of whatever is there.
func (files tree) write(t testing.TB, root string) {
	t.Helper()
	paths, modes := slices.Sorted(maps.Keys(files)), map[string]fs.FileMode{}
	for _, name := range paths {
		path, spec := filepath.Join(root, name), files[name]
		if strings.HasPrefix(spec, "@") {
			modes[name], spec = fs.FileMode(assert.Must(strconv.ParseUint(spec[1:4], 8, 32))(t)), spec[5:]
		}
		assert.NoError(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.RemoveAll(path)))
		switch {
		case spec == gone:
		case spec == "/":
			assert.NoError(t, os.Mkdir(path, 0o777))
		case strings.HasPrefix(spec, "-> "):
			assert.NoError(t, os.Symlink(spec[3:], path))
		case strings.HasPrefix(spec, "=> "):
			assert.NoError(t, os.Link(filepath.Join(root, spec[3:]), path))
		default:
			assert.NoError(t, os.WriteFile(path, []byte(spec), 0o666))
		}
	}
	for _, name := range slices.Backward(paths) {
		if mode, ok := modes[name]; ok {
			assert.NoError(t, os.Chmod(filepath.Join(root, name), mode))
		}
	}
}

// readTree spells what is under root without snap's help. It leaves out .snap, the
// modes 0644 and 0755 of files and directories, and the directories that a path implies.
func readTree(t testing.TB, root string) tree {
	t.Helper()
	files, first := tree{}, map[uint64]string{}
	assert.NoError(t, filepath.WalkDir(root, func(path string, e fs.DirEntry, err error) error {
		name := strings.TrimPrefix(path, root+"/")
		if err != nil || path == root {
			return err
		} else if name == ".snap" {
			return fs.SkipDir
		}
		if files[filepath.Dir(name)] == "/" {
			delete(files, filepath.Dir(name))
		}
		info := assert.Must(e.Info())(t)
		inode, usual := info.Sys().(*syscall.Stat_t).Ino, fs.FileMode(0o644)
		switch {
		case e.Type() == fs.ModeSymlink:
			files[name] = "-> " + assert.Must(os.Readlink(path))(t)
			return nil
		case first[inode] != "":
			files[name] = "=> " + first[inode]
			return nil
		case e.IsDir():
			files[name], usual = "/", 0o755
		default:
			files[name], first[inode] = string(assert.Must(os.ReadFile(path))(t)), name
		}
		if mode := info.Mode() & 0o755; mode != usual {
			files[name] = fmt.Sprintf("@%03o %s", mode, files[name])
		}
		return nil
	}))
	return files
}

func expect(t testing.TB, root string, want tree) {
	t.Helper()
	if got := readTree(t, root); !maps.Equal(got, want) {
		t.Fatalf("files:\n got %.60q\nwant %.60q", got, want)
	}
}

// work is a working directory under test.
type work struct {
	*repo.Dir
	t       *testing.T
	options repo.Options
	faults  *testenv.Faults // of the stores that are opened with options
	damaged bool            // the test harms the store on purpose
}

func newWork(t *testing.T) *work {
	t.Helper()
	umask(t, 0o022)
	dir := tempDir(t)
	w := &work{t: t, options: repo.Options{Home: filepath.Join(dir, "home")}, faults: new(testenv.Faults)}
	w.faults.Attach(&w.options)
	var err error
	w.Dir, _, err = repo.InitDir(ctx, filepath.Join(dir, "work"), "", w.options)
	assert.NoError(t, err)
	t.Cleanup(func() {
		if !w.damaged {
			checkStore(t, w.Store().Path())
		}
		assert.NoError(t, w.Close())
	})
	return w
}

// at opens another directory, or this one afresh, with the same home folder.
func (w *work) at(path string) *work {
	w.t.Helper()
	d, err := repo.OpenDir(ctx, path, w.options)
	assert.NoError(w.t, err)
	w.t.Cleanup(func() { assert.NoError(w.t, d.Close()) })
	return &work{Dir: d, t: w.t, options: w.options, faults: w.faults}
}

// checkStore reads every byte of every commit that a label or an unlabelled result leads to.
func checkStore(t *testing.T, path string) {
	s, packs := assert.Must(repo.Open(path, repo.Options{}))(t), assert.Must(pack.Open(layout.Store{Path: path}))(t)
	defer s.Close()
	defer packs.Close()
	moves := assert.Must(s.Results(ctx, 0))(t)
	for _, label := range assert.Must(s.Labels(ctx))(t) {
		moves = append(moves, assert.Must(s.Reflog(ctx, label.Name, 0))(t)...)
	}
	seen, whole := map[objects.ID]bool{{}: true}, objects.EmptySnapshot()
	var visit func(objects.ID)
	visit = func(id objects.ID) {
		if seen[id] {
			return
		}
		seen[id] = true
		c := assert.Must(objects.ReadCommit(packs.Reader(ctx), id))(t)
		snapshot := assert.Must(objects.ReadSnapshot(packs.Reader(ctx), c.Snapshot))(t)
		assert.NoError(t, objects.CheckSnapshot(reading{packs.Reader(ctx)}, snapshot, whole))
		whole = snapshot
		for _, parent := range c.Parents {
			visit(parent)
		}
	}
	for _, m := range moves {
		visit(m.To.Commit)
	}
}

// reading has an object only if it can read it.
type reading struct{ objects.Reader }

func (r reading) Has(kind objects.Kind, id objects.ID) (bool, error) {
	return true, assert.ErrOf(r.Get(kind, id))
}

func (w *work) path(name string) string { return filepath.Join(w.Root(), name) }

func (w *work) write(files tree) {
	w.t.Helper()
	files.write(w.t, w.Root())
}

func (w *work) expect(want tree) {
	w.t.Helper()
	expect(w.t, w.Root(), want)
}

// commit writes files and commits everything.
func (w *work) commit(files tree) repo.Revision {
	w.t.Helper()
	w.write(files)
	c, err := w.Commit(ctx, repo.CommitOptions{AllowEmpty: true})
	assert.NoError(w.t, err)
	return c.To
}

// only commits files and nothing else.
func (w *work) only(files tree) repo.Revision {
	w.t.Helper()
	unlock(w.Root())
	for _, e := range assert.Must(os.ReadDir(w.Root()))(w.t) {
		if e.Name() != ".snap" {
			assert.NoError(w.t, os.RemoveAll(w.path(e.Name())))
		}
	}
	return w.commit(files)
}

func (w *work) fork(label string) {
	w.t.Helper()
	assert.NoError(w.t, assert.ErrOf(w.Switch(ctx, label, repo.SwitchOptions{Create: true})))
}

func (w *work) switchTo(label string) repo.Update {
	w.t.Helper()
	u, err := w.Switch(ctx, label, repo.SwitchOptions{})
	assert.NoError(w.t, err)
	return u
}

func (w *work) reset(to repo.Revision) repo.Update {
	w.t.Helper()
	_, u, err := w.Reset(ctx, to.String(), repo.ResetOptions{})
	assert.NoError(w.t, err)
	return u
}

func (w *work) status() repo.Status {
	w.t.Helper()
	st, err := w.Status(ctx, repo.StatusOptions{})
	assert.NoError(w.t, err)
	return st
}

// clean requires the files to be exactly at, with and without the stat cache.
func (w *work) clean(at repo.Revision) {
	w.t.Helper()
	st, afresh := w.status(), assert.Must(w.Store().Verify(ctx, w.Root(), at.String(), repo.HashOptions{}))(w.t)
	if st.Base != at || !st.Empty() || st.CA != at.CA || afresh.CA != at.CA {
		w.t.Fatalf("staged on %s, want %s; status has %+v, and a fresh reading %+v", st.Base.Short(), at.Short(), st.Changes, afresh.Differences.Changes)
	}
}

func (w *work) head(label string) repo.Revision {
	w.t.Helper()
	l, err := w.Store().Label(ctx, label)
	assert.NoError(w.t, err)
	return l.Revision
}

// stored is what a checkout of rev holds.
func (w *work) stored(rev repo.Revision) tree {
	w.t.Helper()
	dir := tempDir(w.t)
	assert.NoError(w.t, assert.ErrOf(w.Store().Checkout(ctx, rev.String(), dir)))
	return readTree(w.t, dir)
}

func (w *work) expectStored(rev repo.Revision, want tree) {
	w.t.Helper()
	if got := w.stored(rev); !maps.Equal(got, want) {
		w.t.Fatalf("%s holds:\n got %.60q\nwant %.60q", rev.Short(), got, want)
	}
}

func (w *work) packs() []string {
	return assert.Must(filepath.Glob(filepath.Join(w.Store().Path(), "packs", "*.pack")))(w.t)
}

// plant stores objects behind the kernel's back, as a snapshot from elsewhere would arrive.
func (w *work) plant(files func(objects.ReadWriter) objects.ID) objects.ID {
	packs := assert.Must(pack.Open(layout.Store{Path: w.Store().Path()}))(w.t)
	defer packs.Close()
	b := assert.Must(packs.Begin(ctx))(w.t)
	defer b.Close()
	ca := assert.Must(objects.WriteSnapshot(b, objects.Snapshot{Files: files(b), Keys: objects.EmptyTree()}))(w.t)
	assert.NoError(w.t, b.Sync())
	return ca
}

// plantFile makes a snapshot that no commit has.
func (w *work) plantFile(name, content string) objects.ID {
	return w.plant(func(s objects.ReadWriter) objects.ID {
		e := objects.FileEntry(assert.Must(objects.WriteBytes(s, []byte(content)))(w.t), 0o644)
		e.Name = name
		return assert.Must(objects.WriteTree(s, []objects.Entry{e}))(w.t)
	})
}
