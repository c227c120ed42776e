package workdir

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// Identity stays the same when a directory is renamed, and differs for a copy.
func Identity(path string) string {
	var st unix.Stat_t
	if unix.Stat(path, &st) != nil {
		return ""
	}
	return fmt.Sprintf("%d@%d.%d", st.Ino, st.Btim.Sec, st.Btim.Nsec)
}
