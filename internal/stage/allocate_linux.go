package stage

import (
	"os"

	"golang.org/x/sys/unix"
)

// allocate takes disk space for a range of f, and leaves its size as it is.
func allocate(f *os.File, off, length int64) error {
	return unix.Fallocate(int(f.Fd()), unix.FALLOC_FL_KEEP_SIZE, off, length)
}

// punch makes a range of f a hole.
func punch(f *os.File, off, length int64) error {
	return unix.Fallocate(int(f.Fd()), unix.FALLOC_FL_KEEP_SIZE|unix.FALLOC_FL_PUNCH_HOLE, off, length)
}
