package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/script"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/repo"
)

// guarded keeps out web pages, strangers and clients that stall.
//
// A browser marks a request from another site with Origin or Sec-Fetch-Site. With DNS rebinding a page
// counts as the same site, but its Host is then not loopback. A server with tokens accepts any Host,
// since such a page has no token.
func (s *Server) guarded(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Content-Security-Policy", "default-src 'none'; sandbox")
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		control := http.NewResponseController(w)
		w = &pacedWriter{w, pace{extend: control.SetWriteDeadline, stall: s.options.Stall}}
		_, stranger := s.caller(r.Header)
		_, overSocket := r.Context().Value(http.LocalAddrContextKey).(*net.UnixAddr)
		site := r.Header.Get("Sec-Fetch-Site")
		switch {
		case r.Header.Get("Origin") != "" || site != "" && site != "none":
			fail(w, fault.New(repo.ErrDenied, "a web page may not use this server"))
		case !s.hasTokens() && !overSocket && !isLoopback(r.Host):
			fail(w, fault.New(repo.ErrDenied, "the host %.100q is not this machine's loopback", r.Host).
				Advise("start the server with --tokens to reach it by another name"))
		case stranger != nil && r.URL.Path != "/healthz":
			w.Header().Set("WWW-Authenticate", `Bearer realm="snap"`)
			fail(w, stranger)
		default:
			if r.ContentLength != 0 {
				body := r.Body
				defer func() { r.Body = body }() // net/http looks at its own reader afterwards.
				r.Body = &pacedBody{body, pace{extend: control.SetReadDeadline, stall: s.options.Stall}}
			}
			next.ServeHTTP(w, r)
		}
	})
}

func isLoopback(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	address, err := netip.ParseAddr(name)
	return strings.EqualFold(name, "localhost") || err == nil && address.IsLoopback()
}

// admit names the caller to the kernel, unless its token does not allow the effect.
func (s *Server) admit(ctx context.Context, header http.Header, effect wire.Effect) (context.Context, error) {
	who, stranger := s.caller(header)
	if stranger != nil && header != nil && effect != wire.Reads { // guarded has turned strangers away, but the tokens may have changed since.
		return nil, stranger
	}
	if who.Labels != "" {
		ctx = ledger.WithPrefixes(ctx, strings.Split(who.Labels, ","))
	}
	if who.ReadOnly && effect != wire.Reads {
		return nil, fault.New(repo.ErrDenied, "the token %q is read-only", who.Name)
	}
	ctx = script.WithOwner(ctx, who.Secret) // Two tokens may have one name, but not one secret.
	return repo.WithActor(ctx, who.Name), nil
}

// stride is how many bytes earn a client more time.
const stride = 32 << 10

// pace allows a client the time stall for each stride. It counts only the time spent waiting for the client.
type pace struct {
	extend func(time.Time) error
	stall  time.Duration
	waited time.Duration
	moved  int
}

func (p *pace) move(transfer func([]byte) (int, error), data []byte) (int, error) {
	start := time.Now()
	_ = p.extend(start.Add(p.stall - p.waited)) // Only a recorder in a test has no deadline to set.
	n, err := transfer(data)
	p.waited += time.Since(start)
	p.moved += n
	if p.moved >= stride {
		p.waited = 0
		p.moved = 0
	}
	return n, err
}

type pacedBody struct {
	io.ReadCloser
	pace
}

func (b *pacedBody) Read(p []byte) (int, error) {
	n, err := b.move(b.ReadCloser.Read, p)
	if errors.Is(err, io.EOF) {
		// The body has all arrived. If the read deadline passed now, net/http would cancel the request's context.
		_ = b.extend(time.Time{})
		return n, err
	}
	if err != nil {
		return n, fmt.Errorf("%w: %w", errBrokenBody, err)
	}
	return n, nil
}

type pacedWriter struct {
	http.ResponseWriter
	pace
}

func (w *pacedWriter) Write(p []byte) (written int, err error) {
	for part := range slices.Chunk(p, stride) {
		n, err := w.move(w.ResponseWriter.Write, part)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

func (w *pacedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
