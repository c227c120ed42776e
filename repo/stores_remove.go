package repo

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snap/snap/internal/config"
	"github.com/snap/snap/internal/disk"
)

// RemoveStore deletes the named store in o.Home for good, with the home folder's records
// of it. It refuses while one of its workspaces is present or it is being written. If
// nothing stands in the way it calls confirm, whose error stops it.
func RemoveStore(name string, confirm func(StoreInfo) error, o Options) error {
	o = o.withDefaults()
	if names, err := storeNames(&o); err != nil {
		return err
	} else if !slices.Contains(names, name) {
		return refuse(ErrNotFound, "there is no store called %q", name).try("`snap stores` lists them")
	}
	info, lock, err := lockUnused(name, o)
	lock.Release()
	if err == nil { // Writers must not wait for an answer.
		err = confirm(info)
	}
	if err == nil {
		_, lock, err = lockUnused(name, o)
	}
	if err != nil {
		return err
	}
	defer lock.Release()
	s := &Store{path: info.Path, options: o}
	if err := s.removeRecords(); err != nil {
		return err
	}
	if err := removeReadOnly(config.SandboxCache(o.Home, s.path)); err != nil {
		return err
	}
	// With no format, what a kill leaves cannot be opened, yet is still listed and can be removed.
	if err := cmp.Or(disk.Remove(filepath.Join(s.path, "format")), disk.SyncDir(s.path)); err != nil {
		return err
	}
	return removeReadOnly(s.path)
}

// lockUnused keeps writers out of a store that has no workspace left.
func lockUnused(name string, o Options) (StoreInfo, *disk.Lock, error) {
	lock, lockErr := disk.TryExclusive(filepath.Join(o.Home, "stores", name, "locks", "writers"))
	info, err := describeStore(name, o)
	at := slices.IndexFunc(info.Workspaces, func(w WorkspaceInfo) bool { return w.Present })
	switch {
	case at >= 0 && info.Workspaces[at].Mount != "":
		path := info.Workspaces[at].Path
		err = refuse(ErrBusy, "the store %s has a mount at %s", name, path).try("`snap unmount --discard %s` ends it", path)
	case at >= 0:
		err = refuse(ErrBusy, "the store %s holds the history of %s, which is still there", name, info.Workspaces[at].Path).
			try("a store is removed only once all its directories are gone")
	case err != nil:
		err = refuse(err, "cannot tell whether the store %s is in use: %v", name, err).try("if you are sure that it is not, delete %s yourself", info.Path)
	case errors.Is(lockErr, disk.ErrBusy):
		err = refuse(ErrBusy, "the store %s is being written", name).try("wait for that to end")
	default:
		err = lockErr
	}
	if err != nil {
		lock.Release()
	}
	return info, lock, err
}

// removeRecords deletes the files in the home folder that lead to the store. Both kinds have a field Store.
func (s *Store) removeRecords() error {
	for _, folder := range [...]string{"paths", "mounts"} {
		entries, err := entriesIfAny(filepath.Join(s.options.Home, folder))
		for _, e := range entries {
			path := filepath.Join(s.options.Home, folder, e.Name())
			if folder == "mounts" && !strings.HasSuffix(path, ".json") {
				continue
			}
			if r := readMountRecord(path); r != nil && s.isAt(r.Store) {
				err = errors.Join(err, disk.Remove(path))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// removeReadOnly is [os.RemoveAll] for a tree that may hold read-only folders, as Go's module cache does.
func removeReadOnly(dir string) error {
	_ = filepath.WalkDir(dir, func(path string, e fs.DirEntry, _ error) error {
		if e != nil && e.IsDir() {
			_ = os.Chmod(path, 0o700) // If it matters, the removal fails and says so.
		}
		return nil
	})
	return os.RemoveAll(dir)
}
