package fault

import (
	"errors"
	"strings"
)

// privateError is a failure whose message or next step may tell of private files.
type privateError struct {
	error
	public *Error
}

func (e privateError) Unwrap() error { return e.error }

// Private marks err as fit only for the owner of a working directory. Anyone else gets the
// message and the next step of public, through [Public]. It returns nil for nil.
func Private(err error, public *Error) error {
	if err == nil {
		return nil
	}
	return privateError{error: err, public: public}
}

// Public words err for a caller who may learn nothing of private files. Its kind stays the same.
func Public(err error) error {
	private, found := errors.AsType[privateError](err)
	if !found {
		return err
	}
	// Only what led up to it is kept, since a joined error may tell as much.
	before, _, found := strings.Cut(err.Error(), private.Error())
	if !found {
		before = ""
	}
	return &Error{Kind: err, Message: before + private.public.Message, Next: private.public.Next}
}
