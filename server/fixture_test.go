package server_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/server"
	"github.com/snap/snap/test/assert"
)

// object is a request or a reply.
type object map[string]any

func (o object) text(key string) string { return fmt.Sprint(o[key]) }

// served is a server on loopback, and a client of it.
type served struct {
	*testing.T
	store *repo.Store
	url   string
	token string
}

func newStore(t *testing.T, o repo.Options) *repo.Store {
	s := assert.Must(repo.Init(t.TempDir(), o))(t)
	t.Cleanup(func() {
		if r := assert.Must(s.Check(context.Background(), repo.CheckOptions{Full: true}))(t); !r.OK() {
			t.Errorf("%+v", r)
		}
		assert.NoError(t, s.Close())
	})
	return s
}

func serve(t *testing.T, s *repo.Store, o server.Options) served {
	srv := server.New(s, o)
	l := assert.Must(net.Listen("tcp", "127.0.0.1:0"))(t)
	done := make(chan error)
	go func() { done <- srv.Serve(t.Context(), l) }()
	t.Cleanup(func() {
		http.DefaultClient.CloseIdleConnections()
		assert.NoError(t, <-done)
		srv.Close()
	})
	return served{T: t, store: s, url: "http://" + l.Addr().String()}
}

func newServed(t *testing.T) served { return serve(t, newStore(t, repo.Options{}), server.Options{}) }

// RoundTrip adds the token.
func (s served) RoundTrip(r *http.Request) (*http.Response, error) {
	if s.token != "" {
		r.Header.Set("Authorization", "Bearer "+s.token)
	}
	return http.DefaultTransport.RoundTrip(r)
}

// send takes "METHOD PATH", a body, and the names and values of headers.
func (s served) send(line, body string, headers ...string) (status int, header http.Header, text string) {
	method, path, _ := strings.Cut(line, " ")
	r := assert.Must(http.NewRequestWithContext(s.Context(), method, s.url+path, strings.NewReader(body)))(s)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
		if headers[i] == "Host" {
			r.Host = headers[i+1]
		}
	}
	response := assert.Must(s.RoundTrip(r))(s)
	defer response.Body.Close()
	return response.StatusCode, response.Header, string(assert.Must(io.ReadAll(response.Body))(s))
}

// expect requires a status and each of wanted in the reply, which it decodes.
func (s served) expect(status int, line, body string, wanted ...string) (reply object) {
	s.Helper()
	got, _, text := s.send(line, body)
	if got != status {
		s.Fatalf("%s %.100s: %d, not %d: %.300s", line, body, got, status, text)
	}
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			s.Fatalf("%s %.100s: no %s in %.600s", line, body, want, text)
		}
	}
	_ = json.Unmarshal([]byte(text), &reply) // Some routes give raw bytes.
	return reply
}

type tools struct {
	*testing.T
	*mcp.ClientSession
}

func connect(t *testing.T, transport mcp.Transport) tools {
	session := assert.Must(mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil))(t)
	t.Cleanup(func() { _ = session.Close() })
	return tools{t, session}
}

func (s served) mcp() tools {
	return connect(s.T, &mcp.StreamableClientTransport{Endpoint: s.url + "/mcp", HTTPClient: &http.Client{Transport: s}})
}

// try also requires the text and the structured content to agree.
func (c tools) try(name string, arguments object) (reply object, failed bool) {
	c.Helper()
	result := assert.Must(c.CallTool(c.Context(), &mcp.CallToolParams{Name: name, Arguments: arguments}))(c)
	assert.NoError(c, json.Unmarshal([]byte(result.Content[0].(*mcp.TextContent).Text), &reply))
	if len(result.Content) != 1 || fmt.Sprint(result.StructuredContent) != fmt.Sprint(map[string]any(reply)) {
		c.Fatalf("%s gave %v and %v", name, reply, result.StructuredContent)
	}
	return reply, result.IsError
}

func (c tools) call(name string, arguments object) object {
	c.Helper()
	reply, failed := c.try(name, arguments)
	if failed {
		c.Fatalf("%s: %v", name, reply)
	}
	return reply
}

func jsonOf(t assert.T, o object) string { return string(assert.Must(json.Marshal(o))(t)) }
