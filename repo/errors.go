package repo

import (
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"syscall"

	"github.com/snap/snap/internal/bucket"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/peer"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/reflog"
)

// The kinds of refusal, for [errors.Is]. After any of them but ErrIncomplete, nothing has changed.
var (
	ErrNotFound     = fs.ErrNotExist // no such store, revision, label, path or key
	ErrExists       = fs.ErrExist    // the name is taken
	ErrInvalid      = fs.ErrInvalid  // the request is malformed or past a limit
	ErrDenied       = peer.ErrDenied // by a policy or a token
	ErrNotWorkspace = errors.New("not a working directory")
	ErrFormat       = errors.New("unknown store format")
	ErrUnchanged    = errors.New("nothing has changed") // there is nothing to publish
	ErrDirty        = errors.New("uncommitted changes are in the way")
	ErrBusy         = errors.New("something else is under way") // a merge or an action must end first
	ErrUnreadable   = errors.New("a file cannot be read")
	ErrDamaged      = objects.ErrDamaged
	ErrIncomplete   = errors.New("some files were not written") // the rest were, and the result says which
)

// refusal is an error of one of the kinds above, with the way past it.
type refusal struct {
	kind    error
	message string
	hint    string
}

func refuse(kind error, format string, args ...any) *refusal {
	return &refusal{kind: kind, message: fmt.Sprintf(format, args...)}
}

func (e *refusal) try(format string, args ...any) *refusal {
	e.hint = fmt.Sprintf(format, args...)
	return e
}

func (e *refusal) Error() string { return e.message }
func (e *refusal) Unwrap() error { return e.kind }

// invalid gives a lower layer's complaint about input the kind ErrInvalid.
func invalid(err error) error {
	if err == nil {
		return nil
	}
	return refuse(errors.Join(ErrInvalid, err), "%v", err)
}

// RejectedError reports a label that is not where a move needed it to be.
type RejectedError struct {
	Label   string
	Current Revision // the head; zero if the label does not exist
	Kept    Revision // the commit that could not be published, now an unlabelled result

	reason, hint string
}

func (e *RejectedError) Error() string { return fmt.Sprintf("label %q %s", e.Label, e.reason) }

// ConflictError reports paths or keys that a merge could not settle.
type ConflictError struct {
	Conflicts []Conflict

	message, hint string
}

func (e *ConflictError) Error() string { return e.message }

// AmbiguousError reports a move that may or may not have landed. [Store.Receipt] tells which.
type AmbiguousError struct {
	RequestID string
	Err       error
}

func (e *AmbiguousError) Error() string { return fmt.Sprintf("request %s: %v", e.RequestID, e.Err) }
func (e *AmbiguousError) Unwrap() error { return e.Err }

// Hint returns the next step after err, or "". Commands in it stand in backticks and start with "snap".
func Hint(err error) string {
	if e, ok := errors.AsType[*refusal](err); ok && e.hint != "" {
		return e.hint
	}
	if e, ok := errors.AsType[*bucket.Error](err); ok && e.Hint != "" && !is[*AmbiguousError](err) {
		return e.Hint
	}
	if e, ok := errors.AsType[*peer.Error](err); ok && e.Hint != "" && !is[*AmbiguousError](err) {
		return e.Hint
	}
	if e, ok := errors.AsType[*RejectedError](err); ok {
		return e.hint
	}
	if e, ok := errors.AsType[*ConflictError](err); ok {
		return e.hint
	}
	if e, ok := errors.AsType[*AmbiguousError](err); ok {
		return fmt.Sprintf("`snap receipt %s` tells whether it landed", e.RequestID)
	}
	switch {
	case is[*objects.MissingError](err), is[*objects.CorruptError](err):
		return "the store is damaged; `snap fsck` says what is affected and what helps"
	case is[*reflog.DamagedError](err):
		return "the store is damaged; `snap fsck --repair` keeps what is whole in that log"
	case errors.Is(err, syscall.ENOTCONN):
		return "if this is a mount whose server has stopped, nothing is lost: leave it, and mount it again; `snap mount` lists the mounts"
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return "free some space, then run the command again; `snap du` shows what `snap gc` would free"
	}
	return fault.NextStep(err).String()
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// some joins the first few of items for a message.
func some(items []string) string {
	const shown = 5
	if len(items) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
	}
	return strings.Join(items, ", ")
}

func quoted(items []string) (all []string) {
	for _, item := range items {
		all = append(all, strconv.Quote(item))
	}
	return all
}
