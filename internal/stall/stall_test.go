package stall

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"testing"
	"time"
)

func TestAnotherRequestsCancellationIsNotTheCallers(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNotModified) }))
	defer server.Close()
	get := func(ctx context.Context, trace *httptrace.ClientTrace) error {
		r, err := http.NewRequestWithContext(httptrace.WithClientTrace(ctx, trace), http.MethodGet, server.URL, nil)
		if err != nil {
			return err
		}
		reply, err := Do(r, time.Hour, server.Client().Do)
		if err != nil {
			return err
		}
		return reply.Body.Close()
	}

	// The first request is held at the moment when its connection is free and its reply is undelivered.
	free, ended := make(chan struct{}), make(chan struct{})
	defer close(ended)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	first := make(chan error, 1)
	go func() {
		first <- get(ctx, &httptrace.ClientTrace{PutIdleConn: func(error) {
			close(free)
			<-ended
		}})
	}()
	<-free
	second := get(t.Context(), &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) { cancel() }})

	if err := <-first; !errors.Is(err, context.Canceled) {
		t.Errorf("the cancelled request: got %v", err)
	}
	if !errors.Is(second, ErrCut) {
		t.Errorf("the other request: got %v, want %v", second, ErrCut)
	}
}
