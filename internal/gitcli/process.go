package gitcli

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/snap/snap/internal/fault"
)

// Process is a git command that is running. The caller must call Wait or Close.
type Process struct {
	Stdin  io.WriteCloser
	Stdout *bufio.Reader

	wait func() error
	stop context.CancelFunc
}

// invocation is all that it takes to start git.
type invocation struct {
	dir    string
	env    []string
	global []string // The options that come before the command.
	args   []string
}

// RequireGit fails, saying what to install, if there is no git program.
func RequireGit() error {
	if _, err := exec.LookPath("git"); err != nil {
		return fault.New(ErrNoGit, "the git program is not installed").Advise("install git 2.35 or later, and put it on PATH")
	}
	return nil
}

func (in invocation) start(ctx context.Context) (*Process, error) {
	if err := RequireGit(); err != nil {
		return nil, err
	}
	running, stop := context.WithCancel(ctx)
	var stderr bytes.Buffer
	cmd := exec.CommandContext(running, "git", append(in.global, in.args...)...)
	cmd.Dir = in.dir
	cmd.Env = in.env
	cmd.Stderr = &stderr
	// On SIGTERM git removes its lock files.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 2 * time.Second
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	err := errors.Join(inErr, outErr)
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		stop()
		return nil, err
	}
	// A program that git started may outlive it, and hold the pipe open.
	context.AfterFunc(running, func() { _ = stdout.Close() })

	wait := func() error {
		defer stop()
		err := cmd.Wait()
		if err == nil || errors.Is(err, exec.ErrWaitDelay) { // An SSH master or a credential cache may stay behind.
			return nil
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			return &ExitError{Command: in.args[0], Code: exit.ExitCode(), Stderr: strings.TrimSpace(stderr.String())}
		}
		return err
	}
	return &Process{Stdin: stdin, Stdout: bufio.NewReaderSize(stdout, 64<<10), wait: sync.OnceValue(wait), stop: stop}, nil
}

// Wait ends the input, drops any output that is unread, and reports how git exited. It may be called again.
func (p *Process) Wait() error {
	_ = p.Stdin.Close() // It fails only if it is closed already.
	_, _ = io.Copy(io.Discard, p.Stdout)
	return p.wait()
}

// Close stops git, unless it has ended.
func (p *Process) Close() {
	p.stop()
	_ = p.Stdin.Close()
	_ = p.wait() // Whoever cares how it ended calls Wait.
}

// Pipe feeds git all of stdin, copies its output to stdout, and waits for it. stdin may be nil.
func (p *Process) Pipe(stdin io.Reader, stdout io.Writer) error {
	fed := make(chan error, 1)
	go func() {
		var err error
		if stdin != nil {
			_, err = io.Copy(p.Stdin, stdin)
		}
		if errors.Is(err, syscall.EPIPE) {
			err = nil // git has stopped reading, and its exit says why.
		}
		if err != nil {
			p.stop() // Part of the input must not pass for all of it.
		} else {
			_ = p.Stdin.Close()
		}
		fed <- err
	}()
	_, copyErr := io.Copy(stdout, p.Stdout)
	if copyErr != nil {
		p.stop()
	}
	feedErr := <-fed
	err := p.wait()
	switch {
	case feedErr != nil:
		return feedErr
	case copyErr != nil && !errors.Is(copyErr, os.ErrClosed):
		return copyErr
	case err != nil:
		return err
	}
	return copyErr
}

// Output is [Process.Pipe] into memory. It returns the output even if git fails.
func (p *Process) Output(stdin io.Reader) ([]byte, error) {
	var out bytes.Buffer
	err := p.Pipe(stdin, &out)
	return out.Bytes(), err
}
