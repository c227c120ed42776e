package server_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/server"
	"github.com/snap/snap/test/assert"
)

func TestBadRequestsNameTheirCause(t *testing.T) {
	s := serve(t, newStore(t, repo.Options{}), server.Options{MaxUpload: 10})
	s.expect(200, "PUT /api/fs/content/f", "ten bytes.")
	absent := strings.Repeat("ab", 32)
	for _, c := range []struct {
		status           int
		line, body, want string
	}{
		{400, "POST /api/fs/push", `{"ca_id":`, "not valid JSON"},
		{400, "POST /api/fs/push", `[]`, "JSON object"},
		{400, "POST /api/fs/push", `{"ca_id":7}`, "ca_id cannot be"},
		{400, "POST /api/fs/push", strings.Repeat("[", 1<<20), "not valid JSON"},
		{400, "POST /api/fs/push", `{}`, "ca_id is required"},
		{404, "POST /api/fs/push", `{"ca_id":"` + absent + `"}`, "no commit or snapshot"},
		{400, "POST /api/fs/reset", `{"label":"main","ca_id":"` + absent + `"}`, "not in the reflog"},
		{400, "POST /api/fs/labels", `{"name":"a..b","ca_id":"main"}`, "a..b"},
		{400, "POST /api/fs/labels", `{"name":"a","ca_id":"main","message":"` + strings.Repeat("m", 4097) + `"}`, "4096"},
		{400, "POST /api/fs/merge", `{"ours":"main","theirs":"main","prefer":"both"}`, "both"},
		{400, "GET /api/fs/labels/main/log?limit=many", "", "limit cannot be"},
		{400, "GET /api/fs/list?offset=-1", "", "negative"},
		{400, "GET /api/fs/read?path=f&length=99999999", "", "4194304"},
		{400, "POST /api/fs/write", `{"path":"g"}`, "content is required"},
		{400, "POST /api/fs/write", `{"path":".git/config","content":""}`, ".git"},
		{400, "POST /api/fs/write", `{"path":"f/g","content":""}`, "not a directory"},
		{400, "POST /api/fs/remove", `{"path":"/","recursive":true}`, "root"},
		{400, "POST /api/fs/mkdir", `{"path":"d","run":"a\nb"}`, "control character"},
		{400, "GET /api/fs/read?path=../../../etc/passwd", "", "leads out of the snapshot"},
		{404, "GET /api/fs/labels/none", "", "no label"},
		{404, "GET /api/executions/none", "", "none"},
		{404, "GET /api/nothing", "", "no route"},
		{405, "DELETE /api/fs/labels", "", "GET or POST"},
		{413, "PUT /api/fs/content/f", "eleven bytes", "limit of 10"},
	} {
		s.expect(c.status, c.line, c.body, `{"error":"`, c.want)
	}
	for request, want := range map[string]string{
		"POST /api/fs/push HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9000000\r\n\r\n":                                      "413",
		"PUT /api/fs/content/f HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\nb\r\n0123456789a\r\n0\r\n\r\n":  "413",
		"GET /healthz HTTP/1.1\r\nHost: localhost\r\nLong: " + strings.Repeat("x", 70<<10) + "\r\n\r\n":                         "431",
		"PUT /api/fs/content/f HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n3\r\nabc\r\nnot a size\r\n\r\n": "400",
	} {
		if got := s.raw(request); got != want {
			t.Errorf("%.60q: %s", request, got)
		}
	}
	if moves := assert.Must(s.store.Reflog(t.Context(), "main", 0))(t); len(moves) != 1 {
		t.Errorf("%d moves", len(moves))
	}
}

// raw returns the status that some bytes get, or "closed".
func (s served) raw(request string) string {
	conn := assert.Must(net.Dial("tcp", strings.TrimPrefix(s.url, "http://")))(s)
	defer conn.Close()
	assert.Must(io.WriteString(conn, request))(s)
	var version, status string
	if _, err := fmt.Fscan(conn, &version, &status); err != nil {
		return "closed"
	}
	return status
}

func TestAStalledClientIsCutOff(t *testing.T) {
	s := serve(t, newStore(t, repo.Options{}), server.Options{Stall: 200 * time.Millisecond})
	got := s.raw("GET /healthz HTTP/1.1\r\n") + " " + s.raw("PUT /api/fs/content/f HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\nabc")
	if got != "closed 408" || len(assert.Must(s.store.Labels(t.Context()))(t)) > 0 {
		t.Error(got)
	}
}

