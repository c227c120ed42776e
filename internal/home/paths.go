package home

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/rawjson"
)

// IsInside reports whether path is dir, or lies beneath it.
func IsInside(path, dir string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}

// RealPath makes path absolute and resolves the symlinks in as much of it as exists.
// A mount whose server has died cannot be looked at either.
func RealPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	actual, err := filepath.EvalSymlinks(path)
	if (errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTCONN)) && path != filepath.Dir(path) {
		actual, err = RealPath(filepath.Dir(path))
		return filepath.Join(actual, filepath.Base(path)), err
	}
	return actual, err
}

// MountPoint is RealPath for a directory that may be a dead mount, which cannot be looked at.
func MountPoint(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if resolved, err := RealPath(path); err == nil {
		return resolved, nil
	}
	parent, err := RealPath(filepath.Dir(path))
	return filepath.Join(parent, filepath.Base(path)), err
}

// IsSameStore reports whether a path, as it was recorded, leads to the store's folder.
func IsSameStore(recorded rawjson.String, store layout.Store) bool {
	resolved, err := RealPath(string(recorded))
	return string(recorded) == store.Path || err == nil && resolved == store.Path
}

// IsEmptyDir reports whether path is an empty directory, or is missing.
func IsEmptyDir(path string) bool {
	entries, err := entriesIfAny(path)
	return err == nil && len(entries) == 0
}

func entriesIfAny(dir string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return entries, err
}

// RequireEmpty refuses a directory that holds anything. One that is missing will do.
func RequireEmpty(dir string, step nextstep.Step) error {
	f, err := os.Open(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = f.Readdirnames(1)
	if errors.Is(err, io.EOF) {
		return nil
	}
	if err != nil {
		return err
	}
	return fault.New(fault.ErrExists, "%s is not empty", dir).Then(step)
}
