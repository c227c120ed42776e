package mounts

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"sync"

	"github.com/snap/snap/internal/checkpoint"
	"github.com/snap/snap/internal/config"
	"github.com/snap/snap/internal/dirstate"
	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/home"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/rawjson"
	"github.com/snap/snap/internal/revision"
	"github.com/snap/snap/internal/stage"
	"github.com/snap/snap/internal/worktree"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// datedCommits is how far back a mount looks for the commit that last wrote a file.
const datedCommits = 1000

// Options tunes [Start]. Package repo repeats it, and describes its fields.
type Options struct {
	ReadOnly bool
	Detach   bool
	Private  bool
}

// Started is how a mount began. Package repo repeats it, and describes its fields.
type Started struct {
	Dir       string
	Label     string
	Base      objects.Revision
	Recovered bool
	Saved     objects.Revision
}

// Mount is a workspace that this process serves as a directory. Other processes work on it through this one.
type Mount struct {
	Started
	env     worktree.Env
	folder  layout.Workspace
	record  *home.MountRecord
	dir     *worktree.Dir
	tree    *stage.Tree
	lock    *disk.Lock
	control *stage.Server

	fork        *dirstate.Fork    // nil unless it is one
	checkpoints *checkpoint.Store // likewise
}

// Start serves rev at path, which is made if it is missing and must be empty. A label is mounted
// at its head, and anything else pinned. Once the filesystem has been unmounted, call [Mount.Close].
func Start(ctx context.Context, env worktree.Env, names revision.Resolver, rev, path string, fsys stage.Filesystem, o Options) (*Mount, error) {
	if err := env.Home.Require(); err != nil {
		return nil, err
	}
	store := env.Ledger.Folder
	path, err := home.MountPoint(path)
	if err != nil {
		return nil, err
	}
	if home.IsInside(path, store.Path) {
		return nil, fault.New(fault.ErrInvalid, "%s is inside the store", path).Advise("mount it somewhere else")
	}
	starting, err := env.Home.LockMountPoint(ctx, path)
	if err != nil {
		return nil, err
	}
	defer starting.Release()
	b, err := env.Ledger.Begin(ctx)
	if err != nil {
		return nil, err
	}
	defer b.Close()

	last := env.Home.Mount(path)
	at, err := startingPosition(ctx, b, names, rev, last)
	if err != nil {
		return nil, err
	}
	if o.Detach {
		at.Label = ""
	}
	if err := b.Sync(); err != nil {
		return nil, err
	}
	if err := clearMountPoint(store, path, last, fsys); err != nil {
		return nil, err
	}
	if last != nil && string(last.Store) != store.Path {
		env.Ledger.Report.Warnf("the store %s keeps files staged for %s, which only its next mount there will show", last.Store, path)
	}

	record := &home.MountRecord{
		Dir:      rawjson.String(path),
		Store:    rawjson.String(store.Path),
		Rev:      rawjson.String(revision.Abbreviate(rev)),
		ReadOnly: o.ReadOnly,
		Private:  o.Private,
		PID:      os.Getpid(),
	}
	if at.Label == "" {
		record.Pinned = at.Base.Commit
	}
	m, err := open(ctx, env, record, at)
	if err != nil {
		return nil, err
	}
	if last != nil && !last.Parked && m.Label == string(at.Label) {
		m.Recovered = m.Label != "" || m.Base == at.Base || last.Rev == record.Rev
	}
	if err := m.serve(ctx, at, fsys); err != nil {
		if last != nil {
			return nil, errors.Join(err, m.release())
		}
		_, closeErr := m.finish(ctx, false)
		return nil, errors.Join(err, closeErr)
	}
	return m, nil
}

// startingPosition resolves what is to be mounted. last is the record of the previous mount there, or nil.
func startingPosition(ctx context.Context, b *pack.Batch, names revision.Resolver, rev string, last *home.MountRecord) (dirstate.Position, error) {
	label, base, err := names.Base(ctx, b, rev)
	if err != nil {
		return dirstate.Position{}, err
	}
	// A mistyped name must not look like an empty snapshot. But a mount can stop on a label that has no commit.
	resumes := last != nil && !last.Parked && string(last.Position().Label) == rev
	if base.IsZero() && rev != "" && rev != refs.DefaultLabel && !resumes {
		if _, err := names.Resolve(ctx, rev); err != nil {
			return dirstate.Position{}, err
		}
	}
	return dirstate.At(label, base), nil
}

// clearMountPoint makes path an empty directory, taking away a dead mount of this store.
func clearMountPoint(store layout.Store, path string, last *home.MountRecord, fsys stage.Filesystem) error {
	switch {
	case last == nil || last.Parked:
	case last.State() == home.Mounted:
		return fault.New(fault.ErrExists, "%s is mounted already", path).Try(nextstep.SwitchOrUnmount, path)
	case string(last.Store) != store.Path:
		return fault.New(fault.ErrBusy, "a mount of another store stopped at %s", path).Try(nextstep.UnmountToSave, path)
	default:
		if err := fsys.Detach(path, true); err != nil {
			return err
		}
	}
	if err := home.RequireEmpty(path, nextstep.Say("a mount would hide what is there; name a new or empty directory")); err != nil {
		return err
	}
	return os.MkdirAll(path, 0o777)
}

