package server_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/server"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/workload"
)

func TestOneWorkloadEndsAtOneCAID(t *testing.T) {
	dir := t.TempDir()
	assert.NoError(t, workload.InDir(dir, workload.Steps()))
	want := assert.Must(repo.HashDir(t.Context(), dir, repo.HashOptions{}, repo.Options{}))(t).CA.String()
	overHTTP, overMCP := newServed(t), newServed(t).mcp()
	var last [2]object
	for _, s := range workload.Steps() {
		request := object{
			"path": s.Path, "from": s.From, "to": s.Path, "target": s.Target, "mode": fmt.Sprintf("%o", s.Mode), "recursive": true,
			"content": base64.StdEncoding.EncodeToString(s.Data), "encoding": "base64",
		}
		request = overMCP.fieldsOf("fs_"+string(s.Op), request)
		last[0] = overMCP.call("fs_"+string(s.Op), request)
		if s.Op == workload.Write {
			last[1] = overHTTP.expect(200, "PUT /api/fs/content/"+url.PathEscape(s.Path), string(s.Data))
		} else {
			last[1] = overHTTP.expect(200, "POST /api/fs/"+string(s.Op), jsonOf(t, request))
		}
	}
	if last[0]["ca_id"] != want || last[1]["ca_id"] != want {
		t.Errorf("MCP and HTTP ended at %v, and a directory at %s", last, want)
	}
}

func TestFileKeyAndHistoryCalls(t *testing.T) {
	s := newServed(t)
	s.expect(200, "GET /api/fs/list", "", `"entries":[]`)
	first := s.expect(200, "POST /api/fs/write", `{"path":"/d/f","content":"größe\n2\n3\n","run":"one","request_id":"r1","label":null}`, `"changed":true`)
	s.expect(200, "POST /api/fs/write", `{"path":"/d/f","content":"größe\n2\n3\n","run":"one","request_id":"r1"}`, `"repeated":true`, first.text("commit"))
	s.expect(200, "POST /api/fs/write", `{"path":"d/f","content":"größe\n2\n3\n"}`, `"changed":false`, first.text("commit"))
	s.expect(200, "POST /api/fs/tag", `{"name":"saved"}`, first.text("ca_id"))
	s.expect(200, "POST /api/fs/write", `{"path":"d/f","content":"größe\n2\nbad\n","run":"two"}`)
	s.expect(200, "POST /api/kv/set", `{"key":"a/b","content":"/w==","encoding":"base64","run":"two"}`)
	s.expect(200, "POST /api/fs/copy", `{"from":"d","to":"d/../e","run":"three"}`)
	s.expect(409, "POST /api/fs/mkdir", `{"path":"x","run":"stale","expected":"`+first.text("ca_id")+`"}`, `"current":"`)

	s.expect(200, "GET /api/fs/read?path=d/f&length=3", "", `"content":"gr"`, `"next_offset":2`, `"size":14`)
	s.expect(200, "GET /api/fs/read?path=d/f&offset=10&label=saved", "", `"content":"3\n"`, `"next_offset":null`)
	s.expect(200, "GET /api/fs/stat?path=e/f", "", `"type":"file"`, `"mode":"0644"`)
	s.expect(200, "GET /api/fs/list?recursive&offset=1&limit=2", "", `"next_offset":3,"entries":[{"path":"d/f"`)
	s.expect(200, "GET /api/fs/diff?from=saved&paths=d&patch=true", "", `"total":1`, `-3\n+bad\n`)
	s.expect(200, "GET /api/kv/get?key=a/b", "", `"encoding":"base64","content":"/w=="`)
	s.expect(200, "GET /api/kv/content/a%2Fb", "", "\xff")
	s.expect(200, "GET /api/kv/list?prefix=a", "", `"total":1`)
	s.expect(200, "GET /api/history/explain?path=d/f&limit=1", "", `"run":"two"`, `"next_offset":1`)
	s.expect(200, "GET /api/history/run?run=two", "", `"paths":["d/f"],"keys":["a/b"]`)
	s.expect(200, "GET /api/history/timeline", "", `"run":"stale","status":"failed"`)

	s.expect(200, "POST /api/fs/revert", `{"of_run":"two"}`)
	s.expect(200, "GET /api/fs/content/d/f", "", "3\n")
	s.expect(200, "GET /api/fs/content/e/f", "", "bad\n")
	s.expect(404, "POST /api/kv/delete", `{"key":"a/b"}`)
	s.expect(400, "POST /api/fs/remove", `{"path":"e"}`, "recursive")
	s.expect(200, "POST /api/fs/revert", `{"to":"saved"}`, first.text("ca_id"))
	s.expect(404, "GET /api/fs/read?path=e/f", "")
	s.expect(200, "GET /api/history/stats", "", `{"name":"fs_read","calls":5,"failed":1,`, `{"name":"fs_write","calls":4,"failed":0,`)

	status, header, text := s.send("GET /api/fs/content/d/f", "", "Range", "bytes=8-9")
	if status != 206 || text != "2\n" || header.Get("Content-Type") != "application/octet-stream" || header.Get("X-Content-Type-Options") != "nosniff" {
		t.Errorf("a range: %d %q %v", status, text, header)
	}
	s.expect(200, "POST /api/fs/labels", `{"name":"a/b","ca_id":"`+strings.ToUpper(first.text("ca_id"))+`"}`)
	s.expect(200, "GET /api/fs/labels/a%2Fb/log", "", `"from":null`)
	s.expect(200, "GET /metrics", "", `snap_http_requests_total{code="200",route="POST /api/fs/write"} 4`)
}

