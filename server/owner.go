package server

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"sync/atomic"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/sockowner"
	"github.com/snap/snap/repo"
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
		if !s.hasTokens() && r.URL.Path != "/healthz" {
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
	same, err := isFromSameUser(r, local)
	if err != nil {
		return fault.New(repo.ErrDenied, "cannot tell which user is calling: %v", err).Advise(hint)
	}
	if !same {
		return fault.New(repo.ErrDenied, "this server has no tokens, so it answers only the user who started it").
			Advise(hint)
	}
	if remembers {
		verified.Store(true)
	}
	return nil
}

func isFromSameUser(r *http.Request, local *net.TCPAddr) (bool, error) {
	client, err := netip.ParseAddrPort(r.RemoteAddr)
	if err != nil {
		return false, err
	}
	return sockowner.IsSameUser(r.Context(), client, local.AddrPort())
}
