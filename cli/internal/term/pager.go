package term

import (
	"errors"
	"io"
	"os/exec"
	"slices"
	"syscall"

	"github.com/snap/snap/internal/fault"
)

// ErrPagerQuit means that the reader left the pager before the output ended. It is no failure.
var ErrPagerQuit = errors.New("the pager has quit")

// Pager starts with the first write, so that a command with nothing to show opens none.
type Pager struct {
	command string
	cmd     *exec.Cmd
	in      io.WriteCloser
}

// NewPager prepares to run a shell command in dir.
func NewPager(command, dir string, environ []string, stdout, stderr io.Writer) *Pager {
	cmd := exec.Command("/bin/sh", "-c", command)
	cmd.Env = slices.Concat([]string{"LESS=FRX", "LV=-c"}, environ) // The user's come last, and win.
	cmd.Dir = dir
	cmd.Stdout, cmd.Stderr = stdout, stderr
	return &Pager{command: command, cmd: cmd}
}

func (p *Pager) Write(data []byte) (n int, err error) {
	if p.in == nil {
		if p.in, err = p.cmd.StdinPipe(); err != nil {
			return 0, p.broken()
		}
		if err := p.cmd.Start(); err != nil {
			return 0, p.broken()
		}
	}
	if n, err = p.in.Write(data); errors.Is(err, syscall.EPIPE) {
		err = ErrPagerQuit
	}
	return n, err
}

// Wait returns once the reader has left the pager.
func (p *Pager) Wait() error {
	if p.cmd.Process == nil {
		return nil
	}
	// How a pager ends is its own affair, unless the shell could not run it.
	_ = p.in.Close()
	_ = p.cmd.Wait()
	if code := p.cmd.ProcessState.ExitCode(); code == 126 || code == 127 {
		return p.broken()
	}
	return nil
}

func (p *Pager) broken() error {
	return fault.New(nil, "cannot run the pager %q", p.command).Advise("correct SNAP_PAGER, core.pager or PAGER, or pass --no-pager")
}
