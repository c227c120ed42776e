package workdir

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// Identity stays the same when a directory is renamed, and differs for a copy.
// Inode numbers are soon reused, so it includes the time of birth where that is kept.
func Identity(path string) string {
	var st unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_INO|unix.STATX_BTIME, &st) != nil {
		return ""
	}
	return fmt.Sprintf("%d@%d.%d", st.Ino, st.Btime.Sec, st.Btime.Nsec)
}
