package workdir

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/objects"
)

// uninterrupted repeats a system call that a signal broke off, as happens on FUSE and network filesystems.
func uninterrupted[T any](call func() (T, error)) (T, error) {
	for {
		if value, err := call(); !errors.Is(err, unix.EINTR) {
			return value, err
		}
	}
}

func openAt(dir int, name string, flags int, mode uint32) (int, error) {
	return uninterrupted(func() (int, error) {
		return unix.Openat(dir, name, flags|unix.O_NOFOLLOW|unix.O_CLOEXEC, mode)
	})
}

// openFileAt never blocks, even if a FIFO has just taken the file's place.
func openFileAt(dir int, name string) (int, error) {
	return openAt(dir, name, unix.O_RDONLY|unix.O_NONBLOCK, 0)
}

func openDirAt(dir int, name string) (int, error) {
	return openAt(dir, name, unix.O_RDONLY|unix.O_DIRECTORY, 0)
}

func openRoot(root string) (int, error) {
	fd, err := unix.Open(root, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, &fs.PathError{Op: "open", Path: root, Err: err}
	}
	return fd, nil
}

// release closes a descriptor where a failure would lose nothing.
func release(fd int) { _ = unix.Close(fd) }

func statAt(dir int, name string, st *unix.Stat_t) error { return statBeneath(dir, "", name, st) }

// statBeneath is statAt for a name in the subdirectory prefix, which ends in a slash.
func statBeneath(dir int, prefix, name string, st *unix.Stat_t) error {
	for {
		if err := lstatAt(dir, prefix, name, st); err == nil || !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// typeOf is zero for what no snapshot can hold.
func typeOf(st *unix.Stat_t) objects.Type {
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		return objects.File
	case unix.S_IFDIR:
		return objects.Dir
	case unix.S_IFLNK:
		return objects.Symlink
	}
	return 0
}

func readNames(dir int, buf []byte) (names []string, err error) {
	for {
		n, err := uninterrupted(func() (int, error) { return unix.ReadDirent(dir, buf) })
		if err != nil || n <= 0 {
			slices.Sort(names)
			return slices.Compact(names), err
		}
		_, _, names = unix.ParseDirent(buf[:n], -1, names)
	}
}

// readError is a failure to read a working file, as opposed to one to write the store.
type readError struct{ error }

func (e readError) Unwrap() error { return e.error }

// cursor opens directories beneath a root one name at a time, and keeps the last path open.
type cursor struct {
	root  int
	names []string
	fds   []int
}

// dir returns a descriptor that is good until the cursor next moves.
func (c *cursor) dir(path string) (int, error) {
	fd, depth := c.root, 0
	if path == "" {
		return fd, nil
	}
	for name := range strings.SplitSeq(path, "/") {
		if depth == len(c.names) || c.names[depth] != name {
			c.cut(depth)
			next, err := openDirAt(fd, name)
			if err != nil {
				return -1, err
			}
			c.names = append(c.names, name)
			c.fds = append(c.fds, next)
		}
		fd = c.fds[depth]
		depth++
	}
	return fd, nil
}

// parent is dir for the directory that holds path, with path's last name.
func (c *cursor) parent(path string) (int, string, error) {
	dir, name := objects.Split(path)
	fd, err := c.dir(dir)
	return fd, name, err
}

// cut releases the open directories that lie deeper than depth.
func (c *cursor) cut(depth int) {
	for _, fd := range c.fds[depth:] {
		release(fd)
	}
	c.names, c.fds = c.names[:depth], c.fds[:depth]
}

// close releases every directory but the root. The cursor can be used again.
func (c *cursor) close() { c.cut(0) }
