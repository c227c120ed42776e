package workdir

import (
	"errors"

	"golang.org/x/sys/unix"
)

// isNative reports whether the file called name in dir is on one of Apple's own
// filesystems, where every change moves a ctime that no program can put back.
func isNative(dir int, name string) bool {
	fd, err := openFileAt(dir, name)
	if err != nil {
		return false
	}
	defer release(fd)
	var st unix.Statfs_t
	if unix.Fstatfs(fd, &st) != nil {
		return false
	}
	kind := unix.ByteSliceToString(st.Fstypename[:])
	return kind == "apfs" || kind == "hfs"
}

// chmodAt sets the mode of name in dir, and never that of what a symlink leads to.
func chmodAt(dir int, name string, mode uint32) error {
	return unix.Fchmodat(dir, name, mode, unix.AT_SYMLINK_NOFOLLOW)
}

// Flush makes all that has been written to the filesystem of root durable.
func Flush(string) error { return unix.Sync() }

// reflink fails, since macOS can clone only into a file that does not exist yet.
func reflink(int, int) error { return errors.ErrUnsupported }
