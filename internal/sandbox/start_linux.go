package sandbox

import (
	"fmt"
	"os/exec"
	"runtime"
	"syscall"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// Start starts cmd in the sandbox, or in none if s is nil. Call wait in place of
// cmd.Wait. If this process dies first, the program is killed.
//
// Landlock binds a thread and whatever it forks, so one thread is given up to
// it. That thread lasts as long as the program, because the parent-death signal
// is sent when the forking thread ends.
func (s *Sandbox) Start(cmd *exec.Cmd) (wait func() error, err error) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	started, ended := make(chan error), make(chan error, 1)
	go onDisposableThread(func() {
		if err := s.restrictThread(); err != nil {
			started <- fmt.Errorf("%w: %w", ErrUnavailable, err)
			return
		}
		err := cmd.Start()
		started <- err
		if err == nil {
			ended <- cmd.Wait()
		}
	})
	return func() error { return <-ended }, <-started
}

// onDisposableThread runs f on a thread that ends with the calling goroutine. That is
// never the main one, which cannot end and stands for the whole process.
func onDisposableThread(f func()) {
	runtime.LockOSThread()
	if unix.Gettid() != unix.Getpid() {
		f()
		return
	}
	defer runtime.UnlockOSThread()
	moved := make(chan struct{})
	go onDisposableThread(func() {
		close(moved)
		f()
	})
	<-moved
}

func (s *Sandbox) restrictThread() error {
	if s == nil {
		return nil
	}
	if err := forbidTracing(); err != nil {
		return err
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	return ll.LandlockRestrictSelf(s.ruleset, 0)
}

// forbidTracing keeps the program out of this process's memory. Landlock would
// let it trace the thread that shares its sandbox. Tracing a process that cannot
// dump core takes CAP_SYS_PTRACE, which the thread gives up for its children too.
func forbidTracing() error {
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return err
	}
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	const trace = 1 << unix.CAP_SYS_PTRACE
	if err := unix.Capget(&header, &sets[0]); err != nil || sets[0].Permitted&trace == 0 {
		return err
	}
	sets[0].Effective &^= trace
	sets[0].Permitted &^= trace
	sets[0].Inheritable &^= trace
	return unix.Capset(&header, &sets[0])
}
