package exec

import (
	"io"
	"os"
	osexec "os/exec"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
)

// relay gets each signal to the program exactly once.
//
// The program stays in this process's group, so that pipelines, Ctrl-Z and fg
// work as they would without snap. A signal sent to the group, such as Ctrl-C,
// has therefore reached it already, and one sent to this process alone has not.
// Go does not say which kind a signal was. A witness does: an idle member of the
// group, which only the first kind kills.
type relay struct {
	signals <-chan os.Signal
	jobs    chan os.Signal
	witness *witness
}

func newRelay(signals <-chan os.Signal) *relay {
	r := &relay{signals: signals, jobs: make(chan os.Signal, 8)}
	if signals != nil {
		r.witness = newWitness()
		signal.Notify(r.jobs, syscall.SIGCHLD, syscall.SIGCONT)
	}
	return r
}

func (r *relay) close() {
	signal.Stop(r.jobs)
	r.witness.stop()
}

// run relays signals until wait returns. Signalling fails only if the program has just ended.
//
// A shell takes the terminal back as soon as its own child stops. So this process
// ignores Ctrl-Z, and stops only once the program has: a pager first restores the
// terminal, and an editor reads Ctrl-Z as a key and stops itself.
func (r *relay) run(wait func() error, program *os.Process) error {
	ended := make(chan error, 1)
	go func() { ended <- wait() }()
	controlled := r.signals != nil && hasTerminal()
	suspended := false
	allowSuspend := func() {}
	if controlled {
		allowSuspend = ignoreSuspend() // Not earlier, or the program would inherit it.
	}
	defer func() { allowSuspend() }()
	for {
		select {
		case err := <-ended:
			return err
		case s := <-r.signals:
			old := r.witness
			r.witness = newWitness()
			group, _ := unix.Getpgid(program.Pid)
			sentToGroup := old.stop() == s
			if !sentToGroup || group != unix.Getpgrp() {
				_ = program.Signal(s)
			}
		case s := <-r.jobs:
			if s == syscall.SIGCHLD && controlled && !suspended && stopped(program.Pid) {
				allowSuspend()
				suspended = unix.Kill(0, syscall.SIGTSTP) == nil
			} else if s == syscall.SIGCONT && suspended {
				suspended = false
				allowSuspend = ignoreSuspend()
				if stopped(program.Pid) {
					_ = program.Signal(s)
				}
			}
		}
	}
}

func hasTerminal() bool {
	tty, err := os.Open("/dev/tty")
	return err == nil && tty.Close() == nil
}

// witness is an idle process in this group. If a signal has killed it, that signal was sent to the whole group.
type witness struct {
	cmd   *osexec.Cmd
	input io.Closer
}

// newWitness returns nil if it cannot start one, and then every signal is passed on.
func newWitness() *witness {
	cmd := osexec.Command("/bin/sh", "-c", "ulimit -c 0; exec cat")
	cmd.Dir = "/"
	input, err := cmd.StdinPipe()
	if err != nil || cmd.Start() != nil {
		return nil
	}
	return &witness{cmd, input}
}

// stop ends the witness, and returns the signal that had killed it, if any.
func (w *witness) stop() os.Signal {
	if w == nil {
		return nil
	}
	_ = w.input.Close()
	_ = w.cmd.Process.Signal(syscall.SIGCONT) // It cannot end while it is stopped.
	_ = w.cmd.Wait()
	if w.cmd.ProcessState != nil {
		if n, ok := killedBy(w.cmd.ProcessState); ok {
			return n
		}
	}
	return nil
}
