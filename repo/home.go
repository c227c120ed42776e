package repo

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/snap/snap/internal/disk"
)

// makeHomeFolder makes one of the home folder's own folders, for its owner alone. The home
// folder may have other uses, so one that exists is closed to others only if it is empty.
func makeHomeFolder(home, name string) error {
	if isUnused(home) {
		if err := disk.MkdirPrivate(home); err != nil {
			return err
		}
	}
	return disk.MkdirPrivate(filepath.Join(home, name))
}

// makeStoresFolder is makeHomeFolder for "stores", but leaves one that exists as it is, since its stores keep their modes.
func makeStoresFolder(home string) error {
	if _, err := os.Stat(filepath.Join(home, "stores")); err == nil {
		return nil
	}
	return makeHomeFolder(home, "stores")
}

// isUnused reports whether dir is missing, or is empty and not a folder for everyone, as /tmp is.
func isUnused(dir string) bool {
	info, err := os.Stat(dir)
	if err != nil {
		return true
	}
	entries, err := os.ReadDir(dir)
	return err == nil && len(entries) == 0 && info.Mode()&fs.ModeSticky == 0
}