func TestAWebPageCannotDriveTheServer(t *testing.T) {
	s := newServed(t)
	for _, line := range []string{"PUT /api/fs/content/f", "GET /api/fs/labels", "POST /mcp"} {
		for _, header := range [][]string{
			{"Origin", "https://example.com"}, {"Origin", "null"}, {"Origin", "http://localhost:8080"}, {"Sec-Fetch-Site", "cross-site"},
			{"Host", "example.com"}, {"Host", "localhost.example.com:3000"}, {"Host", "127.0.0.1.example.com"},
		} {
			if status, _, _ := s.send(line, "x", header...); status != 403 {
				t.Errorf("%s with %q: %d", line, header, status)
			}
		}
	}
	for _, host := range []string{"LocalHost:1", "[::1]:3000"} {
		if status, _, _ := s.send("GET /api/fs/labels", "", "Host", host); status != 200 {
			t.Errorf("%s: %d", host, status)
		}
	}
}

func TestTokens(t *testing.T) {
	const writer, reader = "0123456789abcdef", "fedcba9876543210"
	tokens := assert.Must(server.ReadTokens(strings.NewReader("\ufeff# callers\r\nci read-write " + writer + "\r\n\r\nviewer Read-Only " + reader + "\r\n\r\n")))(t)
	s := serve(t, newStore(t, repo.Options{}), server.Options{Tokens: tokens})
	for _, s.token = range []string{"", writer[1:]} {
		s.expect(200, "GET /healthz", "")
		for _, line := range []string{"GET /api/fs/labels", "POST /mcp", "GET /metrics"} {
			s.expect(401, line, "", "bearer token")
		}
	}
	s.token = writer
	s.mcp().call("fs_write", object{"path": "f", "content": "1"})
	s.token = reader
	s.expect(200, "GET /api/fs/content/f", "", "1")
	s.expect(403, "PUT /api/fs/content/f", "2", "read-only")
	c := s.mcp()
	for tool, err := range c.Tools(t.Context(), nil) {
		assert.NoError(t, err)
		if reply, _ := c.try(tool.Name, nil); strings.Contains(reply.text("error"), "read-only") == tool.Annotations.ReadOnlyHint {
			t.Errorf("%s: %v", tool.Name, reply)
		}
	}
	if moves := assert.Must(s.store.Reflog(t.Context(), "main", 0))(t); len(moves) != 1 || moves[0].Actor != "ci" {
		t.Errorf("%+v", moves)
	}
	for text, want := range map[string]string{"": "no token", "a read-only short": "under 16", "\na all " + writer: "line 2"} {
		if _, err := server.ReadTokens(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", text, err)
		}
	}
	open := server.New(s.store, server.Options{})
	defer open.Close()
	if err := open.CheckAddress(&net.TCPAddr{IP: net.IPv4zero}); !errors.Is(err, server.ErrExposed) {
		t.Errorf("every address, with no tokens: %v", err)
	}
}

func TestAPolicyHoldsOnEveryRoute(t *testing.T) {
	free := newServed(t)
	old := free.expect(200, "PUT /api/fs/content/f", "1").text("ca_id")
	head := free.expect(200, "PUT /api/kv/content/k", "1").text("ca_id")
	rego := filepath.Join(t.TempDir(), "p.rego")
	assert.NoError(t, os.WriteFile(rego, []byte("package mcp.fs_snapshot\nallow if input.op == \"pull\"\nallow if input.label != \"main\"\n"), 0o644))
	guarded := assert.Must(repo.Open(free.store.Path(), repo.Options{Policies: `{"fs_snapshot":{"policies":[{"url":"file://` + rego + `"}]}}`}))(t)
	defer guarded.Close()
	s := serve(t, guarded, server.Options{})
	c, denied := s.mcp(), 0
	for tool, err := range c.Tools(t.Context(), nil) {
		assert.NoError(t, err)
		if tool.Annotations.ReadOnlyHint || slices.Contains([]string{"run_js", "cancel_execution", "fs_merge"}, tool.Name) {
			continue
		}
		request := object{"label": "main", "name": "main", "ca_id": old, "expected": head, "path": "f", "from": "f", "to": "g", "target": "t", "mode": "700", "key": "k", "content": "2"}
		switch tool.Name {
		case "fs_mkdir", "fs_symlink":
			request["path"] = "new"
		case "fs_revert":
			request["to"] = old
		}
		request = c.fieldsOf(tool.Name, request)
		route := "POST /api/" + strings.Replace(strings.Replace(tool.Name, "_", "/", 1), "label", "labels", 1)
		reply, failed := c.try(tool.Name, request)
		denied++
		if !failed || reply["error"] != s.expect(403, route, jsonOf(t, request))["error"] {
			t.Errorf("%s: %v", tool.Name, reply)
		}
	}
	s.expect(403, "PUT /api/fs/content/f", "2")
	s.expect(403, "PUT /api/kv/content/k", "2")
	s.expect(200, "PUT /api/fs/content/f?label=other", "2")
	if moves := assert.Must(free.store.Reflog(t.Context(), "main", 0))(t); len(moves) != 2 || denied < 15 {
		t.Errorf("%d moves after %d tools", len(moves), denied)
	}
}
