package server_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/server"
	"github.com/snap/snap/test/assert"
)

func inputSchemaOf(t *testing.T, tool *mcp.Tool) (schema jsonschema.Schema) {
	assert.NoError(t, json.Unmarshal(assert.Must(json.Marshal(tool.InputSchema))(t), &schema))
	return schema
}

// fieldsOf keeps the fields of a request that a tool takes.
func (c tools) fieldsOf(name string, request object) object {
	listed := assert.Must(c.ListTools(c.Context(), nil))(c).Tools
	tool := listed[slices.IndexFunc(listed, func(tool *mcp.Tool) bool { return tool.Name == name })]
	fields := inputSchemaOf(c.T, tool).Properties
	kept := maps.Clone(request)
	maps.DeleteFunc(kept, func(field string, _ any) bool { return fields[field] == nil })
	return kept
}

// refuses requires a call to fail with an error that holds want.
func (c tools) refuses(name string, arguments object, want string) {
	c.Helper()
	if reply, failed := c.try(name, arguments); !failed || !strings.Contains(reply.text("error"), want) {
		c.Errorf("%s %v gave %v; want an error with %s", name, arguments, reply, want)
	}
}

func (s served) expectMoves(want int) {
	s.Helper()
	if moves := assert.Must(s.store.Reflog(s.Context(), "main", 0))(s); len(moves) != want {
		s.Errorf("main has moved %d times, not %d", len(moves), want)
	}
}

// inDirectory is a client of a server that keeps a new working directory in step.
func inDirectory(t *testing.T) (tools, *repo.Dir) {
	d, _, err := repo.InitDir(t.Context(), t.TempDir(), "", repo.Options{Home: t.TempDir()})
	assert.NoError(t, err)
	srv := server.New(d.Store(), server.Options{Dir: d})
	serverIn, clientOut := io.Pipe()
	clientIn, serverOut := io.Pipe()
	done := make(chan error)
	go func() {
		err := srv.ServeMCP(t.Context(), serverIn, serverOut)
		done <- errors.Join(err, serverOut.Close())
	}()
	t.Cleanup(func() {
		assert.NoError(t, <-done)
		srv.Close()
		assert.NoError(t, d.Close())
	})
	return connect(t, &mcp.IOTransport{Reader: clientIn, Writer: clientOut}), d
}

func TestChangingCallsRefuseUnknownFields(t *testing.T) {
	s := newServed(t)
	s.expect(200, "PUT /api/fs/content/f", "1")
	lenient := []string{"fs_label", "fs_push", "fs_reset", "fs_merge", "run_js", "cancel_execution"}
	c := s.mcp()
	for tool, err := range c.Tools(t.Context(), nil) {
		assert.NoError(t, err)
		strict := !tool.Annotations.ReadOnlyHint && !slices.Contains(lenient, tool.Name)
		reply, _ := c.try(tool.Name, object{"branch": "side"})
		if strings.Contains(reply.text("error"), `no field "branch"`) != strict {
			t.Errorf("%s, with strict %t: %v", tool.Name, strict, reply)
		}
		if closed := inputSchemaOf(t, tool).AdditionalProperties != nil; closed != strict {
			t.Errorf("%s, with strict %t: its schema says otherwise", tool.Name, strict)
		}
		if strict {
			route := "POST /api/" + strings.Replace(tool.Name, "_", "/", 1)
			s.expect(400, route, `{"branch":"side"}`, `no field \"branch\"`, "label")
			s.expect(400, route+"?branch=side", `{}`, `no field \"branch\"`)
		}
	}
	s.expect(400, "POST /api/fs/revert", `{"path":"f"}`, `no field \"path\"`, "paths")
	s.expect(400, "POST /api/fs/revert?dry_run=true", "", `\"dry_run\" belongs in the JSON body`)
	for _, route := range []string{"PUT /api/fs/content/f", "PUT /api/kv/content/k"} {
		s.expect(400, route+"?branch=side", "2", `no field \"branch\"`)
		s.expect(400, route+"?Label=side", "2", "lower case")
		s.expect(400, route+"?label=main&label=side", "2", "more than once")
		s.expect(400, route+"?label=side;run=x", "2", "malformed")
	}
	s.expect(200, "POST /api/fs/labels?later=1", `{"name":"side","ca_id":"main","later":1}`)
	s.expect(200, "GET /api/fs/read?path=f&later=1", "")
	s.expectMoves(1)
}

