package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/net/netutil"

	"github.com/snap/snap/internal/script"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/repo"
)

const (
	maxJSON        = 8 << 20
	maxHeader      = 64 << 10
	maxConnections = 2048
	defaultUpload  = 64 << 30

	headerTimeout = 10 * time.Second
	defaultStall  = 30 * time.Second
	idleTimeout   = 2 * time.Minute
	drainTimeout  = 30 * time.Second
)

// Options tunes a [Server]. The zero value serves this process's user, on loopback, with no log.
type Options struct {
	// Dir is a working directory of the store, which is kept in step with its label.
	Dir *repo.Dir
	// Run groups the calls that name none.
	Run string
	// AgentTools has MCP offer only the few tools that a coding agent needs, with short answers.
	AgentTools bool
	// Tokens, if there are any, are the only callers that HTTP accepts.
	Tokens []Token
	// TokenFile names a file of more, as for [ReadTokens]. It is read again whenever it changes.
	TokenFile string
	// Caller is the name of whoever calls a server that has no tokens.
	Caller    string
	MaxUpload int64         // the largest body that streams; 64 GiB if zero
	Stall     time.Duration // how long a client may take over each 32 KiB; 30 s if zero
	Version   string
	Logger    *slog.Logger
}

// Server answers for one store. It is an [http.Handler].
type Server struct {
	options  Options
	service  *wire.Service
	counters counters
	file     tokenFile
	handler  http.Handler
}

// New serves s, which stays the caller's to close after the server.
func New(s *repo.Store, o Options) *Server {
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	o.Version = cmp.Or(o.Version, "devel")
	o.MaxUpload = cmp.Or(o.MaxUpload, defaultUpload)
	o.Stall = cmp.Or(o.Stall, defaultStall)
	server := &Server{options: o, counters: newCounters(), service: &wire.Service{Store: s, Dir: o.Dir, Run: o.Run, Scripts: script.NewRunner(s, script.Config{})}}
	server.handler = server.observed(server.guarded(server.ownerOnly(server.mux())))
	return server
}

// ServeHTTP implements [http.Handler].
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.handler.ServeHTTP(w, r) }

// Close cancels the scripts that are running, and waits for them.
func (s *Server) Close() { s.service.Scripts.Close() }

// Serve answers on l until ctx ends, and then gives the requests under way 30 s to finish.
// With no tokens, it refuses any address but loopback.
func (s *Server) Serve(ctx context.Context, l net.Listener) error {
	defer l.Close()
	if err := s.CheckAddress(l.Addr()); err != nil {
		return err
	}
	h := &http.Server{
		Handler: s, MaxHeaderBytes: maxHeader, ReadHeaderTimeout: min(headerTimeout, s.options.Stall), ReadTimeout: s.options.Stall, IdleTimeout: idleTimeout,
		ErrorLog: slog.NewLogLogger(s.options.Logger.Handler(), slog.LevelWarn), ConnContext: rememberOwner,
	}
	if l.Addr().Network() == "ssh" { // Its one connection carries many requests at once, for as long as ssh runs.
		h.Protocols = new(http.Protocols)
		h.Protocols.SetUnencryptedHTTP2(true)
		h.IdleTimeout = -1
	}
	failed := make(chan error, 1)
	go func() { failed <- h.Serve(netutil.LimitListener(l, maxConnections)) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	s.options.Logger.Info("stopping")
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if err := h.Shutdown(draining); err != nil {
		return errors.Join(fmt.Errorf("some requests were cut off: %w", err), h.Close())
	}
	return nil
}

// ErrExposed reports an address that others can reach, on a server with no tokens.
var ErrExposed = errors.New("any address but loopback needs tokens")

// CheckAddress fails with [ErrExposed] if [Server.Serve] would.
func (s *Server) CheckAddress(address net.Addr) error {
	if tcp, ok := address.(*net.TCPAddr); ok && !tcp.IP.IsLoopback() && !s.hasTokens() {
		return ErrExposed
	}
	return nil
}
