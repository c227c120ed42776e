package repo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/snap/snap/internal/config"
	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/stage"
	"github.com/snap/snap/objects"
)

// datedCommits is how far back a mount looks for the commit that last wrote a file.
const datedCommits = 1000

// MountOptions tunes [Store.Mount].
type MountOptions struct {
	ReadOnly bool
	Detach   bool // pin a label's head, so that commits in the mount do not move it
	// Private is for a mount that no other will follow. When it ends, what a snapshot
	// leaves out is dropped, and its directory is removed.
	Private bool
}

// MountStart is how a mount began.
type MountStart struct {
	Dir   string
	Label string // "" when pinned
	Base  Revision
	// Recovered is set if it goes on from a mount whose server died. If that
	// one was of another revision, its changes are in Saved instead.
	Recovered bool
	Saved     Revision
}

// Mount is a workspace that this process serves as a directory. Other processes
// that open the directory with [OpenDir] work on it through this one.
type Mount struct {
	MountStart

	dir     *Dir
	record  *mountRecord
	tree    *stage.Tree
	lock    *disk.Lock
	control *stage.Server
}

// Mount serves rev at path, which is made if it is missing and must be empty. A
// label is mounted at its head, and anything else pinned. Once the filesystem has
// been unmounted, call [Mount.Close]. Programs use it through package mount.
func (s *Store) Mount(ctx context.Context, rev, path string, fsys stage.Filesystem, o MountOptions) (m *Mount, err error) {
	if s.options.Home == "" {
		return nil, errNoHome()
	}
	if path, err = mountPoint(path); err != nil {
		return nil, err
	}
	if isInside(path, s.path) {
		return nil, refuse(ErrInvalid, "%s is inside the store", path).try("mount it somewhere else")
	}
	starting, err := lockMountPoint(ctx, s.options.Home, path)
	if err != nil {
		return nil, err
	}
	defer starting.Release()
	w, err := s.Workspace(ctx, rev)
	if err != nil {
		return nil, err
	}
	defer w.Close()
	last := readMountRecord(mountRecordPath(s.options.Home, path))
	// A mistyped name must not look like an empty snapshot. But a mount can stop on a label that has no commit.
	resumes := last != nil && !last.Parked && string(last.position().Label) == rev
	if w.base.IsZero() && rev != "" && rev != DefaultLabel && !resumes {
		_, err := s.Resolve(ctx, rev)
		return nil, err
	}
	at := position{Label: rawString(w.label), Base: w.base}
	if o.Detach {
		at.Label = ""
	}
	if err := errors.Join(w.batch.Sync(), s.clearMountPoint(path, last, fsys)); err != nil {
		return nil, err
	}
	if last != nil && string(last.Store) != s.path {
		s.options.Warn(fmt.Sprintf("the store %s keeps files staged for %s, which only its next mount there will show", last.Store, path))
	}
	record := &mountRecord{Dir: rawString(path), Store: rawString(s.path), Rev: rawString(abbreviate(rev)), ReadOnly: o.ReadOnly, Private: o.Private, PID: os.Getpid()}
	if at.Label == "" {
		record.Pinned = at.Base.Commit
	}
	if m, err = s.openMount(ctx, record, at); err != nil {
		return nil, err
	}
	if last != nil && !last.Parked && m.Label == string(at.Label) {
		m.Recovered = m.Label != "" || m.Base == at.Base || last.Rev == record.Rev
	}
	if err := m.start(ctx, at, fsys); err != nil {
		if last != nil {
			return nil, errors.Join(err, m.release())
		}
		_, closeErr := m.finish(ctx, false)
		return nil, errors.Join(err, closeErr)
	}
	return m, nil
}

// clearMountPoint makes path an empty directory, taking away a dead mount of this store.
func (s *Store) clearMountPoint(path string, last *mountRecord, fsys stage.Filesystem) error {
	switch {
	case last == nil || last.Parked:
	case last.state() == MountMounted:
		return refuse(ErrExists, "%s is mounted already", path).try("`snap switch` inside it changes what it shows, and `snap unmount %s` ends it", path)
	case string(last.Store) != s.path:
		return refuse(ErrBusy, "a mount of another store stopped at %s", path).try("`snap unmount %s` saves its changes", path)
	default:
		if err := fsys.Detach(path, true); err != nil {
			return err
		}
	}
	if err := requireEmpty(path, "a mount would hide what is there; name a new or empty directory"); err != nil {
		return err
	}
	return os.MkdirAll(path, 0o777)
}

