package repo

import (
	"context"

	"github.com/snap/snap/internal/home"
)

// StoreInfo describes a store in the home folder.
type StoreInfo struct {
	Name, Path string
	Size       int64 // on disk, with its checkpoints and the cache of its sandboxed commands
	Workspaces []WorkspaceInfo
}

// WorkspaceInfo describes a store's working directory or mount.
type WorkspaceInfo struct {
	Path string
	// Present is set unless it is gone or now has another store. One that was
	// moved looks gone until it is next opened.
	Present bool
	Mount   MountState // "" for a working directory
}

func storeInfoOf(s home.StoreInfo) StoreInfo {
	workspaces := convertAll(s.Workspaces, func(w home.WorkspaceInfo) WorkspaceInfo {
		return WorkspaceInfo{Path: w.Path, Present: w.Present, Mount: MountState(w.Mount)}
	})
	return StoreInfo{Name: s.Name, Path: s.Path, Size: s.Size, Workspaces: workspaces}
}

// Stores lists the stores in o.Home by name. It warns of a workspace whose state cannot be read.
func Stores(o Options) ([]StoreInfo, error) {
	h, err := o.home().Resolved()
	if err != nil {
		return nil, err
	}
	stores, err := h.Stores(o.reporter().Warn)
	return convertAll(stores, storeInfoOf), err
}

// RemoveStore deletes the named store in o.Home for good, with the home folder's records
// of it. It refuses while one of its workspaces is present or it is being written. If
// nothing stands in the way it calls confirm, whose error stops it.
func RemoveStore(name string, confirm func(StoreInfo) error, o Options) error {
	h, err := o.home().Resolved()
	if err != nil {
		return err
	}
	return h.RemoveStore(name, func(s home.StoreInfo) error { return confirm(storeInfoOf(s)) }, o.reporter().Warn)
}

// ForgetDir drops the store's record of the working directory that was at path, so that gc
// no longer keeps what it was staged on. It refuses while that directory is still there.
// One that was only moved becomes a new workspace when it is next opened.
func (s *Store) ForgetDir(ctx context.Context, path string) error {
	return s.env.Home.ForgetDir(ctx, s.storage.Folder, s.Location(), path, s.env.Ledger.Report.Warn)
}
