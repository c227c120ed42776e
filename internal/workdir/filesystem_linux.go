package workdir

import (
	"errors"
	"strconv"

	"golang.org/x/sys/unix"
)

const zfsMagic = 0x2fc12fc1

// isNative reports whether the file called name in dir is on a filesystem that is
// known to be a whole Unix one. Above all, every change there moves a ctime that no
// program can put back. FAT has no ctime, a FUSE filesystem may report anything,
// and a network filesystem answers from a cache.
func isNative(dir int, name string) bool {
	fd, err := openAt(dir, name, unix.O_PATH, 0)
	if err != nil {
		return false
	}
	defer release(fd)
	var st unix.Statfs_t
	if unix.Fstatfs(fd, &st) != nil {
		return false
	}
	switch uint32(st.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, unix.BCACHEFS_SUPER_MAGIC,
		zfsMagic, unix.TMPFS_MAGIC, unix.RAMFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC:
		return true
	}
	return false
}

// chmodAt sets the mode of name in dir, and never that of what a symlink leads to.
func chmodAt(dir int, name string, mode uint32) error {
	err := unix.Fchmodat(dir, name, mode, unix.AT_SYMLINK_NOFOLLOW)
	if !errors.Is(err, unix.EOPNOTSUPP) {
		return err
	}
	// Before Linux 6.6 the way is through /proc.
	fd, err := openAt(dir, name, unix.O_PATH, 0)
	if err != nil {
		return err
	}
	defer release(fd)
	var st unix.Stat_t
	if err := unix.Fstat(fd, &st); err != nil {
		return err
	}
	if st.Mode&unix.S_IFMT == unix.S_IFLNK {
		return unix.ELOOP
	}
	return unix.Chmod("/proc/self/fd/"+strconv.Itoa(fd), mode)
}

// Flush makes all that has been written to the filesystem of root durable.
func Flush(root string) error {
	fd, err := openRoot(root)
	if err != nil {
		return err
	}
	defer release(fd)
	return unix.Syncfs(fd)
}

// reflink makes an empty file share the blocks of another, until either is written.
func reflink(source, made int) error { return unix.IoctlFileClone(made, source) }
