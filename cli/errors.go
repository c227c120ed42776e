package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"syscall"

	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/repo"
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
	Error    wire.Text `json:"error"`
	Hint     wire.Text `json:"hint,omitempty"`
	ExitCode exitCode  `json:"exit_code"`
	Label    wire.Text `json:"label,omitempty"`
	*wire.Rejection
	Kept      *wire.Version  `json:"kept,omitempty"`
	Conflicts []conflictJSON `json:"conflicts,omitempty"`
	RequestID wire.Text      `json:"request_id,omitempty"`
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
	if e.Hint = wire.Text(a.rename(string(e.Hint))); a.json {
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
	e := errorJSON{Error: wire.Text(err.Error()), Hint: wire.Text(cmp.Or(repo.Hint(err), mountHint(err))), ExitCode: exitFailed}
	if f, ok := errors.AsType[*failure](err); ok {
		e.Hint, e.ExitCode = wire.Text(f.hint), f.code
	}
	if rejected, ok := errors.AsType[*repo.RejectedError](err); ok {
		e.ExitCode, e.Label, e.Rejection, e.Kept = exitMoved, wire.Text(rejected.Label), wire.RejectionOf(rejected), wire.VersionOf(rejected.Kept)
	}
	if conflict, ok := errors.AsType[*repo.ConflictError](err); ok {
		e.ExitCode, e.Conflicts = exitConflicts, wire.List(conflict.Conflicts, conflictOf)
	}
	if ambiguous, ok := errors.AsType[*repo.AmbiguousError](err); ok {
		e.RequestID = wire.Text(ambiguous.RequestID)
	}
	if errors.Is(err, context.Canceled) {
		// A wrapped one says how far the work had got.
		if e.ExitCode = exitInterrupted; errors.Unwrap(err) == nil {
			e.Error = "interrupted"
		}
	}
	return e
}
