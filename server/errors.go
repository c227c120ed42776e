package server

import (
	"context"
	"errors"
	"net/http"
	"os"
	"slices"
	"syscall"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/script"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/refs"
	"github.com/snap/snap/repo"
)

// The kinds of failure that only HTTP has.
var (
	errNoToken     = errors.New("no known token")
	errWrongMethod = errors.New("the wrong method")
	errBrokenBody  = errors.New("the request's body broke off")
)

// describe gives an error its reply and HTTP status.
func describe(err error) (wire.Failure, int) {
	if large, ok := errors.AsType[*http.MaxBytesError](err); ok {
		err := fault.New(nil, "the request's body is over the limit of %d bytes", large.Limit).
			Advise("a large file streams to PUT /api/fs/content/PATH, up to the server's --max-upload")
		return wire.FailureOf(err), http.StatusRequestEntityTooLarge
	}
	f := wire.FailureOf(err)
	is := func(kinds ...error) bool {
		return slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) })
	}
	switch {
	case is(errNoToken):
		return f, http.StatusUnauthorized
	case is(errWrongMethod):
		return f, http.StatusMethodNotAllowed
	case is(repo.ErrDenied):
		return f, http.StatusForbidden
	case is(refs.ErrCollected):
		return f, http.StatusPreconditionFailed
	case is(errBrokenBody) && is(os.ErrDeadlineExceeded):
		return f, http.StatusRequestTimeout
	case is(errBrokenBody, repo.ErrInvalid, syscall.EISDIR, syscall.ENOTDIR, syscall.EPERM):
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