// open takes over the workspace of a mount point, which starts at the given position if it is new.
func open(ctx context.Context, env worktree.Env, record *home.MountRecord, start dirstate.Position) (*Mount, error) {
	m := &Mount{Started: Started{Dir: string(record.Dir)}, env: env, record: record}
	m.folder = env.Ledger.Folder.Workspace(home.MountWorkspace(m.Dir))
	lock, err := m.folder.Disk.WaitExclusive(ctx, m.folder.ServerLock(), "the last server of this mount to end")
	if err != nil {
		return nil, err
	}
	m.lock = lock
	if err := m.openStage(ctx, start); err != nil {
		lock.Release()
		return nil, err
	}
	return m, nil
}

func (m *Mount) openStage(ctx context.Context, start dirstate.Position) error {
	state, isNew, err := worktree.MountState(ctx, m.env, m.Dir, start)
	if err != nil {
		return err
	}
	if isNew {
		// With no state, any stage is what a finished mount was killed while deleting.
		if err := os.RemoveAll(m.folder.Stage()); err != nil {
			return err
		}
		if err := dirstate.LogOf(m.folder, m.env.Ledger.Report.Warn).Write(ctx, state); err != nil {
			return err
		}
	}
	// The mount is served for as long as it is in use, whatever becomes of the call that began it.
	ctx = context.WithoutCancel(ctx)
	g := m.env.Ledger.Graph(ctx)
	content, err := state.Tracked(g.Objects())
	if err != nil {
		return err
	}
	m.Label = string(state.Label)
	m.Base = state.Base
	c := stage.Config{
		Disk:           m.folder.Disk,
		Dir:            m.folder.Stage(),
		Store:          g.Objects(),
		Start:          content,
		ExecutableOnly: m.env.Settings.Modes == config.ModesExecutable,
		History:        sync.OnceValue(func() []stage.Version { return rootVersions(g, m.Base.Commit) }),
	}
	m.fork = state.Fork
	if err := m.addPrivate(ctx, &c); err != nil {
		return err
	}
	m.tree, err = stage.Open(c)
	if err != nil {
		return err
	}
	m.dir = worktree.OnMount(m.env, m.Dir, m.tree)
	return nil
}

func (m *Mount) serve(ctx context.Context, at dirstate.Position, fsys stage.Filesystem) (err error) {
	if !m.Recovered && (m.Label != string(at.Label) || m.Base != at.Base) {
		if err := m.moveTo(ctx, at); err != nil {
			return err
		}
	}
	m.control, err = stage.Listen(m.tree, m.env.Ledger.Packs, m.folder.Control())
	if err != nil {
		return err
	}
	// Mounting again is how a mount that has filled the disk is emptied.
	err = m.announce()
	if disk.IsFull(err) && m.env.Ledger.Folder.SpendReserve() == nil {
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
	if err != nil {
		return err
	}
	if err := os.WriteFile(m.folder.Endpoint(), endpoint, 0o600); err != nil {
		return err
	}
	return m.env.Home.RecordMount(m.record)
}

// moveTo puts an earlier mount's workspace on another revision, keeping what no snapshot holds.
func (m *Mount) moveTo(ctx context.Context, at dirstate.Position) error {
	tx, err := m.beginUnserved(ctx)
	if err != nil {
		return err
	}
	defer tx.End()
	now, err := m.captureToSave(ctx, tx)
	if err != nil {
		return err
	}
	m.Label = string(at.Label)
	m.Base = at.Base
	m.Saved, err = m.leaveOnly(ctx, tx, "mounting "+string(m.record.Rev)+" at "+m.Dir, now, at)
	return err
}

// beginUnserved begins a transaction on a workspace that nothing can be writing to, so any span in it is over.
func (m *Mount) beginUnserved(ctx context.Context) (*worktree.Tx, error) {
	tx, err := m.dir.BeginBesideSpan(ctx)
	if err != nil {
		return tx, err
	}
	if err := tx.InterruptSpans(ctx); err != nil {
		tx.End()
		return nil, err
	}
	return tx, nil
}

// rootVersions lists the trees that the root has had along first parents, as far as they can be read.
// If that is not to the first commit, the oldest has no time.
func rootVersions(g graph.Graph, id objects.ID) []stage.Version {
	var versions []stage.Version
	for range datedCommits {
		c, err := g.Read(id)
		if err != nil {
			break
		}
		content, err := objects.ReadSnapshot(g.Objects(), c.Snapshot)
		if err != nil {
			break
		}
		if len(versions) == 0 || versions[len(versions)-1].Tree != content.Files {
			versions = append(versions, stage.Version{Tree: content.Files})
		}
		versions[len(versions)-1].Since = c.Committer.When.UnixNano()
		if len(c.Parents) == 0 {
			return versions
		}
		id = c.Parents[0]
	}
	if len(versions) > 0 {
		versions[len(versions)-1].Since = 0
	}
	return versions
}

func (m *Mount) release() error {
	if m.control != nil {
		m.control.Close()
	}
	defer m.lock.Release()
	if m.checkpoints != nil {
		defer m.checkpoints.Close()
	}
	return m.tree.Close()
}
