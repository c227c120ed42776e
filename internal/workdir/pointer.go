package workdir

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/objects"
)

// ClockPath is the file in root's .snap that serves as [Dir.Clock].
func ClockPath(root string) string { return filepath.Join(root, ".snap", ".gitignore") }

// ReadPointer returns the content of root's .snap/pointer.
func ReadPointer(root string) ([]byte, error) {
	f, err := (&Dir{Root: root}).Open(".snap/pointer")
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, 16<<20))
}

// WritePointer makes root's .snap hold data as its pointer, and hides it from git.
// Programs may have left anything there, so nothing in it is followed or written in place.
func WritePointer(root string, data []byte) error {
	path := filepath.Join(root, ".snap")
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeSymlink {
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	if err := os.Mkdir(path, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	dir, err := openDirAt(unix.AT_FDCWD, path)
	if err != nil {
		return &fs.PathError{Op: "open", Path: path, Err: err}
	}
	defer release(dir)
	var st unix.Stat_t
	if statAt(dir, ".gitignore", &st) != nil {
		if err := replaceAt(dir, ".gitignore", []byte("*\n")); err != nil {
			return &fs.PathError{Op: "write", Path: path, Err: err}
		}
	}
	if present, err := ReadPointer(root); err == nil && bytes.Equal(present, data) && isRegularAt(dir, "pointer") {
		return nil
	}
	if err := replaceAt(dir, "pointer", data); err != nil {
		return &fs.PathError{Op: "write", Path: path, Err: err}
	}
	return nil
}

func isRegularAt(dir int, name string) bool {
	var st unix.Stat_t
	return statAt(dir, name, &st) == nil && typeOf(&st) == objects.File
}

func replaceAt(dir int, name string, data []byte) error {
	temp := tempName(name)
	_ = unix.Unlinkat(dir, temp, 0) // Only a killed process leaves one.
	fd, err := openAt(dir, temp, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	f := os.NewFile(uintptr(fd), temp)
	_, err = f.Write(data)
	if err = errors.Join(err, f.Close()); err != nil {
		return err
	}
	return unix.Renameat(dir, temp, dir, name)
}
