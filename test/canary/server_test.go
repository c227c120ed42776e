package canary

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
)

// serve starts a server on a free port of loopback until the test ends, and returns its URL.
func (p *project) serve() string {
	cmd := p.command("exec snap serve --host 127.0.0.1 --http-port 0")
	log := bufio.NewReader(assert.Must(cmd.StderrPipe())(p.t))
	assert.NoError(p.t, cmd.Start())
	p.t.Cleanup(func() {
		assert.NoError(p.t, cmd.Process.Signal(os.Interrupt))
		assert.NoError(p.t, cmd.Wait())
	})
	line := assert.Must(log.ReadBytes('\n'))(p.t)
	var listening struct{ URL string }
	if json.Unmarshal(line, &listening) != nil || listening.URL == "" {
		p.t.Fatalf("the server said %s", line)
	}
	go func() { _, _ = io.Copy(io.Discard, log) }() // It ends with the server.
	return listening.URL
}

// get returns the body of a reply, whatever its status.
func (p *project) get(url string) []byte {
	reply := assert.Must(http.DefaultClient.Do(assert.Must(http.NewRequestWithContext(p.t.Context(), http.MethodGet, url, nil))(p.t)))(p.t)
	defer reply.Body.Close()
	return assert.Must(io.ReadAll(reply.Body))(p.t)
}

// download puts every pack that a server offers into a new store, and returns its folder.
func (p *project) download(url string) string {
	folder := filepath.Join(p.t.TempDir(), "store")
	assert.NoError(p.t, assert.Must(repo.Init(folder, repo.Options{}))(p.t).Close())
	packs := assert.Must(pack.Open(layout.Store{Path: folder}))(p.t)
	defer packs.Close()
	batch := assert.Must(packs.Begin(p.t.Context()))(p.t)
	defer batch.Close()

	var listed struct{ Packs []struct{ Name string } }
	assert.NoError(p.t, json.Unmarshal(p.get(url+"/api/store/packs"), &listed))
	for _, offered := range listed.Packs {
		content := p.get(url + "/api/store/packs/" + offered.Name)
		assert.NoError(p.t, batch.Receive(p.t.Context(), offered.Name, bytes.NewReader(content)))
	}
	assert.NoError(p.t, batch.Sync())
	return folder
}

// agent is a client of `snap mcp` in the working directory. It keeps every reply and failure.
type agent struct {
	*project
	session *mcp.ClientSession
	heard   haul
}

func (p *project) agent() *agent {
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil)
	session := assert.Must(client.Connect(p.t.Context(), &mcp.CommandTransport{Command: p.command("exec snap mcp")}, nil))(p.t)
	p.t.Cleanup(func() { assert.NoError(p.t, session.Close()) })
	return &agent{project: p, session: session, heard: haul{}}
}

// try calls a tool with a request in JSON.
func (a *agent) try(tool, request string) (reply string, failed bool) {
	result := assert.Must(a.session.CallTool(a.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(request)}))(a.t)
	a.heard[fmt.Sprintf("call %d, %s", len(a.heard), tool)] = assert.Must(json.Marshal(result))(a.t)
	return result.Content[0].(*mcp.TextContent).Text, result.IsError
}

// call is try for a call that must succeed.
func (a *agent) call(tool, request string) string {
	a.t.Helper()
	reply, failed := a.try(tool, request)
	if failed {
		a.t.Fatalf("%s %s: %s", tool, request, reply)
	}
	return reply
}

// runScript runs JavaScript, and waits for it to end.
func (a *agent) runScript(request string) {
	a.t.Helper()
	started := a.call("run_js", request)
	var execution struct{ Status string }
	for execution.Status == "" || execution.Status == "running" {
		assert.NoError(a.t, json.Unmarshal([]byte(a.call("get_execution", started)), &execution))
	}
	assert.Equal(a.t, "the script's status", execution.Status, "completed")
}
