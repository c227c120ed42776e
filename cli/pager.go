package cli

import (
	"cmp"
	"errors"
	"io"
	"os/exec"
	"slices"
	"syscall"
)

var errPagerQuit = errors.New("the pager has quit")

// pager starts with the first write, so that a command with nothing to show opens none.
type pager struct {
	command string
	cmd     *exec.Cmd
	in      io.WriteCloser
}

// page sends the rest of stdout through the user's pager, if it leads to a terminal.
func (a *app) page() {
	if !a.out.terminal || a.noPager || a.json || a.pager != nil {
		return
	}
	settings, _ := a.settings() // Opening the store has reported a bad file.
	command := cmp.Or(a.getenv("SNAP_PAGER"), settings.Pager, a.getenv("PAGER"))
	if command == "" {
		command, _ = exec.LookPath("less")
	}
	if command == "" || command == "cat" {
		return
	}
	cmd := exec.Command("/bin/sh", "-c", command)
	cmd.Env = slices.Concat([]string{"LESS=FRX", "LV=-c"}, a.env.Environ) // The user's come last, and win.
	cmd.Dir, cmd.Stdout, cmd.Stderr = a.cwd, a.env.Stdout, a.env.Stderr
	a.pager = &pager{command: command, cmd: cmd}
}

func (p *pager) Write(data []byte) (n int, err error) {
	if p.in == nil {
		if p.in, err = p.cmd.StdinPipe(); err == nil {
			err = p.cmd.Start()
		}
		if err != nil {
			return 0, p.broken()
		}
	}
	if n, err = p.in.Write(data); errors.Is(err, syscall.EPIPE) {
		err = errPagerQuit
	}
	return n, err
}

// wait returns once the reader has left the pager.
func (p *pager) wait() error {
	if p.cmd.Process == nil {
		return nil
	}
	// How a pager ends is its own affair, unless the shell could not run it.
	_, _ = p.in.Close(), p.cmd.Wait()
	if code := p.cmd.ProcessState.ExitCode(); code == 126 || code == 127 {
		return p.broken()
	}
	return nil
}

func (p *pager) broken() error {
	return fail("cannot run the pager %q", p.command).try("correct SNAP_PAGER, core.pager or PAGER, or pass --no-pager")
}
