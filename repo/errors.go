package repo

import (
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/refs"
)

// The kinds of refusal, for [errors.Is]. After any of them but ErrIncomplete, nothing has changed.
var (
	ErrNotFound     = fault.ErrNotFound     // no such store, revision, label, path or key
	ErrExists       = fault.ErrExists       // the name is taken
	ErrInvalid      = fault.ErrInvalid      // the request is malformed or past a limit
	ErrDenied       = fault.ErrDenied       // by a policy or a token
	ErrNotWorkspace = fault.ErrNotWorkspace // the path is in no working directory
	ErrFormat       = fault.ErrFormat       // this version cannot read it
	ErrUnchanged    = fault.ErrUnchanged    // there is nothing to publish
	ErrDirty        = fault.ErrDirty        // uncommitted changes are in the way
	ErrBusy         = fault.ErrBusy         // a merge or an action must end first
	ErrUnreadable   = fault.ErrUnreadable   // a working file cannot be read
	ErrDamaged      = fault.ErrDamaged      // the store lacks something, or holds it wrongly
	ErrIncomplete   = fault.ErrIncomplete   // some files were not written; the rest were, and the result says which
)

type (
	// RejectedError reports a Label that is not where a move needed it to be, but at Current.
	// Kept is the commit that could not be published.
	RejectedError = refs.RejectedError
	// ConflictError reports the Conflicts that a merge could not settle.
	ConflictError = merge.ConflictError
	// AmbiguousError reports a move that may or may not have landed. [Store.Receipt] of its RequestID tells which.
	AmbiguousError = refs.AmbiguousError
)

// Hint returns the next step after err in plain words, or "".
func Hint(err error) string { return fault.NextStep(err).String() }
