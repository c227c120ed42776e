package fault

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"github.com/snap/snap/internal/nextstep"
)

// The kinds of failure. Package repo repeats them, and says what each means.
var (
	ErrNotFound     = fs.ErrNotExist
	ErrExists       = fs.ErrExist
	ErrInvalid      = fs.ErrInvalid
	ErrDenied       = errors.New("not allowed")
	ErrNotWorkspace = errors.New("not a working directory")
	ErrFormat       = errors.New("unknown store format")
	ErrUnchanged    = errors.New("nothing has changed")
	ErrDirty        = errors.New("uncommitted changes are in the way")
	ErrBusy         = errors.New("something else is under way")
	ErrUnreadable   = errors.New("a file cannot be read")
	ErrDamaged      = errors.New("the store is damaged")
	ErrIncomplete   = errors.New("some files were not written")
)

// Error is a failure, with the way past it.
type Error struct {
	Kind    error // One of the kinds above, the error that caused it, or both joined. It may be nil.
	Message string
	Next    nextstep.Step
}

// New returns a failure with no next step.
func New(kind error, format string, args ...any) *Error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// Wrap returns a failure that has the message of err, and is both of that kind and err.
func Wrap(kind, err error) *Error {
	return &Error{Kind: errors.Join(kind, err), Message: err.Error()}
}

// Invalid gives a lower layer's complaint about input the kind [ErrInvalid]. It returns nil for nil.
func Invalid(err error) error {
	if err == nil {
		return nil
	}
	return Wrap(ErrInvalid, err)
}

// Try sets the next step to an action, and returns e.
func (e *Error) Try(action nextstep.Action, args ...string) *Error {
	e.Next = nextstep.Do(action, args...)
	return e
}

// Advise sets the next step to words that suit every surface, and returns e.
func (e *Error) Advise(format string, args ...any) *Error {
	e.Next = nextstep.Say(format, args...)
	return e
}

// Then sets the next step, and returns e.
func (e *Error) Then(step nextstep.Step) *Error {
	e.Next = step
	return e
}

func (e *Error) Error() string { return e.Message }
func (e *Error) Unwrap() error { return e.Kind }

// NextStep returns the outermost step that err carries, or else one that suits its kind.
func NextStep(err error) nextstep.Step {
	if step := carried(err); !step.IsZero() {
		return step
	}
	switch {
	case errors.Is(err, ErrDamaged):
		return nextstep.Do(nextstep.CheckStore)
	case errors.Is(err, syscall.ENOTCONN):
		return nextstep.Do(nextstep.Remount)
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return nextstep.Do(nextstep.FreeSpace)
	}
	return nextstep.Step{}
}

// carried searches the errors that err wraps, in the order of [errors.As].
func carried(err error) nextstep.Step {
	//nolint:errorlint // This is the walk itself, which must go past an Error that has no step.
	switch e := err.(type) {
	case *Error:
		if !e.Next.IsZero() {
			return e.Next
		}
		return carried(e.Kind)
	case interface{ Unwrap() error }:
		return carried(e.Unwrap())
	case interface{ Unwrap() []error }:
		for _, inner := range e.Unwrap() {
			if step := carried(inner); !step.IsZero() {
				return step
			}
		}
	}
	return nextstep.Step{}
}

// Is reports whether err is, or wraps, an E.
func Is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// IsReadOnly reports whether err says that this user may not write somewhere.
func IsReadOnly(err error) bool {
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS)
}
