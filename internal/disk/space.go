package disk

import "golang.org/x/sys/unix"

// FreeSpace is the bytes that an ordinary user may still write on the filesystem of path, or zero if that is not known.
func FreeSpace(path string) int64 {
	var st unix.Statfs_t
	if unix.Statfs(path, &st) != nil {
		return 0
	}
	return int64(st.Bavail) * int64(st.Bsize) //nolint:unconvert // The types differ on macOS.
}
