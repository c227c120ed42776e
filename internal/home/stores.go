package home

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/snap/snap/internal/config"
	"github.com/snap/snap/internal/dirstate"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/rawjson"
)

// StoreInfo describes a store in the home folder.
type StoreInfo struct {
	Name, Path string
	Size       int64 // On disk, with its checkpoints and the cache of its sandboxed commands.
	Workspaces []WorkspaceInfo
}

// WorkspaceInfo describes a store's working directory or mount.
type WorkspaceInfo struct {
	Path    string
	Present bool
	Mount   MountState // "" for a working directory
}

// Stores lists the stores by name. It warns of a workspace whose state cannot be read.
func (h Folder) Stores(warn func(string)) ([]StoreInfo, error) {
	names, err := h.storeNames()
	var stores []StoreInfo
	for _, name := range names {
		info, err := h.describeStore(name, warn)
		if err != nil {
			warn(err.Error())
		}
		stores = append(stores, info)
	}
	return stores, err
}

func (h Folder) storeNames() ([]string, error) {
	entries, err := entriesIfAny(filepath.Join(h.Path, storesDir))
	var names []string
	for _, e := range entries {
		if e.IsDir() {
			names = append(names, e.Name())
		}
	}
	return names, err
}

func (h Folder) storeCalled(name string) layout.Store {
	return h.Store(filepath.Join(h.Path, storesDir, name))
}

// describeStore does not open the store, which may be of any format or half removed.
func (h Folder) describeStore(name string, warn func(string)) (StoreInfo, error) {
	store := h.storeCalled(name)
	info := StoreInfo{Name: name, Path: store.Path}
	info.Size = sizeOnDisk(store.Path) + sizeOnDisk(h.PrivateStore(store).Path) + sizeOnDisk(config.SandboxCache(h.Path, store.Path))
	workspaces, err := store.Workspaces()
	for _, w := range workspaces {
		state, found, readErr := dirstate.LogOf(w, warn).Read()
		err = errors.Join(err, readErr)
		if found {
			info.Workspaces = append(info.Workspaces, h.describeWorkspace(store, w.ID, string(state.Path)))
		}
	}
	slices.SortFunc(info.Workspaces, func(a, b WorkspaceInfo) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Mount, b.Mount))
	})
	info.Workspaces = slices.Compact(info.Workspaces)
	return info, err
}

func (h Folder) describeWorkspace(store layout.Store, id, path string) WorkspaceInfo {
	if id == MountWorkspace(path) {
		if record := h.Mount(path); record != nil && IsSameStore(record.Store, store) {
			return WorkspaceInfo{Path: path, Present: true, Mount: record.State()}
		}
		// It was made from another home folder, or another mount took its place.
		unfiled := &MountRecord{Dir: rawjson.String(path), Store: rawjson.String(store.Path)}
		state := unfiled.State()
		return WorkspaceInfo{Path: path, Present: state == Mounted, Mount: state}
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return WorkspaceInfo{Path: path}
	}
	found := h.At(path)
	taken := found != nil && found.Mount == nil && (found.Replaced || !IsSameStore(found.Store, store))
	return WorkspaceInfo{Path: path, Present: !taken}
}

// sizeOnDisk passes over what it cannot read, since files come and go beside it.
func sizeOnDisk(dir string) (size int64) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		var stat syscall.Stat_t
		if syscall.Lstat(path, &stat) == nil {
			size += stat.Blocks * 512
		}
		return nil
	})
	return size
}
