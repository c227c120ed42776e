// Package assert holds the checks that all of snap's tests share. A failure ends one test, never the package.
package assert

import (
	"errors"

	"github.com/snap/snap/internal/fault"
)

// T is what a check needs of a test. A property test has it too.
type T interface {
	Helper()
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// Must unwraps a result that the test is not about, as in Must(os.ReadFile(path))(t).
func Must[V any](value V, err error) func(T) V {
	return func(t T) V {
		t.Helper()
		NoError(t, err)
		return value
	}
}

// NoError ends the test if there is an error.
func NoError(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// ErrOf keeps only the error of a call.
func ErrOf[V any](_ V, err error) error { return err }

// Equal fails the test if the values differ, and lets it go on.
func Equal[V comparable](t T, what string, got, want V) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// Refused requires an error of one kind that says what to do next.
func Refused(t T, err, kind error) {
	t.Helper()
	step := fault.NextStep(err)
	if !errors.Is(err, kind) || step.IsZero() {
		t.Errorf("got %v with the next step %q, want %q with a next step", err, step, kind)
	}
}

// As returns the E that err wraps, and ends the test if there is none.
func As[E error](t T, err error) E {
	t.Helper()
	e, ok := errors.AsType[E](err)
	if !ok {
		t.Fatalf("got %v, want a %T", err, e)
	}
	return e
}
