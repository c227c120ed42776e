package disk

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// The mode of a store's own folder decides who can reach anything in it.
const (
	// PrivateDir is the mode of a folder for its owner alone.
	PrivateDir fs.FileMode = 0o700
	// SharedDir is the mode of a folder for a group. Whatever this package makes in
	// such a folder is as open to the group as to its owner, whatever the umask.
	SharedDir = fs.ModeSetgid | 0o770
)

// HasMode reports whether a folder has mode, which is [PrivateDir] or [SharedDir].
func HasMode(info fs.FileInfo, mode fs.FileMode) bool {
	return info.Mode().Perm() == mode.Perm() && info.Mode()&mode == mode
}

func inSharedDir(path string) bool {
	info, err := os.Stat(filepath.Dir(path))
	return err == nil && HasMode(info, SharedDir)
}

// Create makes a file that must not exist yet, and opens it for reading and writing.
// In a [SharedDir], the group gets what the owner has in perm.
func Create(path string, perm fs.FileMode) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, perm)
	if err != nil || !inSharedDir(path) {
		return f, err
	}
	owner := perm & 0o700
	if err := f.Chmod(owner | owner>>3); err != nil {
		return nil, errors.Join(err, f.Close(), os.Remove(path))
	}
	return f, nil
}

// Touch makes an empty file at path, unless there is a file.
func Touch(path string) error {
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if !inSharedDir(path) {
		return ignoreExisting(createEmpty(path))
	}
	// Other members must never meet it before it has its mode.
	temp := uniqueTemp(path)
	if err := createEmpty(temp); err != nil {
		return err
	}
	defer os.Remove(temp) //nolint:errcheck // gc sweeps it up.
	return ignoreExisting(os.Link(temp, path))
}

func createEmpty(path string) error {
	f, err := Create(path, 0o666)
	if err != nil {
		return err
	}
	return f.Close()
}

// mkdir makes one folder, unless there is one.
func mkdir(dir string) error {
	if !inSharedDir(dir) {
		return ignoreExisting(os.Mkdir(dir, 0o777))
	}
	// Other members must never meet it before it has its mode.
	temp := uniqueTemp(dir)
	if err := os.Mkdir(temp, PrivateDir); err != nil {
		return err
	}
	defer os.Remove(temp) //nolint:errcheck // It is gone unless a step failed.
	if err := os.Chmod(temp, SharedDir); err != nil {
		return err
	}
	return ignoreExisting(os.Rename(temp, dir))
}

// MkdirPrivate makes dir a [PrivateDir], whether or not it exists. So are any parents that it has to make.
// An existing folder whose mode cannot be changed is left as it is.
func (d Disk) MkdirPrivate(dir string) error {
	info, err := os.Stat(dir)
	if err == nil {
		if info.IsDir() && info.Mode().Perm()&0o077 != 0 {
			_ = os.Chmod(dir, info.Mode()&^0o077) // It may be another user's, or on a filesystem with no modes.
		}
		return nil
	}
	if err := os.MkdirAll(dir, PrivateDir); err != nil {
		return err
	}
	return d.SyncDir(filepath.Dir(dir))
}

func uniqueTemp(path string) string {
	return filepath.Join(filepath.Dir(path), "."+rand.Text()+TempSuffix)
}

func ignoreExisting(err error) error {
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}
