package exec

import "golang.org/x/sys/unix"

// stopped reports whether a child of this process is suspended.
func stopped(pid int) bool {
	const stateStopped = 4 // SSTOP in sys/proc.h
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err == nil && info.Proc.P_stat == stateStopped
}

// ignoreSuspend does nothing here, where Go cannot undo it. Ctrl-Z stops this process at once.
func ignoreSuspend() (restore func()) { return func() {} }
