package worktree

import "golang.org/x/sys/unix"

// birthOf is when the file at path was made, in nanoseconds, or zero if its filesystem does not say.
func birthOf(path string, _ *unix.Stat_t) int64 {
	var st unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BTIME, &st)
	if err != nil || st.Mask&unix.STATX_BTIME == 0 {
		return 0
	}
	return st.Btime.Sec*1e9 + int64(st.Btime.Nsec)
}
