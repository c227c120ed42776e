// Package disk holds the few file operations that a store's durability rests on.
//
// Every write, sync, rename and removal in a store goes through here, so that
// tests can fail or kill the process at each one through [Disk.Hook].
package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// Op names an operation to [Disk.Hook].
type Op string

// The operations that [Disk.Hook] sees.
const (
	OpWrite    Op = "write"
	OpSync     Op = "sync"
	OpSyncDir  Op = "syncdir"
	OpRename   Op = "rename"
	OpRemove   Op = "remove"
	OpTruncate Op = "truncate"
	OpPoint    Op = "point"
)

// Disk performs the operations. The zero Disk is the real one.
type Disk struct {
	// Hook, if set, runs before each operation, which fails with the hook's error if it returns one.
	Hook func(op Op, path string) error
}

func (d Disk) before(op Op, path string) error {
	if d.Hook == nil {
		return nil
	}
	if err := d.Hook(op, path); err != nil {
		return &fs.PathError{Op: string(op), Path: path, Err: err}
	}
	return nil
}

// Point marks a named place at which a test may kill the process.
func (d Disk) Point(name string) { _ = d.before(OpPoint, name) }

// IsFull reports whether err is from a full disk or quota.
func IsFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

// WriteAt writes all of p at off.
func (d Disk) WriteAt(f *os.File, p []byte, off int64) error {
	if err := d.before(OpWrite, f.Name()); err != nil {
		return err
	}
	_, err := f.WriteAt(p, off)
	return err
}

// Truncate cuts f to size.
func (d Disk) Truncate(f *os.File, size int64) error {
	if err := d.before(OpTruncate, f.Name()); err != nil {
		return err
	}
	return f.Truncate(size)
}

// Sync makes f's bytes durable. After a failure the kernel may have dropped
// them, so a second call that succeeds proves nothing.
func (d Disk) Sync(f *os.File) error {
	if err := d.before(OpSync, f.Name()); err != nil {
		return err
	}
	return f.Sync()
}

// SyncDir makes the names in dir durable.
func (d Disk) SyncDir(dir string) error {
	if err := d.before(OpSyncDir, dir); err != nil {
		return err
	}
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	return f.Sync()
}

// Rename moves from to to. The caller syncs the directory.
func (d Disk) Rename(from, to string) error {
	if err := d.before(OpRename, to); err != nil {
		return err
	}
	return os.Rename(from, to)
}

// Remove deletes a file. One that is already gone is no error.
func (d Disk) Remove(path string) error {
	if err := d.before(OpRemove, path); err != nil {
		return err
	}
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// MkdirAll creates dir and its missing parents, durably.
func (d Disk) MkdirAll(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(dir)
	if err := d.MkdirAll(parent); err != nil {
		return err
	}
	if err := mkdir(dir); err != nil {
		return err
	}
	return d.SyncDir(parent)
}

// TempSuffix ends the name of every file that [Disk.WriteFile] has yet to put in place.
const TempSuffix = ".tmp"

// claim creates and locks the temporary file for path, in place of any that a dead process left.
func claim(path string, create func(path string) (*os.File, error)) (*os.File, error) {
	temp := path + TempSuffix
	Sweep(temp)
	for ; ; temp = uniqueTemp(path) {
		f, err := create(temp)
		if errors.Is(err, fs.ErrExist) { // Another writer is at work, and need not be waited for.
			continue
		} else if err != nil {
			return nil, err
		}
		err = flock(f, unix.LOCK_EX|unix.LOCK_NB)
		if err == nil && isNamed(f) {
			return f, nil
		}
		_ = f.Close() // Nothing was written.
		// A sweep may come between creating the file and locking it.
		if err != nil && !errors.Is(err, ErrBusy) {
			return nil, err
		}
	}
}

// isNamed reports whether f has not been renamed or removed since it was opened.
func isNamed(f *os.File) bool {
	opened, err := f.Stat()
	named, lookErr := os.Stat(f.Name())
	return err == nil && lookErr == nil && os.SameFile(opened, named)
}

// Sweep removes a temporary file unless its writer, who keeps it locked, is alive.
func Sweep(path string) {
	f, err := os.OpenFile(path, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return
	}
	defer f.Close()
	if unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil && isNamed(f) {
		_ = os.Remove(path) // The next sweep tries again.
	}
}

// WriteFile replaces path with data, atomically and durably. What a killed call
// leaves behind is removed by the next.
func (d Disk) WriteFile(path string, data []byte) error {
	return d.replace(path, data, func(temp string) (*os.File, error) { return Create(temp, 0o666) })
}

// WriteSecret is [Disk.WriteFile] for a file that only its owner may read, even in a [SharedDir].
func (d Disk) WriteSecret(path string, data []byte) error {
	return d.replace(path, data, func(temp string) (*os.File, error) {
		return os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	})
}

func (d Disk) replace(path string, data []byte, create func(path string) (*os.File, error)) error {
	f, err := claim(path, create)
	if err != nil {
		return err
	}
	defer f.Close()
	temp := f.Name()
	if err = d.WriteAt(f, data, 0); err == nil {
		err = d.Sync(f)
	}
	if err == nil {
		err = d.Rename(temp, path)
	}
	if err != nil {
		_ = os.Remove(temp)
		return err
	}
	return d.SyncDir(filepath.Dir(path))
}

// Overwrite writes a hint in place, if it can, for its owner alone. That is far quicker than replacing
// a file, but a reader may find it torn, and a crash may leave anything.
func Overwrite(path string, data []byte) {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return
	}
	defer f.Close()
	_, _ = f.Write(data)
	_ = f.Truncate(int64(len(data)))
}

// Unnamed makes a temporary file in dir that has no name, so that it goes when it is closed or its process dies.
func Unnamed(dir string) (*os.File, error) {
	if err := (Disk{}).MkdirAll(dir); err != nil {
		return nil, err
	}
	f, err := os.CreateTemp(dir, "*"+TempSuffix)
	if err == nil {
		_ = os.Remove(f.Name()) // A sweep may have come first.
	}
	return f, err
}
