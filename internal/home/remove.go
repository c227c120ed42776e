package home

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/snap/snap/internal/config"
	"github.com/snap/snap/internal/dirstate"
	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/nextstep"
)

// RemoveStore deletes the named store for good, with the records that lead to it. It refuses while one of its
// workspaces is present or it is being written. If nothing stands in the way it calls confirm, whose error stops it.
func (h Folder) RemoveStore(name string, confirm func(StoreInfo) error, warn func(string)) error {
	names, err := h.storeNames()
	if err != nil {
		return err
	}
	if !slices.Contains(names, name) {
		return fault.New(fault.ErrNotFound, "there is no store called %q", name).Try(nextstep.ListStores)
	}
	info, lock, err := h.lockUnused(name, warn)
	if err != nil {
		return err
	}
	lock.Release() // Writers must not wait for an answer.
	if err := confirm(info); err != nil {
		return err
	}
	_, lock, err = h.lockUnused(name, nil) // The first look gave the warnings.
	if err != nil {
		return err
	}
	defer lock.Release()

	store := h.storeCalled(name)
	if err := h.removeRecords(store); err != nil {
		return err
	}
	if err := disk.RemoveTree(config.SandboxCache(h.Path, store.Path)); err != nil {
		return err
	}
	if err := os.RemoveAll(h.PrivateStore(store).Path); err != nil {
		return err
	}
	// With no format, what a kill leaves cannot be opened, yet is still listed and can be removed.
	if err := h.Disk.Remove(store.Format()); err != nil {
		return err
	}
	if err := h.Disk.SyncDir(store.Path); err != nil {
		return err
	}
	return disk.RemoveTree(store.Path)
}

// lockUnused keeps writers out of a store that has no workspace left.
func (h Folder) lockUnused(name string, warn func(string)) (StoreInfo, *disk.Lock, error) {
	lock, lockErr := h.Disk.TryExclusive(h.storeCalled(name).Lock(layout.WritersLock))
	info, err := h.describeStore(name, warn)
	at := slices.IndexFunc(info.Workspaces, func(w WorkspaceInfo) bool { return w.Present })
	switch {
	case at >= 0 && info.Workspaces[at].Mount != "":
		path := info.Workspaces[at].Path
		err = fault.New(fault.ErrBusy, "the store %s has a mount at %s", name, path).Try(nextstep.DiscardMount, path)
	case at >= 0:
		err = fault.New(fault.ErrBusy, "the store %s holds the history of %s, which is still there", name, info.Workspaces[at].Path).
			Advise("a store is removed only once all its directories are gone")
	case err != nil:
		err = fault.New(err, "cannot tell whether the store %s is in use: %v", name, err).
			Advise("if you are sure that it is not, delete %s yourself", info.Path)
	case errors.Is(lockErr, disk.ErrBusy):
		err = fault.New(fault.ErrBusy, "the store %s is being written", name).Advise("wait for that to end")
	default:
		err = lockErr
	}
	if err != nil {
		lock.Release()
	}
	return info, lock, err
}

// removeRecords deletes the pointers and the records of mounts that lead to a store.
func (h Folder) removeRecords(store layout.Store) error {
	pointers, err := entriesIfAny(filepath.Join(h.Path, pointersDir))
	if err != nil {
		return err
	}
	for _, e := range pointers {
		path := filepath.Join(h.Path, pointersDir, e.Name())
		if p := parsePointer(os.ReadFile(path)); p != nil && IsSameStore(p.Store, store) {
			if err := h.Disk.Remove(path); err != nil {
				return err
			}
		}
	}
	mounts, err := h.Mounts()
	if err != nil {
		return err
	}
	for _, m := range mounts {
		if IsSameStore(m.Store, store) {
			if err := h.RemoveMount(string(m.Dir)); err != nil {
				return err
			}
		}
	}
	return nil
}

// ForgetDir drops a store's record of the working directory that was at path. It refuses while that
// directory is still there. location is how to name the store.
func (h Folder) ForgetDir(ctx context.Context, store layout.Store, location, path string, warn func(string)) error {
	path, err := RealPath(path)
	if err != nil {
		return err
	}
	workspaces, err := store.Workspaces()
	if err != nil {
		return err
	}
	var forgot, present bool
	for _, w := range workspaces {
		state, _, err := dirstate.LogOf(w, warn).Read()
		if err != nil {
			return err
		}
		if string(state.Path) != path || IsMountWorkspace(w.ID) {
			continue
		}
		if !state.IsGone() {
			present = true
			continue
		}
		if err := h.RemoveWorkspace(ctx, w, path); err != nil {
			return err
		}
		forgot = true
	}
	switch {
	case forgot:
		return nil
	case present:
		return fault.New(fault.ErrBusy, "%s is still there", path).Advise("only a directory that has been deleted can be forgotten")
	}
	return fault.New(fault.ErrNotFound, "the store %s knows no working directory at %s", location, path).Try(nextstep.ListStoreDirs)
}

// RemoveWorkspace drops the record of the working directory that was at path.
func (h Folder) RemoveWorkspace(ctx context.Context, w layout.Workspace, path string) error {
	lock, err := w.Disk.WaitExclusive(ctx, w.Lock(), "another snap command in that directory")
	if err != nil {
		return err
	}
	defer lock.Release()
	if err := h.RemovePointer(path, w.ID); err != nil {
		return err
	}
	// Without its state, what a kill leaves is no workspace.
	if err := w.Disk.Remove(w.State()); err != nil {
		return err
	}
	return os.RemoveAll(w.Path)
}
