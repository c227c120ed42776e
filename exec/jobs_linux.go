package exec

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// stopped reports whether a child of this process is suspended.
func stopped(pid int) bool {
	var info unix.Siginfo
	return unix.Waitid(unix.P_PID, pid, &info, unix.WSTOPPED|unix.WNOHANG|unix.WNOWAIT, nil) == nil && info.Signo != 0
}

// ignoreSuspend makes this process deaf to SIGTSTP until restore is called.
// Package signal can do the first half only: it never brings the default back.
func ignoreSuspend() (restore func()) {
	const ignore, maskBytes = 1, 8
	type action struct{ handler, flags, restorer, mask uint64 }
	swap := func(to action) (from action) {
		// It fails only for a bad signal or address.
		_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(unix.SIGTSTP), uintptr(unsafe.Pointer(&to)), uintptr(unsafe.Pointer(&from)), maskBytes, 0, 0)
		return from
	}
	old := swap(action{handler: ignore})
	return func() { swap(old) }
}
