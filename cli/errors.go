package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"syscall"

	"github.com/snap/snap/internal/wire"
)

// exitCode, as an error, ends a command that has already said all there is to say.
type exitCode int

const (
	exitFailed      exitCode = 1
	exitUsage       exitCode = 2
	exitMoved       exitCode = 3
	exitConflicts   exitCode = 4
	exitInterrupted exitCode = 128 + exitCode(syscall.SIGINT)
	exitClosedPipe  exitCode = 128 + exitCode(syscall.SIGPIPE)
)

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// failure is an error that the command line words itself.
type failure struct {
	code          exitCode
	message, hint string
}

func fail(format string, args ...any) *failure {
	return &failure{code: exitFailed, message: fmt.Sprintf(format, args...)}
}

func usage(format string, args ...any) *failure {
	return &failure{code: exitUsage, message: fmt.Sprintf(format, args...)}
}

// try sets the next step. Commands in it stand in backticks and start with "snap".
func (f *failure) try(format string, args ...any) *failure {
	f.hint = fmt.Sprintf(format, args...)
	return f
}

func (f *failure) Error() string { return f.message }

type errorJSON struct {
	wire.Failure
	ExitCode exitCode `json:"exit_code"`
}

// report is the one place where errors are shown. It returns the exit code.
func (a *app) report(err error) int {
	code, silent := errors.AsType[exitCode](err)
	switch {
	case err == nil, errors.Is(err, errPagerQuit):
		return 0
	case silent:
		return int(code)
	case errors.Is(err, syscall.EPIPE):
		return int(exitClosedPipe)
	}
	e := describe(err)
	e.Error, e.Hint = wire.Text(a.reword(string(e.Error))), wire.Text(a.reword(string(e.Hint)))
	if a.json {
		a.stderr(func(o *output) { o.json(e) })
		return int(e.ExitCode)
	}
	a.note(red, "error", string(e.Error))
	if e.Hint != "" {
		a.note(cyan, "hint", string(e.Hint))
	}
	return int(e.ExitCode)
}

func describe(err error) errorJSON {
	e := errorJSON{wire.FailureOf(err), exitFailed}
	e.Hint = cmp.Or(e.Hint, wire.Text(mountHint(err)))
	if f, ok := errors.AsType[*failure](err); ok {
		e.Hint, e.ExitCode = wire.Text(f.hint), f.code
	}
	switch {
	case e.Rejection != nil:
		e.ExitCode = exitMoved
	case e.Conflicts != nil:
		e.ExitCode = exitConflicts
	case errors.Is(err, context.Canceled):
		// A wrapped one says how far the work had got.
		e.ExitCode = exitInterrupted
		if errors.Unwrap(err) == nil {
			e.Error = "interrupted"
		}
	}
	return e
}
