// Package stall ends HTTP requests in which no byte moves. A deadline for the
// whole request could not tell a dead server from a large pack on a slow line.
package stall

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"
)

// ErrStalled is the failure of such a request, or of a read of its reply.
var ErrStalled = errors.New("it stopped answering")

// ErrCut is the failure of a request whose connection was closed by the cancellation of another.
var ErrCut = errors.New("the connection was cut")

// Do sends r with do, and ends it once limit passes with nothing sent or received.
func Do(r *http.Request, limit time.Duration, do func(*http.Request) (*http.Response, error)) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(r.Context())
	timer := time.AfterFunc(limit, func() { cancel(ErrStalled) })
	dog := &watchdog{
		ctx:  ctx,
		feed: func() { timer.Reset(limit) },
		stop: func() {
			timer.Stop()
			cancel(nil)
		},
	}
	r = r.WithContext(ctx)
	if r.Body != nil && r.Body != http.NoBody {
		// Sending counts as progress, but the end of the body is not the end of the request.
		r.Body = watchedBody{r.Body, &watchdog{ctx: ctx, feed: dog.feed, stop: func() {}}}
	}
	reply, err := do(r)
	if err != nil {
		defer dog.stop()
		return nil, dog.classify(err)
	}
	reply.Body = watchedBody{reply.Body, dog}
	return reply, nil
}

type watchdog struct {
	ctx        context.Context
	feed, stop func()
}

// classify keeps a stall, or the end of another request, from passing for the caller's cancellation, which is not retried.
//
// When a reply has no body, net/http hands its connection to the next request before the first has
// heard the reply. If the first is cancelled just then, the connection is closed, and the second fails
// with the first's error.
func (d *watchdog) classify(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(context.Cause(d.ctx), ErrStalled):
		return ErrStalled
	case d.ctx.Err() == nil && errors.Is(err, context.Canceled):
		return ErrCut
	}
	return err
}

type watchedBody struct {
	io.ReadCloser
	dog *watchdog
}

func (b watchedBody) Read(p []byte) (int, error) {
	b.dog.feed()
	n, err := b.ReadCloser.Read(p)
	return n, b.dog.classify(err)
}

func (b watchedBody) Close() error {
	defer b.dog.stop()
	return b.ReadCloser.Close()
}
