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
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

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
	s := must(repo.Init(t.TempDir(), o))
	t.Cleanup(func() {
		if r := must(s.Check(context.Background(), repo.CheckOptions{Full: true})); !r.OK() {
			t.Errorf("%+v", r)
		}
		check(t, s.Close())
	})
	return s
}

func serve(t *testing.T, s *repo.Store, o server.Options) served {
	srv, l, done := server.New(s, o), must(net.Listen("tcp", "127.0.0.1:0")), make(chan error)
	go func() { done <- srv.Serve(t.Context(), l) }()
	t.Cleanup(func() {
		http.DefaultClient.CloseIdleConnections()
		check(t, <-done)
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
	r := must(http.NewRequestWithContext(s.Context(), method, s.url+path, strings.NewReader(body)))
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
		if headers[i] == "Host" {
			r.Host = headers[i+1]
		}
	}
	response := must(s.RoundTrip(r))
	defer response.Body.Close()
	return response.StatusCode, response.Header, string(must(io.ReadAll(response.Body)))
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
	session := must(mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil))
	t.Cleanup(func() { _ = session.Close() })
	return tools{t, session}
}

func (s served) mcp() tools {
	return connect(s.T, &mcp.StreamableClientTransport{Endpoint: s.url + "/mcp", HTTPClient: &http.Client{Transport: s}})
}

// try also requires the text and the structured content to agree.
func (c tools) try(name string, arguments object) (reply object, failed bool) {
	c.Helper()
	result := must(c.CallTool(c.Context(), &mcp.CallToolParams{Name: name, Arguments: arguments}))
	check(c, json.Unmarshal([]byte(result.Content[0].(*mcp.TextContent).Text), &reply))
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

func jsonOf(o object) string { return string(must(json.Marshal(o))) }
