// Package channel lets a sandboxed command open and close spans, and do nothing else to the store.
//
// The process behind the command's own span listens on a socket in the command's temporary folder. Each connection
// carries one request and its reply, in JSON. Whatever is opened is a child of that span, and only its children can be closed.
package channel

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"golang.org/x/net/netutil"

	"github.com/snap/snap/internal/agent"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/kernel"
	"github.com/snap/snap/internal/longsock"
	"github.com/snap/snap/repo"
)

// The variables of a recorded command: the id of its span, and in a sandbox the path of the socket.
const (
	SpanVariable   = "SNAP_SPAN"
	SocketVariable = "SNAP_CHANNEL"
)

const (
	maxRequest   = 4 << 20
	maxAtOnce    = 32
	requestLimit = 10 * time.Second // For sending it.
)

// request has one of its fields.
type request struct {
	Event *agent.Event      `json:",omitempty"`
	Begin *repo.SpanOptions `json:",omitempty"`
	End   *repo.SpanEnding  `json:",omitempty"`
}

// reply has nothing of private files.
type reply struct {
	Span    repo.Span
	Label   string
	Commit  repo.ID
	CA      repo.ID
	Changed bool
	Shared  bool
	Tally   repo.Tally
	Error   string
}

// Server answers for one span.
type Server struct {
	dir      *repo.Dir
	span     string
	listener net.Listener
	stop     context.CancelFunc
	running  sync.WaitGroup
}

// Serve listens at socket, for what runs inside the span that has an id.
func Serve(ctx context.Context, socket string, dir *repo.Dir, span string) (*Server, error) {
	listener, err := longsock.Listen(socket)
	if err != nil {
		return nil, err
	}
	s := &Server{dir: dir, span: span, listener: netutil.LimitListener(listener, maxAtOnce)}
	ctx = context.WithoutCancel(ctx) // The command outlives an interruption.
	closed, stop := context.WithCancel(ctx)
	s.stop = stop
	s.running.Go(func() {
		for {
			conn, err := s.listener.Accept()
			if err != nil {
				return
			}
			s.running.Go(func() { s.answer(ctx, closed, conn) })
		}
	})
	return s, nil
}

// Close waits for the requests that have arrived.
func (s *Server) Close() {
	_ = s.listener.Close() // It holds no data.
	s.stop()
	s.running.Wait()
}

func (s *Server) answer(ctx, closed context.Context, conn net.Conn) {
	defer conn.Close()
	_ = conn.SetReadDeadline(time.Now().Add(requestLimit)) // It fails only on a closed connection.
	defer context.AfterFunc(closed, func() { _ = conn.SetDeadline(time.Now()) })()
	var q request
	if json.NewDecoder(io.LimitReader(conn, maxRequest)).Decode(&q) != nil {
		return
	}
	r, err := s.apply(ctx, q)
	answer := reply{Span: r.Span, Label: r.Label, Commit: r.Commit, CA: r.CA, Changed: r.Changed, Shared: r.Shared, Tally: r.Tally}
	if err != nil {
		answer.Error = fault.Public(err).Error()
	}
	_ = json.NewEncoder(conn).Encode(answer) // A caller that has gone needs none.
}

func (s *Server) apply(ctx context.Context, q request) (repo.Recorded, error) {
	switch {
	case q.Event != nil:
		err := agent.Recorder{Dir: s.dir, Parent: s.span}.Record(ctx, *q.Event)
		parts := kernel.Of(s.dir.Store())
		agent.Journal{Home: parts.Home, Root: s.dir.Root()}.Note(*q.Event, parts.Ledger.Now(), err)
		return repo.Recorded{}, err
	case q.Begin != nil:
		o := *q.Begin
		o.Parent = s.span
		o.NoIgnore = false // It would put private files in a commit.
		return s.dir.BeginSpan(ctx, o)
	case q.End != nil:
		e := *q.End
		e.Parent = s.span
		return s.dir.EndSpanWith(ctx, e)
	}
	return repo.Recorded{}, errors.New("the request is of no known kind")
}

// Client is the path of a [Server]'s socket.
type Client string

// Record is [agent.Recorder.Record].
func (c Client) Record(ctx context.Context, e agent.Event) error {
	_, err := c.send(ctx, request{Event: &e})
	return err
}

// BeginSpan is [repo.Dir.BeginSpan].
func (c Client) BeginSpan(ctx context.Context, o repo.SpanOptions) (repo.Recorded, error) {
	return c.send(ctx, request{Begin: &o})
}

// EndSpanWith is [repo.Dir.EndSpanWith].
func (c Client) EndSpanWith(ctx context.Context, e repo.SpanEnding) (repo.Recorded, error) {
	return c.send(ctx, request{End: &e})
}

func (c Client) send(ctx context.Context, q request) (repo.Recorded, error) {
	conn, err := longsock.Dial(string(c))
	if err != nil {
		return repo.Recorded{}, fault.New(nil, "cannot reach the snap that is recording this command: %v", err).
			Advise("if that command has ended, unset %s", SocketVariable)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()
	if err := json.NewEncoder(conn).Encode(q); err != nil {
		return repo.Recorded{}, err
	}
	var answer reply
	if err := json.NewDecoder(conn).Decode(&answer); err != nil {
		return repo.Recorded{}, fault.New(nil, "the snap that is recording this command gave no answer: %v", err)
	}
	r := repo.Recorded{
		Span: answer.Span, Label: answer.Label, Revision: repo.Revision{Commit: answer.Commit, CA: answer.CA},
		Changed: answer.Changed, Shared: answer.Shared, Tally: answer.Tally,
	}
	if answer.Error != "" {
		return r, errors.New(answer.Error)
	}
	return r, nil
}
