package cli

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/disk"
)

// writeWhole replaces the file at path with what write streams, atomically and durably.
func writeWhole(path string, mode fs.FileMode, write func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fail("%s is not a regular file", term.QuotePath(path)).Advise("name a file, or use standard output")
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	f, err := os.OpenFile(filepath.Join(filepath.Dir(path), ".snap-"+rand.Text()+disk.TempSuffix), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return fail("cannot write %s: %v", term.QuotePath(path), e.Err).Advise("name a file in a folder that you can write to")
	}
	if err := fillAndRename(f, path, write); err != nil {
		return errors.Join(err, disk.Disk{}.Remove(f.Name()))
	}
	return disk.Disk{}.SyncDir(filepath.Dir(path))
}

// fillAndRename writes, syncs and closes f, and then moves it to path.
func fillAndRename(f *os.File, path string, write func(io.Writer) error) error {
	defer f.Close()
	if err := write(f); err != nil {
		return err
	}
	if err := (disk.Disk{}).Sync(f); err != nil {
		return err
	}
	if err := f.Close(); err != nil {
		return err
	}
	return disk.Disk{}.Rename(f.Name(), path)
}
