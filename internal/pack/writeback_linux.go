package pack

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteBack lets the disk work while the rest is compressed, so that the
// final fsync has little left to do. That fsync reports any failure.
func startWriteBack(f *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(f.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE)
}
