package home_test

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/snap/snap/internal/dirstate"
	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/home"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/rawjson"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

// machine is a home folder, and a place for directories beside it.
type machine struct {
	home.Folder
	t    *testing.T
	root string
}

func newMachine(t *testing.T) machine {
	root := testenv.RealTempDir(t)
	return machine{Folder: home.Folder{Path: filepath.Join(root, "home")}, t: t, root: root}
}

func (m machine) mkdir(name string) string {
	path := filepath.Join(m.root, name)
	assert.NoError(m.t, os.MkdirAll(path, 0o755))
	return path
}

// initDir makes a directory with a store in the home folder, its state and both pointers.
func (m machine) initDir(name string) (string, layout.Store) {
	dir := m.mkdir(name)
	store := m.Store(assert.Must(m.NewStorePath(dir))(m.t))
	assert.NoError(m.t, store.Create(0o700, func(string) {}))
	p := home.Pointer{Store: rawjson.String(store.Path), Workspace: home.NewID()}
	assert.NoError(m.t, home.WriteLocalPointer(dir, p))
	p.Identity = workdir.Identity(dir)
	assert.NoError(m.t, m.FilePointer(dir, p))
	state := dirstate.State{Path: rawjson.String(dir), Identity: p.Identity}
	assert.NoError(m.t, dirstate.LogOf(store.Workspace(p.Workspace), nil).Write(m.t.Context(), state))
	return dir, store
}

func (m machine) locate(path string) *home.Found {
	m.t.Helper()
	return assert.Must(m.Locate(path))(m.t)
}

func TestTheNearestDirectoryIsFoundThroughSymlinksAndMissingPaths(t *testing.T) {
	m := newMachine(t)
	outer, _ := m.initDir("outer")
	inner, store := m.initDir("outer/inner")
	assert.NoError(t, os.Symlink(inner, filepath.Join(m.root, "link")))
	found := m.locate(filepath.Join(m.root, "link/not/yet"))
	assert.Equal(t, "the root", found.Root, inner)
	assert.Equal(t, "the store", string(found.Store), store.Path)
	assert.Equal(t, "the root beside it", m.locate(inner+"2").Root, outer)
	assert.Equal(t, "a directory at a path that is only inside one", m.At(m.mkdir("outer/sub")), nil)
	assert.Refused(t, assert.ErrOf(m.Locate(m.root)), fault.ErrNotWorkspace)
}

func TestWhatRunsInsideADirectoryCannotChangeItsStore(t *testing.T) {
	m := newMachine(t)
	dir, store := m.initDir("dir")
	planted := home.Pointer{Store: rawjson.String(m.mkdir("dir/own-store")), Workspace: "w"}
	sub := m.mkdir("dir/sub")
	assert.NoError(t, home.WriteLocalPointer(dir, planted))
	assert.NoError(t, home.WriteLocalPointer(sub, planted))
	assert.Equal(t, "the store after pointers were planted", string(m.locate(sub).Store), store.Path)
	assert.NoError(t, os.RemoveAll(filepath.Join(dir, ".snap")))
	assert.Equal(t, "the store after its pointer was deleted", string(m.locate(dir).Store), store.Path)
}

func TestAMovedDirectoryIsFoundAndItsSuccessorIsNotTakenForIt(t *testing.T) {
	m := newMachine(t)
	dir, store := m.initDir("dir")
	assert.NoError(t, os.Rename(dir, dir+"-moved"))
	moved := m.locate(dir + "-moved")
	assert.Equal(t, "the store", string(moved.Store), store.Path)
	assert.Equal(t, "it is filed", moved.Filed, false)

	m.mkdir("dir")
	assert.NoError(t, m.locate(dir).CheckNotReplaced())
	testenv.WriteFile(t, filepath.Join(dir, "other"), "project")
	assert.Refused(t, m.locate(dir).CheckNotReplaced(), fault.ErrNotWorkspace)
}

func TestAnUnsoundPointerIsNone(t *testing.T) {
	dir := t.TempDir()
	for _, text := range []string{"", "{", `{"Store":"relative","Workspace":"w"}`, `{"Store":"/s","Workspace":"../w"}`, `{"Store":"/s"}`} {
		assert.NoError(t, workdir.WritePointer(dir, []byte(text)))
		assert.Equal(t, text, home.LocalPointer(dir), nil)
	}
}

