package server

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"sync/atomic"

	"github.com/snap/snap/internal/sockowner"
)

// ownerKey holds an *atomic.Bool, which is set once a connection is known to be the owner's.
type ownerKey struct{}

// rememberOwner lets the requests of one connection share one check of its owner.
func rememberOwner(ctx context.Context, _ net.Conn) context.Context {
	return context.WithValue(ctx, ownerKey{}, new(atomic.Bool))
}

// ownerOnly keeps other users out of a server that has no tokens, as loopback is open to them all.
func (s *Server) ownerOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if len(s.options.Tokens) == 0 && r.URL.Path != "/healthz" {
			if err := checkOwner(r); err != nil {
				fail(w, err)
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}

// checkOwner refuses a request over TCP unless the user who runs the server sent it.
func checkOwner(r *http.Request) error {
	const hint = "start the server with --tokens to let others use it"
	local, overTCP := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	if !overTCP {
		return nil // It is a call within this process, or came through a Unix socket, which has permissions.
	}
	verified, remembers := r.Context().Value(ownerKey{}).(*atomic.Bool)
	if remembers && verified.Load() {
		return nil
	}
	same := false
	client, err := netip.ParseAddrPort(r.RemoteAddr)
	if err == nil {
		same, err = sockowner.IsSameUser(r.Context(), client, local.AddrPort())
	}
	if err != nil {
		return refusal{status: http.StatusForbidden, message: fmt.Sprintf("cannot tell which user is calling: %v", err), hint: hint}
	}
	if !same {
		return refusal{status: http.StatusForbidden, message: "this server has no tokens, so it answers only the user who started it", hint: hint}
	}
	if remembers {
		verified.Store(true)
	}
	return nil
}