func TestRevertObeysDryRunAndPaths(t *testing.T) {
	s := newServed(t)
	base := s.expect(200, "PUT /api/fs/content/a", "old").text("commit")
	s.expect(200, "PUT /api/fs/content/a?run=r", "new")
	s.expect(200, "PUT /api/fs/content/b?run=r", "new")
	head := s.expect(200, "PUT /api/kv/content/k?run=r", "new").text("commit")

	s.expect(200, "POST /api/fs/revert", `{"of_run":"r","dry_run":true,"request_id":"once"}`,
		`"dry_run":true`, `"changed":false`, head, `"files":{"added":0,"modified":1,"deleted":1}`,
		`{"path":"a","status":"modified"`, `{"path":"b","status":"deleted"`, `"keys":[{"path":"k"`)
	s.expect(200, "POST /api/fs/revert", `{"to":"main","dry_run":true}`, `"changes":[]`, head)
	s.expect(409, "POST /api/fs/revert", `{"of_run":"r","dry_run":true,"expected":"`+base+`"}`, `"current":"`)
	s.expect(400, "POST /api/fs/revert", `{"of_run":"r","paths":[""]}`, "is empty")
	preview := s.mcp().call("fs_revert", object{"of_run": "r", "dry_run": true, "paths": []string{"a"}})
	s.expectMoves(4)

	done := s.expect(200, "POST /api/fs/revert", `{"of_run":"r","paths":["a"],"request_id":"once"}`, `"changed":true`)
	if done.text("files") != preview.text("files") {
		t.Errorf("the dry run promised %v, and the revert did %v", preview, done)
	}
	s.expect(200, "GET /api/fs/content/a", "", "old")
	s.expect(200, "GET /api/fs/content/b", "", "new")
}

// callsWithPath gives, for each field of each tool that takes a path, a request with path there.
func callsWithPath(path string) map[string][]object {
	return map[string][]object{
		"fs_read":    {{"path": path}},
		"fs_stat":    {{"path": path}},
		"fs_list":    {{"path": path}},
		"explain":    {{"path": path}},
		"fs_diff":    {{"paths": []string{path}}},
		"fs_write":   {{"path": path, "content": "x"}},
		"fs_mkdir":   {{"path": path}},
		"fs_remove":  {{"path": path}},
		"fs_symlink": {{"path": path, "target": "x"}},
		"fs_chmod":   {{"path": path, "mode": "700"}},
		"fs_revert":  {{"paths": []string{path}}},
		"fs_rename":  {{"from": path, "to": "y"}, {"from": "x", "to": path}},
		"fs_copy":    {{"from": path, "to": "y"}, {"from": "x", "to": path}},
		"fs_link":    {{"from": path, "to": "y"}, {"from": "x", "to": path}},
	}
}

func (c tools) refusesPath(path, want string) {
	c.Helper()
	for name, requests := range callsWithPath(path) {
		for _, request := range requests {
			c.refuses(name, request, want)
		}
	}
}

func TestAPathCannotLeadOutOfTheSnapshot(t *testing.T) {
	s := newServed(t)
	s.expect(200, "PUT /api/fs/content/x", "1")
	c := s.mcp()
	for _, path := range []string{"../x", "/../x", "d/../../x", ".."} {
		c.refusesPath(path, "leads out of the snapshot")
	}
	s.expect(400, "PUT /api/fs/content/%2E%2E%2Fx", "2", "leads out of the snapshot")
	s.expect(400, "GET /api/fs/content/%2E%2E%2Fx", "", "leads out of the snapshot")
	s.expectMoves(1)
}

