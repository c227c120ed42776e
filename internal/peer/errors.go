package peer

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/refs"
)

// status is the kind of a server's refusal. It wraps the kind that the server meant by it.
type status int

func (s status) Error() string { return http.StatusText(int(s)) }

func (s status) Unwrap() error {
	switch s {
	case http.StatusBadRequest:
		return fault.ErrInvalid
	case http.StatusUnauthorized, http.StatusForbidden:
		return fault.ErrDenied
	case http.StatusNotFound:
		return fault.ErrNotFound
	case http.StatusConflict:
		return refs.ErrRaced
	case http.StatusPreconditionFailed:
		return refs.ErrCollected
	}
	return nil
}

// isRefusal reports whether the server turned a request down, and so did not carry it out.
func isRefusal(err error) bool {
	s, answered := errors.AsType[status](err)
	return answered && s < http.StatusInternalServerError
}

// failureBody is the JSON of a refusal.
type failureBody struct {
	Error string        `json:"error"`
	Hint  string        `json:"hint"`
	Next  nextstep.Step `json:"next"`
}

// nextStep prefers the step, which each surface can word for itself. An older server sends
// only the hint, and a newer one may name an action that this version does not know.
func (f failureBody) nextStep() nextstep.Step {
	switch {
	case f.Next.String() != "":
		return f.Next
	case f.Hint != "":
		return nextstep.Say("%s", f.Hint)
	}
	return nextstep.Step{}
}

// refusal is the error for a response that is no success.
func (c *Client) refusal(response *http.Response) error {
	var body failureBody
	_ = json.NewDecoder(io.LimitReader(response.Body, 64<<10)).Decode(&body) // A proxy's answer has only its status.
	if body.Error == "" {
		body.Error = response.Status
	}
	return fault.New(status(response.StatusCode), "%s: %s", c.name, body.Error).Then(body.nextStep())
}

// unreachable is the error for a request that got no whole answer.
func (c *Client) unreachable(ctx context.Context, err error) error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	kind := errors.Join(pack.ErrOffline, ctx.Err()) // A caller may test for its own deadline.
	return fault.New(kind, "cannot reach %s: %v", c.name, err).Try(nextstep.StartServer)
}
