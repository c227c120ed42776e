package wire

import (
	"errors"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/repo"
)

// Failure is an error as JSON. Next is the step that gets past it, and Hint is that step in words.
type Failure struct {
	Error Text          `json:"error"`
	Hint  Text          `json:"hint,omitempty"`
	Next  nextstep.Step `json:"next,omitzero"`
	Label Text          `json:"label,omitempty"`
	*Rejection
	Kept      *Version       `json:"kept,omitempty"`
	Conflicts []ConflictName `json:"conflicts,omitempty"`
	RequestID Text           `json:"request_id,omitempty"`
	Warned
}

// ConflictName is a conflict without its content.
type ConflictName struct {
	Path Text               `json:"path"`
	Kind merge.ConflictKind `json:"kind"`
	Key  bool               `json:"key,omitempty"`
}

// ConflictNameOf translates c.
func ConflictNameOf(c repo.Conflict) ConflictName {
	return ConflictName{Path: Text(c.Path), Kind: c.Kind, Key: c.Key}
}

// FailureOf translates an error of the kernel, or unwraps one that a [Client] received.
// The hint is worded for a caller of HTTP or MCP. Another surface words Next itself.
func FailureOf(err error) Failure {
	if remote, ok := errors.AsType[*RemoteError](err); ok {
		return remote.Failure
	}
	f := Failure{Error: Text(err.Error()), Next: fault.NextStep(err)}
	f.Hint = Text(hints.Of(f.Next))
	if rejected, ok := errors.AsType[*repo.RejectedError](err); ok {
		f.Label = Text(rejected.Label)
		f.Rejection = RejectionOf(rejected)
		f.Kept = VersionOf(rejected.Kept)
	}
	if conflict, ok := errors.AsType[*repo.ConflictError](err); ok {
		f.Conflicts = List(conflict.Conflicts, ConflictNameOf)
	}
	if ambiguous, ok := errors.AsType[*repo.AmbiguousError](err); ok {
		f.RequestID = Text(ambiguous.RequestID)
	}
	if warned, ok := errors.AsType[warnedError](err); ok {
		f.Warned = warned.Warned
	}
	return f
}
