package server

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// ServeMCP speaks MCP on a pair of streams, until in or ctx ends.
func (s *Server) ServeMCP(ctx context.Context, in io.Reader, out io.Writer) error {
	err := s.newMCP().Run(ctx, drainingTransport{&mcp.IOTransport{Reader: io.NopCloser(in), Writer: keptOpen{out}, MaxLineLength: maxJSON}})
	if ctx.Err() != nil || errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

type keptOpen struct{ io.Writer }

func (keptOpen) Close() error { return nil }

// stdioDrainTimeout is how long calls may go on once the input has ended.
const stdioDrainTimeout = 10 * time.Second

// drainingTransport holds back the end of the input until what was asked has been answered.
// The SDK would drop those calls, so that requests piped in from a file got no reply.
type drainingTransport struct{ mcp.Transport }

func (t drainingTransport) Connect(ctx context.Context) (mcp.Connection, error) {
	conn, err := t.Transport.Connect(ctx)
	return &drainingConnection{Connection: conn}, err
}

type drainingConnection struct {
	mcp.Connection
	unanswered sync.Map // from a jsonrpc.ID to a channel, which its answer closes
}

func (c *drainingConnection) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := c.Connection.Read(ctx)
	if r, ok := message.(*jsonrpc.Request); ok && r.IsCall() {
		c.unanswered.LoadOrStore(r.ID, make(chan struct{}))
	}
	if errors.Is(err, io.EOF) {
		ctx, cancel := context.WithTimeout(ctx, stdioDrainTimeout)
		defer cancel()
		for _, answered := range c.unanswered.Range {
			select {
			case <-answered.(chan struct{}):
			case <-ctx.Done():
			}
		}
	}
	return message, err
}

func (c *drainingConnection) Write(ctx context.Context, message jsonrpc.Message) error {
	if r, ok := message.(*jsonrpc.Response); ok {
		if answered, asked := c.unanswered.LoadAndDelete(r.ID); asked {
			defer close(answered.(chan struct{}))
		}
	}
	return c.Connection.Write(ctx, message)
}