func TestAMountIsServedWhileItsLockIsHeld(t *testing.T) {
	m := newMachine(t)
	_, store := m.initDir("dir")
	point := m.mkdir("point")
	assert.Must(m.LockMountPoint(t.Context(), point))(t).Release()
	record := &home.MountRecord{Dir: rawjson.String(point), Store: rawjson.String(store.Path), Rev: "main"}
	assert.NoError(t, m.RecordMount(record))
	assert.Equal(t, "the record", *m.locate(point).Mount, *record)

	server := assert.Must(store.Disk.TryExclusive(store.Workspace(home.MountWorkspace(point)).ServerLock()))(t)
	assert.Equal(t, "with a server", record.State(), home.Mounted)
	server.Release()
	assert.Equal(t, "with none", record.State(), home.Stopped)
	assert.Refused(t, assert.ErrOf(record.Connect()), fault.ErrNotWorkspace)

	record.Parked = true
	assert.NoError(t, m.RecordMount(record))
	assert.Equal(t, "a parked mount is a directory", m.Find(point), nil)
}

func TestAStoreIsRemovedOnlyWhenUnusedAndConfirmed(t *testing.T) {
	m := newMachine(t)
	dir, store := m.initDir("dir")
	other, _ := m.initDir("other")
	name := filepath.Base(store.Path)
	agree := func(home.StoreInfo) error { return nil }
	assert.Refused(t, m.RemoveStore("..", agree, nil), fault.ErrNotFound)
	assert.Refused(t, m.RemoveStore(name, agree, nil), fault.ErrBusy)

	assert.NoError(t, os.RemoveAll(dir))
	assert.Equal(t, "a refusal to confirm", m.RemoveStore(name, func(home.StoreInfo) error { return io.EOF }, nil), io.EOF)
	var writer *disk.Lock
	err := m.RemoveStore(name, func(home.StoreInfo) (err error) {
		writer, err = disk.TryShared(store.Lock(layout.WritersLock))
		return err
	}, nil)
	assert.Refused(t, err, fault.ErrBusy)
	writer.Release()
	assert.NoError(t, store.CheckFormat())

	assert.NoError(t, m.RemoveStore(name, agree, nil))
	assert.Equal(t, "stores", len(assert.Must(m.Stores(func(string) {}))(t)), 1)
	assert.Equal(t, "its pointer", m.FiledPointer(dir), nil)
	assert.Equal(t, "the other's pointer is kept", m.locate(other).Filed, true)
}

func TestOnlyADirectoryThatIsGoneCanBeForgotten(t *testing.T) {
	m := newMachine(t)
	dir, store := m.initDir("dir")
	forget := func() error { return m.ForgetDir(t.Context(), store, store.Path, dir, nil) }
	assert.Refused(t, forget(), fault.ErrBusy)
	assert.NoError(t, os.RemoveAll(dir))
	assert.NoError(t, forget())
	assert.Equal(t, "its pointer", m.FiledPointer(dir), nil)
	assert.Refused(t, forget(), fault.ErrNotFound)
}

func TestAHomeFolderIsClosedToOthersUnlessItHasOtherUses(t *testing.T) {
	mode := func(path string) fs.FileMode { return assert.Must(os.Stat(path))(t).Mode().Perm() }
	fresh := newMachine(t)
	fresh.initDir("dir")
	assert.Equal(t, "a new one", mode(fresh.Path), 0o700)

	used := newMachine(t)
	testenv.WriteFile(t, filepath.Join(used.Path, "notes"), "")
	assert.NoError(t, os.Chmod(used.Path, 0o755))
	_, store := used.initDir("dir")
	assert.Equal(t, "one in use", mode(used.Path), 0o755)
	assert.Equal(t, "its stores", mode(filepath.Dir(store.Path)), 0o700)
}

func TestAURLHasOneFolderWhateverItsToken(t *testing.T) {
	m := newMachine(t)
	assert.Equal(t, "the folder", m.RemoteFolder("https://token@host.example/"), m.RemoteFolder("https://host.example"))
	assert.Equal(t, "another host shares it", m.RemoteFolder("https://other.example") == m.RemoteFolder("https://host.example"), false)
}
