package merge

import (
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/words"
)

// ConflictError reports paths or keys that a merge could not settle.
type ConflictError struct {
	Conflicts []Conflict

	message string
	next    nextstep.Step
}

// NewConflictError returns the error for conflicts.
func NewConflictError(conflicts []Conflict, message string, step nextstep.Step) *ConflictError {
	return &ConflictError{Conflicts: conflicts, message: message, next: step}
}

func (e *ConflictError) Error() string { return e.message }

// Unwrap returns the same failure with its next step, for repo.Hint.
func (e *ConflictError) Unwrap() error { return fault.New(nil, "%s", e.message).Then(e.next) }

// NameConflicts quotes the paths of the first few conflicts, for a message.
func NameConflicts(conflicts []Conflict) string {
	paths := make([]string, len(conflicts))
	for i, c := range conflicts {
		paths[i] = c.Path
	}
	return words.SomeQuoted(paths)
}
