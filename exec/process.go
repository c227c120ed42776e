package exec

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	osexec "os/exec"
	"slices"
	"syscall"
	"time"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/sandbox"
)

// outputGrace is how long a stream that is not a file stays open for children that outlive the program.
const outputGrace = 5 * time.Second

// Process is a command that is ready to run once.
type Process struct {
	command Command
	path    string
	sandbox *sandbox.Sandbox
	temp    string
}

// Prepare finds the program and builds its sandbox, in which the folder root is
// writable and the folder store is out of reach. Close the result.
func Prepare(c Command, root, store string) (*Process, error) {
	return prepare(c, root, store, nil)
}

// prepare is [Prepare] with more paths to put out of reach.
func prepare(c Command, root, store string, hidden []string) (*Process, error) {
	if len(c.Args) == 0 {
		return nil, newError(ExitFailed, errors.New("no program was named"), nextstep.Say("give the command and its arguments"))
	}
	if c.Warn == nil {
		c.Warn = func(string) {}
	}
	// Of two entries with one name, the later counts.
	c.Env = slices.Clone(c.Env)
	if !sameFile(getenv(c.Env, "PWD"), c.Dir) {
		c.Env = append(c.Env, "PWD="+c.Dir)
	}
	path, err := find(c)
	if err != nil {
		return nil, err
	}
	p := &Process{command: c, path: path}
	if c.Sandbox != nil {
		if err := p.confine(root, store, hidden); err != nil {
			p.Close()
			return nil, sandboxError(err)
		}
	}
	return p, nil
}

// Run runs the program and returns its exit code, which is 128+n if signal n
// ended it. There is a code to report even when there is an error.
func (p *Process) Run() (int, error) {
	c := p.command
	cmd := p.cmd()
	if c.Starting != nil {
		c.Starting()
	}
	relay := newRelay(c.Signals)
	defer relay.close()
	select {
	case s := <-c.Signals:
		if n, ok := s.(syscall.Signal); ok {
			return 128 + int(n), nil // It came too early for the program to get it.
		}
	default:
	}
	wait, err := p.sandbox.Start(cmd)
	if err != nil {
		e := startError(c.Args[0], err)
		return e.ExitCode, e
	}
	return outcome(cmd, relay.run(wait, cmd.Process))
}

// runApart is [Process.Run] in a session of its own, which has no terminal. All its processes are killed when the program or ctx ends.
func (p *Process) runApart(ctx context.Context) (int, error) {
	cmd := p.cmd()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	wait, err := p.sandbox.Start(cmd)
	if err != nil {
		e := startError(cmd.Args[0], err)
		return e.ExitCode, e
	}
	kill := func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) } // They may all have ended.
	defer kill()
	defer context.AfterFunc(ctx, kill)()
	return outcome(cmd, wait())
}

func (p *Process) cmd() *osexec.Cmd {
	c := p.command
	return &osexec.Cmd{
		Path: p.path, Args: c.Args, Dir: c.Dir, Env: c.Env,
		Stdin: c.Stdin, Stdout: c.Stdout, Stderr: c.Stderr, WaitDelay: outputGrace,
	}
}

// outcome is the exit code of a command that has been waited for.
func outcome(cmd *osexec.Cmd, err error) (int, error) {
	if cmd.ProcessState == nil {
		return ExitFailed, err
	}
	if _, exited := errors.AsType[*osexec.ExitError](err); exited || errors.Is(err, osexec.ErrWaitDelay) {
		err = nil
	}
	if n, ok := killedBy(cmd.ProcessState); ok {
		return 128 + int(n), err
	}
	return cmd.ProcessState.ExitCode(), err
}

// Close removes the temporary folder. It may be called again.
func (p *Process) Close() {
	if p.sandbox != nil {
		_ = p.sandbox.Close() // It holds no data.
	}
	if p.temp != "" {
		if err := disk.RemoveTree(p.temp); err != nil {
			p.command.Warn("the command's temporary folder is left behind: " + err.Error())
		}
	}
	p.sandbox = nil
	p.temp = ""
	p.path = "" // With no path, nothing can run unconfined.
}

func killedBy(state *os.ProcessState) (syscall.Signal, bool) {
	status, _ := state.Sys().(syscall.WaitStatus)
	return status.Signal(), status.Signaled()
}

func startError(name string, err error) *Error {
	cause, ok := errors.AsType[*fs.PathError](err)
	if !ok || cause.Op != "fork/exec" {
		return sandboxError(err)
	}
	failure := fmt.Errorf("cannot run %s: %w", name, cause.Err)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return newError(ExitNotFound, failure, nextstep.Say("the interpreter that it names is missing; check its #! line"))
	case errors.Is(err, syscall.ENOEXEC):
		return newError(ExitNotExecutable, failure, nextstep.Say("a script needs a first line such as #!/bin/sh"))
	case errors.Is(err, fs.ErrPermission):
		return newError(ExitNotExecutable, failure, nextstep.Do(nextstep.AllowInterpreter))
	}
	return newError(ExitNotExecutable, failure, nextstep.Step{})
}
