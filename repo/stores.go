package repo

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/snap/snap/internal/config"
)

// StoreInfo describes a store in the home folder.
type StoreInfo struct {
	Name, Path string
	Size       int64 // on disk, with the cache of its sandboxed commands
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

// Stores lists the stores in o.Home by name. It warns of a workspace whose state cannot be read.
func Stores(o Options) (stores []StoreInfo, err error) {
	o = o.withDefaults()
	names, err := storeNames(&o)
	for _, name := range names {
		info, err := describeStore(name, o)
		if err != nil {
			o.Warn(err.Error())
		}
		stores = append(stores, info)
	}
	return stores, err
}

// storeNames also resolves o.Home, as it was when the stores were made.
func storeNames(o *Options) (names []string, err error) {
	if o.Home == "" {
		return nil, errNoHome()
	}
	if o.Home, err = realPath(o.Home); err != nil {
		return nil, err
	}
	entries, err := entriesIfAny(filepath.Join(o.Home, "stores"))
	for _, e := range entries {
		if e.IsDir() {
			names = append(names, e.Name())
		}
	}
	return names, err
}

func entriesIfAny(dir string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return entries, err
}

// describeStore does not open the store, which may be of any format or half removed.
func describeStore(name string, o Options) (StoreInfo, error) {
	s := &Store{path: filepath.Join(o.Home, "stores", name), options: o}
	info := StoreInfo{Name: name, Path: s.path, Size: sizeOnDisk(s.path) + sizeOnDisk(config.SandboxCache(o.Home, s.path))}
	entries, err := entriesIfAny(filepath.Join(s.path, "workspaces"))
	for _, e := range entries {
		state, found, readErr := s.newDir("", e.Name()).read()
		err = errors.Join(err, readErr)
		if found {
			info.Workspaces = append(info.Workspaces, s.describeWorkspace(e.Name(), string(state.Path)))
		}
	}
	slices.SortFunc(info.Workspaces, func(a, b WorkspaceInfo) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Mount, b.Mount))
	})
	info.Workspaces = slices.Compact(info.Workspaces)
	return info, err
}

func (s *Store) describeWorkspace(id, path string) WorkspaceInfo {
	if id == mountWorkspace(path) {
		record := readMountRecord(mountRecordPath(s.options.Home, path))
		if record == nil || !s.isAt(record.Store) { // It was made from another home folder, or another mount took its place.
			record = &mountRecord{Dir: rawString(path), Store: rawString(s.path)}
			state := record.state()
			return WorkspaceInfo{path, state == MountMounted, state}
		}
		return WorkspaceInfo{path, true, record.state()}
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return WorkspaceInfo{Path: path}
	}
	root, p, _ := findPointer(s.options.Home, path)
	return WorkspaceInfo{Path: path, Present: root != path || p.mount != nil || !p.replaced && s.isAt(p.Store)}
}

func (s *Store) isAt(path rawString) bool {
	resolved, err := realPath(string(path))
	return string(path) == s.path || err == nil && resolved == s.path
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
