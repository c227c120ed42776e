package repo

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/stage"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
)

// Unmounted is what became of a mount's contents.
type Unmounted struct {
	Dir   string
	Saved Revision // an unlabelled result, if there were unpublished changes
	// LeftOut lists what no snapshot holds, such as ignored files and .git. Unless
	// it was discarded, the next mount at Dir shows it again.
	LeftOut []string
}

// Close ends a mount whose filesystem has been unmounted. If that was done by
// [Unmount], which reports the outcome itself, the result is zero.
func (m *Mount) Close(ctx context.Context) (Unmounted, error) {
	ending, err := disk.TryExclusive(m.record.file("ending.lock"))
	if errors.Is(err, disk.ErrBusy) {
		return Unmounted{}, m.release()
	} else if err != nil {
		return Unmounted{}, errors.Join(err, m.release())
	}
	defer ending.Release()
	return m.finish(context.WithoutCancel(ctx), false)
}

// Unmount ends the mount at path, whether or not its server is alive. Unpublished
// changes are saved. What a snapshot leaves out stays staged, unless discard is set.
// Programs use it through package mount.
func Unmount(ctx context.Context, path string, fsys stage.Filesystem, discard bool, o Options) (u Unmounted, err error) {
	if path, err = mountPoint(path); err != nil {
		return u, err
	}
	starting, err := lockMountPoint(ctx, o.Home, path)
	if err != nil {
		return u, err
	}
	defer starting.Release()
	notMounted := refuse(ErrNotFound, "%s is not a snap mount", path).try("`snap mount` lists the mounts")
	record := readMountRecord(mountRecordPath(o.Home, path))
	if record == nil {
		return u, notMounted
	}
	if errors.Is(checkFormat(string(record.Store)), ErrNotFound) && record.state() != MountMounted {
		return Unmounted{Dir: path}, errors.Join(fsys.Detach(path, true), disk.Remove(mountRecordPath(o.Home, path)))
	}
	s, err := Open(string(record.Store), o)
	if err != nil {
		return u, err
	}
	defer s.Close()
	// Holding this tells the server to leave the rest to us.
	ending, err := disk.WaitExclusive(ctx, record.file("ending.lock"), "the mount's server to save its changes")
	if err != nil {
		return u, err
	}
	defer ending.Release()
	record = readMountRecord(mountRecordPath(o.Home, path))
	if record == nil {
		return u, notMounted
	}
	if state := record.state(); state != MountParked {
		if err := fsys.Detach(path, state == MountStopped); err != nil {
			return u, err
		}
	}
	m, err := s.openMount(ctx, record, position{})
	if err != nil {
		return u, err
	}
	return m.finish(context.WithoutCancel(ctx), discard)
}

// finish saves the changes, and then parks or deletes the workspace.
func (m *Mount) finish(ctx context.Context, discard bool) (Unmounted, error) {
	home := m.dir.store.options.Home
	if m.record.Private {
		discard = true
		defer os.Remove(m.Dir) //nolint:errcheck // It is empty, or else not ours to remove.
	}
	u, err := m.save(ctx, discard)
	if disk.IsFull(err) && discard {
		u, err = m.dropThenSave(ctx)
	}
	if disk.IsFull(err) {
		err = refuse(err, "there is no room to save the changes in %s: %v", m.Dir, err).
			try("they are still staged: make room and unmount it again, with --discard to drop its ignored files, or mount it again and delete some")
	}
	m.record.Parked = len(u.LeftOut) > 0 && !discard
	if err != nil || m.record.Parked {
		if err == nil {
			err = m.record.write(home)
		}
		return u, errors.Join(err, m.release())
	}
	// The state goes first: without it, what remains of the rest is never read.
	if err := disk.Remove(m.dir.file("state")); err != nil {
		return u, errors.Join(err, m.release())
	}
	defer m.release() //nolint:errcheck // It closes files that are deleted.
	if err := os.RemoveAll(m.dir.file("")); err != nil && !errors.Is(err, fs.ErrExist) {
		return u, err
	}
	reserve(m.dir.store.path)
	return u, disk.Remove(mountRecordPath(home, m.Dir))
}

// dropThenSave makes room for the changes by first deleting what would be discarded after.
func (m *Mount) dropThenSave(ctx context.Context) (u Unmounted, err error) {
	state, err := m.dir.load(ctx)
	if err != nil {
		return u, err
	}
	o := workdir.Options{Rules: m.dir.store.settings.Ignore, HashOnly: true, NoIgnore: state.Span != nil && state.Span.NoIgnore}
	if o.Base, err = state.tracked(m.dir.store.packs); err != nil {
		return u, err
	}
	now, err := m.tree.Capture(ctx, objects.NewHasher(m.dir.store.packs), o)
	if err == nil {
		err = m.tree.Drop(now.Ignored)
	}
	if err == nil {
		u, err = m.save(ctx, true)
	}
	u.LeftOut = slices.Sorted(slices.Values(append(u.LeftOut, now.Ignored...)))
	return u, err
}

func (m *Mount) save(ctx context.Context, discard bool) (u Unmounted, err error) {
	t, err := m.lastTurn(ctx)
	if err != nil {
		return u, err
	}
	defer t.end()
	now, err := m.captureToSave(ctx, t)
	if err != nil {
		return u, err
	}
	u = Unmounted{Dir: m.Dir, LeftOut: slices.Concat(now.Ignored, now.Unseen)}
	for _, skipped := range now.Skipped {
		u.LeftOut = append(u.LeftOut, skipped.Path)
	}
	slices.Sort(u.LeftOut)
	r := rewrite{what: "unmounting " + m.Dir, present: now.Snapshot, next: t.here(t.base)}
	if !discard && len(u.LeftOut) > 0 {
		u.Saved, err = m.leaveOnly(ctx, t, r.what, now, r.next)
		return u, err
	}
	if r.target, err = t.base.snapshot(t.batch); err != nil {
		return u, err
	}
	u.Saved, err = t.savePresent(ctx, r)
	return u, err
}