// openMount takes over the workspace of a mount point, which starts at the given position if it is new.
func (s *Store) openMount(ctx context.Context, record *mountRecord, start position) (m *Mount, err error) {
	own := *s
	m = &Mount{MountStart: MountStart{Dir: string(record.Dir)}, record: record, dir: own.newDir(string(record.Dir), mountWorkspace(string(record.Dir)))}
	if m.lock, err = disk.WaitExclusive(ctx, record.file("server.lock"), "the last server of this mount to end"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			m.lock.Release()
		}
	}()
	m.dir.mounted, m.dir.adopted = true, dirState{Path: record.Dir, position: start}
	if _, found, err := m.dir.read(); err != nil {
		return m, err
	} else if !found {
		// With no state, any stage is what a finished mount was killed while deleting.
		if err := errors.Join(os.RemoveAll(m.dir.file("stage")), m.dir.save(ctx, m.dir.adopted)); err != nil {
			return m, err
		}
	}
	state, err := m.dir.load(ctx)
	if err != nil {
		return m, err
	}
	content, err := state.tracked(s.packs)
	if err != nil {
		return m, err
	}
	m.Label, m.Base = string(state.Label), state.Base
	m.tree, err = stage.Open(stage.Config{
		Dir: m.dir.file("stage"), Store: s.packs, Start: content, ExecutableOnly: s.settings.Modes == config.ModesExecutable,
		History: sync.OnceValue(func() []stage.Version { return s.rootVersions(m.Base) }),
	})
	m.dir.staged = m.tree
	return m, err
}

func (m *Mount) start(ctx context.Context, at position, fsys stage.Filesystem) (err error) {
	if !m.Recovered && (m.Label != string(at.Label) || m.Base != at.Base) {
		if err := m.moveTo(ctx, at); err != nil {
			return err
		}
	}
	if m.control, err = stage.Listen(m.tree, m.dir.store.packs, m.record.file("control")); err != nil {
		return err
	}
	// Mounting again is how a mount that has filled the disk is emptied.
	if err = m.announce(); disk.IsFull(err) && disk.Remove(reservePath(m.dir.store.path)) == nil {
		err = m.announce()
	}
	if err != nil {
		return err
	}
	return fsys.Attach(m.tree, m.Dir, m.record.ReadOnly)
}

// announce lets other processes find the mount and its server.
func (m *Mount) announce() error {
	endpoint, err := json.Marshal(m.control.Endpoint)
	if err == nil {
		err = os.WriteFile(m.record.file("endpoint"), endpoint, 0o600)
	}
	if err != nil {
		return err
	}
	return m.record.write(m.dir.store.options.Home)
}

// moveTo puts an earlier mount's workspace on another revision, keeping what no snapshot holds.
func (m *Mount) moveTo(ctx context.Context, at position) error {
	t, err := m.lastTurn(ctx)
	if err != nil {
		return err
	}
	defer t.end()
	now, err := m.captureToSave(ctx, t)
	if err != nil {
		return err
	}
	m.Label, m.Base = string(at.Label), at.Base
	m.Saved, err = m.leaveOnly(ctx, t, "mounting "+string(m.record.Rev)+" at "+m.Dir, now, at)
	return err
}

// lastTurn is a turn on a workspace that nothing can be writing to any more.
func (m *Mount) lastTurn(ctx context.Context) (*turn, error) {
	t, err := m.dir.joinTurn(ctx)
	if err == nil && t.state.Span != nil {
		if err = t.interrupt(ctx); err != nil {
			t.end()
		}
	}
	return t, err
}

// rootVersions lists the trees that the root has had along first parents, as far as they can be read.
func (s *Store) rootVersions(at Revision) (versions []stage.Version) {
	for id, n := at.Commit, 0; !id.IsZero(); n++ {
		c, err := s.readCommit(id)
		var content objects.Snapshot
		if err == nil {
			content, err = objects.ReadSnapshot(s.packs, c.Snapshot)
		}
		if last := len(versions) - 1; last >= 0 && (err != nil || n == datedCommits) {
			versions[last].Since = 0
			break
		} else if err != nil {
			break
		} else if last < 0 || versions[last].Tree != content.Files {
			versions = append(versions, stage.Version{Tree: content.Files})
		}
		versions[len(versions)-1].Since, id = c.Committer.When.UnixNano(), (ID{})
		if len(c.Parents) > 0 {
			id = c.Parents[0]
		}
	}
	return versions
}

func (m *Mount) release() error {
	if m.control != nil {
		m.control.Close()
	}
	defer m.lock.Release()
	return m.tree.Close()
}
