package workdir

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/objects"
)

// longestDirty is well above how long Linux leaves a written page unflushed.
const longestDirty = 15 * time.Minute

// mayBeMapped reports whether a file could change with no change to its stamp.
//
// A write through mmap moves the times only if it dirties a clean page, so later
// writes to that page go unmarked until it is flushed. That needs a recent write, and
// someone who still has the file open for writing, which is when a read lease is refused.
func mayBeMapped(dir int, name string, st *unix.Stat_t) bool {
	if typeOf(st) != objects.File || time.Since(time.Unix(st.Mtim.Unix())) > longestDirty {
		return false
	}
	fd, err := openFileAt(dir, name)
	if err != nil {
		return false
	}
	defer release(fd) // This ends the lease.
	_, err = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_RDLCK)
	return errors.Is(err, unix.EAGAIN)
}
