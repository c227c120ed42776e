package disk

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// startWriteBack leaves any failure for a later sync to report.
func startWriteBack(fd int, offset, length int64) {
	_ = unix.SyncFileRange(fd, offset, length, unix.SYNC_FILE_RANGE_WRITE)
}

// uncache must report a failure of the disk, since the kernel tells of each only once.
func uncache(fd int, offset, length int64) error {
	err := unix.SyncFileRange(fd, offset, length, unix.SYNC_FILE_RANGE_WRITE_AND_WAIT)
	if err != nil && !errors.Is(err, unix.ENOSYS) && !errors.Is(err, unix.EINVAL) {
		return os.NewSyscallError("write", err)
	}
	_ = unix.Fadvise(fd, offset, length, unix.FADV_DONTNEED) // It is only advice.
	return nil
}
