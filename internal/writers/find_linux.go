package writers

import (
	"errors"
	"io/fs"

	"golang.org/x/sys/unix"
)

// fileID is the same for every name of a file, in every mount namespace.
type fileID struct{ device, inode uint64 }

// Find returns the writers of the regular files at paths, which are relative to
// root, in the order of paths. A path where there is no such file has none.
//
// It asks the kernel about each file, and searches the processes only if some file
// has a writer or the kernel will not say.
func Find(root string, paths []string) ([]Writer, error) {
	dir, err := unix.Open(root, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: root, Err: err}
	}
	defer unix.Close(dir) //nolint:errcheck // Nothing was written through it.

	suspects := map[string]fileID{}
	wanted := map[fileID]bool{}
	for _, path := range paths {
		var st unix.Stat_t
		err := unix.Fstatat(dir, path, &st, unix.AT_SYMLINK_NOFOLLOW)
		if err != nil || st.Mode&unix.S_IFMT != unix.S_IFREG || askKernel(dir, path) == noWriter {
			continue
		}
		id := fileID{device: uint64(st.Dev), inode: st.Ino} //nolint:unconvert // It is narrower on some processors.
		suspects[path] = id
		wanted[id] = true
	}
	if len(suspects) == 0 {
		return nil, nil
	}

	seen := searchProcesses(wanted)
	var found []Writer
	for _, path := range paths {
		id, suspect := suspects[path]
		if !suspect {
			continue
		}
		for _, w := range seen[id] {
			w.Path = path
			found = append(found, w)
		}
		// Asking again tells a hidden process from one that has just closed the file.
		if len(seen[id]) == 0 && askKernel(dir, path) == someWriter {
			found = append(found, Writer{Path: path})
		}
	}
	return found, nil
}

type answer int

const (
	cannotTell answer = iota
	noWriter
	someWriter
)

// askKernel tries for a read lease, which is refused while any process has the
// file open for writing. Only the file's owner, or root, may ask.
func askKernel(dir int, path string) answer {
	fd, err := unix.Openat(dir, path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return cannotTell
	}
	defer unix.Close(fd) //nolint:errcheck // Nothing was written through it.
	_, err = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_RDLCK)
	if err == nil {
		// Closing alone would leave the lease with any child that was forked meanwhile.
		_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_UNLCK)
		return noWriter
	}
	if errors.Is(err, unix.EAGAIN) && !serverGrantsLeases(fd) {
		return someWriter
	}
	return cannotTell
}

// serverGrantsLeases reports whether fd is on a network filesystem that also
// refuses a lease whenever its server has not delegated the file.
func serverGrantsLeases(fd int) bool {
	var st unix.Statfs_t
	if unix.Fstatfs(fd, &st) != nil {
		return true
	}
	switch uint32(st.Type) {
	case unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC:
		return true
	}
	return false
}
