package disk

import (
	"context"
	"os"
)

// Hook is the hook of every Disk that has none.
var Hook func(op Op, path string) error

// Point is [Disk.Point].
func Point(name string) { Disk{}.Point(name) }

// WriteAt is [Disk.WriteAt].
func WriteAt(f *os.File, p []byte, off int64) error { return Disk{}.WriteAt(f, p, off) }

// Truncate is [Disk.Truncate].
func Truncate(f *os.File, size int64) error { return Disk{}.Truncate(f, size) }

// Sync is [Disk.Sync].
func Sync(f *os.File) error { return Disk{}.Sync(f) }

// SyncDir is [Disk.SyncDir].
func SyncDir(dir string) error { return Disk{}.SyncDir(dir) }

// Rename is [Disk.Rename].
func Rename(from, to string) error { return Disk{}.Rename(from, to) }

// Remove is [Disk.Remove].
func Remove(path string) error { return Disk{}.Remove(path) }

// MkdirAll is [Disk.MkdirAll].
func MkdirAll(dir string) error { return Disk{}.MkdirAll(dir) }

// WriteFile is [Disk.WriteFile].
func WriteFile(path string, data []byte) error { return Disk{}.WriteFile(path, data) }

// WriteSecret is [Disk.WriteSecret].
func WriteSecret(path string, data []byte) error { return Disk{}.WriteSecret(path, data) }

// WaitExclusive is [Disk.WaitExclusive].
func WaitExclusive(ctx context.Context, path, holder string) (*Lock, error) {
	return Disk{}.WaitExclusive(ctx, path, holder)
}

// WaitShared is [Disk.WaitShared].
func WaitShared(ctx context.Context, path, holder string) (*Lock, error) {
	return Disk{}.WaitShared(ctx, path, holder)
}

// TryExclusive is [Disk.TryExclusive].
func TryExclusive(path string) (*Lock, error) { return Disk{}.TryExclusive(path) }

// MkdirPrivate is [Disk.MkdirPrivate].
func MkdirPrivate(dir string) error { return Disk{}.MkdirPrivate(dir) }
