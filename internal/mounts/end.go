package mounts

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/snap/snap/internal/dirstate"
	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/home"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/stage"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/internal/worktree"
	"github.com/snap/snap/objects"
)

// Ended is what became of a mount's contents. Package repo repeats it, and describes its fields.
type Ended struct {
	Dir     string
	Saved   objects.Revision
	LeftOut []string
}

// Close ends a mount whose filesystem has been unmounted. If that was done by
// [End], which reports the outcome itself, the result is zero.
func (m *Mount) Close(ctx context.Context) (Ended, error) {
	ending, err := m.folder.Disk.TryExclusive(m.folder.EndingLock())
	if errors.Is(err, disk.ErrBusy) {
		return Ended{}, m.release()
	}
	if err != nil {
		return Ended{}, errors.Join(err, m.release())
	}
	defer ending.Release()
	return m.finish(context.WithoutCancel(ctx), false)
}

// OpenStore opens the store at a path.
type OpenStore func(path string) (worktree.Env, io.Closer, error)

// End ends the mount at path, whether or not its server is alive. Unpublished
// changes are saved. What a snapshot leaves out stays staged, unless discard is set.
func End(ctx context.Context, h home.Folder, openStore OpenStore, path string, fsys stage.Filesystem, discard bool) (Ended, error) {
	path, err := home.MountPoint(path)
	if err != nil {
		return Ended{}, err
	}
	starting, err := h.LockMountPoint(ctx, path)
	if err != nil {
		return Ended{}, err
	}
	defer starting.Release()
	notMounted := fault.New(fault.ErrNotFound, "%s is not a snap mount", path).Try(nextstep.ListMounts)
	record := h.Mount(path)
	if record == nil {
		return Ended{}, notMounted
	}
	store := h.Store(string(record.Store))
	if store.IsMissing() && record.State() != home.Mounted {
		return Ended{Dir: path}, errors.Join(fsys.Detach(path, true), h.RemoveMount(path))
	}
	env, opened, err := openStore(store.Path)
	if err != nil {
		return Ended{}, err
	}
	defer opened.Close()

	// Holding this tells the server to leave the rest to us.
	ending, err := h.Disk.WaitExclusive(ctx, store.Workspace(home.MountWorkspace(path)).EndingLock(), "the mount's server to save its changes")
	if err != nil {
		return Ended{}, err
	}
	defer ending.Release()
	record = h.Mount(path)
	if record == nil {
		return Ended{}, notMounted
	}
	if state := record.State(); state != home.Parked {
		if err := fsys.Detach(path, state == home.Stopped); err != nil {
			return Ended{}, err
		}
	}
	m, err := open(ctx, env, record, dirstate.Position{})
	if err != nil {
		return Ended{}, err
	}
	return m.finish(context.WithoutCancel(ctx), discard)
}

// finish saves the changes, and then parks or deletes the workspace.
func (m *Mount) finish(ctx context.Context, discard bool) (Ended, error) {
	if m.record.Private {
		discard = true
		defer os.Remove(m.Dir) //nolint:errcheck // It is empty, or else not ours to remove.
	}
	ended, err := m.save(ctx, discard)
	if disk.IsFull(err) && discard {
		ended, err = m.dropThenSave(ctx)
	}
	if disk.IsFull(err) {
		err = fault.New(err, "there is no room to save the changes in %s: %v", m.Dir, err).Try(nextstep.MakeRoomToUnmount)
	}
	if err != nil {
		return ended, errors.Join(err, m.release())
	}
	if len(ended.LeftOut) > 0 && !discard {
		m.record.Parked = true
		return ended, errors.Join(m.env.Home.RecordMount(m.record), m.release())
	}
	if m.fork != nil {
		defer m.env.ReleaseFork(ctx, m.folder.ID, *m.fork)
	}
	return ended, m.remove()
}

// remove deletes the workspace and its record.
func (m *Mount) remove() error {
	// The state goes first: without it, what remains of the rest is never read.
	if err := m.folder.Disk.Remove(m.folder.State()); err != nil {
		return errors.Join(err, m.release())
	}
	defer m.release() //nolint:errcheck // It closes files that are deleted.
	if err := os.RemoveAll(m.folder.Path); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	m.env.Ledger.Folder.FillReserve()
	return m.env.Home.RemoveMount(m.Dir)
}

// dropThenSave makes room for the changes by first deleting what would be discarded after.
func (m *Mount) dropThenSave(ctx context.Context) (Ended, error) {
	state, err := m.dir.Load(ctx)
	if err != nil {
		return Ended{}, err
	}
	hashed := objects.NewHasher(m.env.Ledger.Objects(ctx))
	tracked, err := state.Tracked(hashed)
	if err != nil {
		return Ended{}, err
	}
	now, err := m.dir.Hash(ctx, hashed, workdir.Options{Base: tracked, NoIgnore: state.Spans.NoIgnore()})
	if err != nil {
		return Ended{}, err
	}
	if err := m.tree.Drop(now.Ignored); err != nil {
		return Ended{}, err
	}
	ended, err := m.save(ctx, true)
	ended.LeftOut = append(ended.LeftOut, now.Ignored...)
	slices.Sort(ended.LeftOut)
	return ended, err
}

func (m *Mount) save(ctx context.Context, discard bool) (Ended, error) {
	tx, err := m.beginUnserved(ctx)
	if err != nil {
		return Ended{}, err
	}
	defer tx.End()
	now, err := m.captureToSave(ctx, tx)
	if err != nil {
		return Ended{}, err
	}
	ended := Ended{Dir: m.Dir, LeftOut: slices.Concat(now.Ignored, now.Unseen)}
	for _, skipped := range now.Skipped {
		ended.LeftOut = append(ended.LeftOut, skipped.Path)
	}
	slices.Sort(ended.LeftOut)
	what := "unmounting " + m.Dir
	if !discard && len(ended.LeftOut) > 0 {
		ended.Saved, err = m.leaveOnly(ctx, tx, what, now, tx.At(tx.Base))
		return ended, err
	}
	base, err := objects.SnapshotOf(tx.Batch, tx.Base)
	if err != nil {
		return Ended{}, err
	}
	ended.Saved, err = tx.SavePresent(ctx, worktree.Rewrite{What: what, Present: now.Snapshot, Target: base, Next: tx.At(tx.Base)})
	return ended, err
}
