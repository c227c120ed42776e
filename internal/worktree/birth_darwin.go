package worktree

import "golang.org/x/sys/unix"

// birthOf is when the file that st describes was made, in nanoseconds, or zero if its filesystem does not say.
func birthOf(_ string, st *unix.Stat_t) int64 { return max(st.Btim.Nano(), 0) }