func TestConcurrentWritesAllLand(t *testing.T) {
	s := newServed(t)
	var writers sync.WaitGroup
	for i := range 16 {
		writers.Go(func() { s.send(fmt.Sprint("PUT /api/fs/content/", i), "x") })
	}
	writers.Wait()
	if n := len(s.expect(200, "GET /api/fs/list", "")["entries"].([]any)); n != 16 {
		t.Errorf("%d files", n)
	}
}

func TestEveryToolHasARouteAndAnHonestHint(t *testing.T) {
	s := newServed(t)
	var document struct {
		Paths map[string]map[string]struct{ OperationID string }
	}
	_, _, text := s.send("GET /openapi.json", "")
	assert.NoError(t, json.Unmarshal([]byte(text), &document))
	methods := map[string]string{}
	for path, operations := range document.Paths {
		for method, o := range operations {
			methods[o.OperationID] = method
			if _, _, text := s.send(strings.ToUpper(method)+" "+strings.NewReplacer("{", "", "}", "").Replace(path), ""); strings.Contains(text, "route \\\"") {
				t.Errorf("%s %s: %s", method, path, text)
			}
		}
	}
	for tool, err := range s.mcp().Tools(t.Context(), nil) {
		assert.NoError(t, err)
		if methods[tool.Name] == "" || tool.Annotations.ReadOnlyHint != (methods[tool.Name] == "get") {
			t.Errorf("%s: method %q, hints %+v", tool.Name, methods[tool.Name], tool.Annotations)
		}
	}
}

func TestMCPKeepsAWorkingDirectoryInStep(t *testing.T) {
	d, _, err := repo.InitDir(t.Context(), t.TempDir(), "", repo.Options{Home: t.TempDir()})
	assert.NoError(t, err)
	defer d.Close()
	srv := server.New(d.Store(), server.Options{Dir: d, Run: "agent"})
	defer srv.Close()
	serverIn, clientOut := io.Pipe()
	clientIn, serverOut := io.Pipe()
	go func() { _ = srv.ServeMCP(t.Context(), serverIn, serverOut); _ = serverOut.Close() }()
	c := connect(t, &mcp.IOTransport{Reader: clientIn, Writer: clientOut})
	onDisk := func(name string) string { data, _ := os.ReadFile(filepath.Join(d.Root(), name)); return string(data) }

	assert.NoError(t, os.WriteFile(d.Root()+"/mine", []byte("by hand"), 0o644))
	if got := c.call("fs_read", object{"path": "mine"}); got["content"] != "by hand" {
		t.Errorf("an edit was not seen: %v", got)
	}
	assert.NoError(t, os.WriteFile(d.Root()+"/mine", []byte("again"), 0o644))
	c.call("fs_write", object{"path": "theirs", "content": "by tool"})
	c.call("fs_write", object{"path": "elsewhere", "content": "x", "label": "side"})
	if got := onDisk("theirs") + onDisk("elsewhere"); got != "by tool" {
		t.Errorf("the files hold %q", got)
	}
	c.call("fs_revert", object{"of_run": "agent", "run": "undo"})
	if got := onDisk("theirs") + onDisk("mine"); got != "again" {
		t.Errorf("after the revert the files hold %q", got)
	}
	assert.NoError(t, os.WriteFile(d.Root()+"/.gitignore", []byte(".env"), 0o644))
	if reply, failed := c.try("fs_revert", nil); !failed || !strings.Contains(reply.text("error"), "not made by a tool call") {
		t.Errorf("a revert of what the caller cannot know: %v", reply)
	}
	assert.NoError(t, os.WriteFile(d.Root()+"/.env", []byte("precious"), 0o644))
	warning := c.call("fs_write", object{"path": ".env", "content": "new"}).text("warnings")
	if !strings.Contains(warning, "replaced 1 private file") || strings.Contains(warning, ".env") {
		t.Errorf("the warning is %s", warning)
	}
	c.call("fs_revert", object{"request_id": "undo"})
	assert.Equal(t, "the replaced file after a revert", onDisk(".env"), "precious")
	if c.call("fs_revert", object{"request_id": "undo"})["repeated"] != true {
		t.Error("a repeated revert does not say so")
	}
	assert.Must(d.BeginSpan(t.Context(), repo.SpanOptions{Name: "other"}))(t)
	c.call("fs_list", nil)
	if reply, failed := c.try("fs_mkdir", object{"path": "d"}); !failed || !strings.Contains(reply.text("error"), "is still running") {
		t.Errorf("a change beside an action: %v", reply)
	}
}

func TestMCPAnswersWhatWasPipedIn(t *testing.T) {
	srv := server.New(newStore(t, repo.Options{}), server.Options{})
	defer srv.Close()
	var out strings.Builder
	assert.NoError(t, srv.ServeMCP(t.Context(), strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"sh","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"fs_write","arguments":{"path":"f","content":"x"}}}
`), &out))
	if !strings.Contains(out.String(), `"changed":true`) {
		t.Errorf("it said %s", &out)
	}
}
