package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"syscall"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/mount"
)

// exitCode is the kind of the command line's own errors. Returned by itself,
// it ends a command that has already said all there is to say.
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

// fail returns an error that ends the command with exit code 1. Its hint is set with Advise, and
// may name commands, in backticks and starting with "snap", since no other surface sees it.
func fail(format string, args ...any) *fault.Error { return fault.New(exitFailed, format, args...) }

// usage is fail for a command line that is wrong.
func usage(format string, args ...any) *fault.Error { return fault.New(exitUsage, format, args...) }

type errorJSON struct {
	wire.Failure
	ExitCode exitCode `json:"exit_code"`
}

// showError is the one place where errors are shown. It returns the exit code.
func (ui *console) showError(err error) int {
	code, silent := err.(exitCode) //nolint:errorlint // One that is wrapped comes with a message.
	switch {
	case err == nil, errors.Is(err, term.ErrPagerQuit):
		return 0
	case silent:
		return int(code)
	case errors.Is(err, syscall.EPIPE):
		return int(exitClosedPipe)
	}
	e := describe(err)
	e.Error = wire.Text(ui.env.forDisplay(string(e.Error)))
	e.Hint = wire.Text(ui.env.forDisplay(string(e.Hint)))
	if ui.json {
		ui.stderr(func(o *term.Output) { o.JSON(e) })
		return int(e.ExitCode)
	}
	ui.note(term.Red, "error", string(e.Error))
	if e.Hint != "" {
		ui.note(term.Cyan, "hint", string(e.Hint))
	}
	return int(e.ExitCode)
}

// describe gives an error its hint and its exit code.
func describe(err error) errorJSON {
	e := errorJSON{Failure: wire.FailureOf(err), ExitCode: exitFailed}
	e.Hint = wire.Text(hintFor(err))
	e.Next = nextstep.Step{} // The command line's JSON has only the words.
	if code, ok := errors.AsType[exitCode](err); ok {
		e.ExitCode = code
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

// withCode returns an error that reads as e does, and ends the command with code.
func (e errorJSON) withCode(code exitCode) error {
	return fault.New(code, "%s", e.Error).Advise("%s", e.Hint)
}

// hintFor words the next step after err as what to type, or returns "".
func hintFor(err error) string {
	if remote, ok := errors.AsType[*wire.RemoteError](err); ok {
		// A server of another version may name a step that this one does not know, or none.
		return cmp.Or(hints.Of(remote.Failure.Next), string(remote.Failure.Hint))
	}
	hint := hints.Of(fault.NextStep(err))
	if hint == "" {
		return mountHint(err)
	}
	return hint
}

// mountHint is the way past an error of package mount, or "".
func mountHint(err error) string {
	switch {
	case errors.Is(err, mount.ErrNoFUSE):
		return "`snap checkout REV DIR` writes a snapshot out as plain files, and needs no FUSE"
	case errors.Is(err, mount.ErrInUse):
		return "leave the folder in every shell, and end the programs that have files open in it"
	}
	return ""
}
