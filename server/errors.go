package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"syscall"

	"github.com/snap/snap/internal/script"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/refs"
	"github.com/snap/snap/repo"
)

// refusal is an error that the server words itself.
type refusal struct {
	status        int
	message, hint string
}

func (r refusal) Error() string { return r.message }

// bodyError is a request that did not arrive whole.
type bodyError struct{ error }

func (e bodyError) Error() string { return "the request's body broke off: " + e.error.Error() }
func (e bodyError) Unwrap() error { return e.error }

// describe gives an error its reply and HTTP status.
func describe(err error) (wire.Failure, int) {
	if r, ok := errors.AsType[refusal](err); ok {
		return wire.Failure{Error: wire.Text(r.message), Hint: wire.Text(r.hint)}, r.status
	}
	if large, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return wire.Failure{
			Error: wire.Text(fmt.Sprintf("the request's body is over the limit of %d bytes", large.Limit)),
			Hint:  "a large file streams to PUT /api/fs/content/PATH, up to the server's --max-upload",
		}, http.StatusRequestEntityTooLarge
	}
	f := wire.FailureOf(err)
	_, broken := errors.AsType[bodyError](err)
	is := func(kinds ...error) bool {
		return slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) })
	}
	switch {
	case is(repo.ErrDenied):
		return f, http.StatusForbidden
	case is(refs.ErrCollected):
		return f, http.StatusPreconditionFailed
	case broken && is(os.ErrDeadlineExceeded):
		return f, http.StatusRequestTimeout
	case broken, is(repo.ErrInvalid, syscall.EISDIR, syscall.ENOTDIR, syscall.EPERM):
		return f, http.StatusBadRequest
	case is(repo.ErrNotFound):
		return f, http.StatusNotFound
	case f.Rejection != nil, f.Conflicts != nil, is(repo.ErrExists, repo.ErrBusy, repo.ErrDirty, refs.ErrRaced):
		return f, http.StatusConflict
	case is(script.ErrBusy):
		return f, http.StatusTooManyRequests
	case is(syscall.ENOSPC, syscall.EDQUOT):
		return f, http.StatusInsufficientStorage
	case is(context.Canceled):
		return f, http.StatusServiceUnavailable
	}
	return f, http.StatusInternalServerError
}

func fail(w http.ResponseWriter, err error) {
	f, status := describe(err)
	noteFailure(w, string(f.Error))
	reply(w, status, wire.Encode(f))
}

func reply(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(body, '\n')) // If the client has gone, there is nobody to tell.
}
