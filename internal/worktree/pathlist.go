package worktree

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/snap/snap/internal/disk"
)

// ReadPaths reads a file of paths that are separated by NUL. A missing file has none.
func ReadPaths(file string) ([]string, error) {
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if len(data) == 0 {
		return nil, err
	}
	return strings.Split(string(data), "\x00"), err
}

// WritePaths replaces such a file, unless it has those paths already.
func WritePaths(d disk.Disk, file string, paths []string) error {
	if old, err := ReadPaths(file); err == nil && slices.Equal(old, paths) {
		return nil
	}
	return d.WriteFile(file, []byte(strings.Join(paths, "\x00")))
}