func TestAnAbsolutePathInTheWorkingDirectoryMeansThatFile(t *testing.T) {
	c, d := inDirectory(t)
	at := func(name string) string { return filepath.Join(d.Root(), name) }
	alias := filepath.Join(t.TempDir(), "alias")
	assert.NoError(t, os.Symlink(d.Root(), alias))

	c.call("fs_write", object{"path": at("x"), "content": "1"})
	c.call("fs_write", object{"path": alias + "/x", "content": "2"})
	c.call("fs_revert", object{"paths": []string{at("x")}})
	c.call("fs_mkdir", object{"path": at("d")})
	c.call("fs_copy", object{"from": at("x"), "to": at("d/copy")})
	c.call("fs_rename", object{"from": at("d/copy"), "to": at("d/moved")})
	c.call("fs_link", object{"from": at("x"), "to": at("link")})
	c.call("fs_remove", object{"path": at("link")})
	c.call("fs_symlink", object{"path": at("symlink"), "target": "x"})
	c.call("fs_write", object{"path": "/only-in-the-snapshot", "content": "3"})
	c.call("fs_chmod", object{"path": at("x"), "mode": "700"})
	for _, read := range []struct {
		tool    string
		request object
		want    string
	}{
		{tool: "fs_read", request: object{"path": at("d/moved")}, want: `"content":"1"`},
		{tool: "fs_stat", request: object{"path": at("x")}, want: `"mode":"0700"`},
		{tool: "fs_list", request: object{"path": d.Root()}, want: `"path":"symlink"`},
		{tool: "fs_list", request: object{"path": "/"}, want: `"path":"symlink"`},
		{tool: "fs_diff", request: object{"paths": []string{at("x")}}, want: `"total":1`},
		{tool: "explain", request: object{"path": at("x")}, want: `"path":"x"`},
	} {
		if got := jsonOf(t, c.call(read.tool, read.request)); !strings.Contains(got, read.want) {
			t.Errorf("%s %v gave %s, with no %s", read.tool, read.request, got, read.want)
		}
	}
	for _, outside := range []string{d.Root() + "-sibling/x", d.Root() + "/../x", filepath.Dir(alias) + "/x", "~/x"} {
		c.refusesPath(outside, "not within the working directory")
	}

	var onDisk []string
	assert.NoError(t, fs.WalkDir(os.DirFS(d.Root()), ".", func(path string, _ fs.DirEntry, err error) error {
		if !strings.HasPrefix(path, ".") {
			onDisk = append(onDisk, path)
		}
		return err
	}))
	if got := fmt.Sprint(onDisk); got != "[d d/moved only-in-the-snapshot symlink x]" {
		t.Errorf("the directory holds %s", got)
	}
}

// The label has moved elsewhere, so the files follow it before a call that then succeeds or fails.
func TestAReadOrAFailureWarnsOfAReplacedIgnoredFile(t *testing.T) {
	for path, fails := range map[string]bool{".env": false, "missing": true} {
		c, d := inDirectory(t)
		c.call("fs_write", object{"path": ".gitignore", "content": ".env"})
		assert.NoError(t, os.WriteFile(d.Root()+"/.env", []byte("precious"), 0o600))
		assert.Must(d.Store().WriteFile(t.Context(), "main", ".env", strings.NewReader("new"), repo.PublishOptions{}))(t)

		reply, failed := c.try("fs_read", object{"path": path})
		if failed != fails || !strings.Contains(reply.text("warnings"), "replaced 1 private file") {
			t.Errorf("reading %s gave %v", path, reply)
		}
		if again := c.call("fs_read", object{"path": ".env"}); again["warnings"] != nil {
			t.Errorf("the warning came again: %v", again)
		}
	}
}
