package server_test

import (
	"strings"
	"testing"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/server"
)

func TestAnExecutionBelongsToItsToken(t *testing.T) {
	tokens := []server.Token{
		{Name: "owner", Secret: "secret-of-the-owner"},
		{Name: "writer", Secret: "secret-of-the-writer"},
		{Name: "viewer", Secret: "secret-of-the-viewer", ReadOnly: true},
		{Name: "owner", Secret: "secret-of-a-namesake", ReadOnly: true},
	}
	owner := serve(t, newStore(t, repo.Options{}), server.Options{Tokens: tokens})
	owner.token = tokens[0].Secret
	id := owner.expect(202, "POST /api/exec", `{"code":"console.log('private'); for (;;);","execution_timeout_secs":600}`).text("execution_id")
	path := "/api/executions/" + id

	for _, token := range tokens[1:] {
		other := owner
		other.token = token.Secret
		other.expect(403, "GET "+path, "", "another caller")
		other.expect(403, "GET "+path+"/output", "", "another caller")
		other.expect(403, "POST "+path+"/cancel", "")
		other.expect(200, "GET /api/executions", "", `"executions":[]`)

		client := other.mcp()
		for _, tool := range []string{"get_execution", "get_execution_output", "cancel_execution"} {
			if reply, failed := client.try(tool, object{"execution_id": id}); !failed {
				t.Errorf("%s as %s gave %v", tool, token.Name, reply)
			}
		}
		if listed := client.call("list_executions", nil).text("executions"); listed != "[]" {
			t.Errorf("%s sees %s", token.Name, listed)
		}
	}

	owner.expect(200, "GET /api/executions", "", id)
	owner.expect(200, "GET "+path+"/output", "", `"status":"running"`)
	owner.mcp().call("cancel_execution", object{"execution_id": id})
	owner.expect(200, "GET "+path, "", `"status":"cancelled"`)
}

func TestAScriptOnAnUnknownLabelSaysSo(t *testing.T) {
	s := newServed(t)
	s.expect(200, "POST /api/fs/write", `{"label":"main","path":"f","content":"1"}`)
	client := s.mcp()
	for label, warns := range map[string]bool{"mian": true, "main": false, "": false} {
		request := object{"fs": label, "code": "1"}
		started := s.expect(202, "POST /api/exec", jsonOf(t, request))
		for surface, reply := range map[string]object{
			"POST":          started,
			"GET":           s.expect(200, "GET /api/executions/"+started.text("execution_id"), ""),
			"run_js":        client.call("run_js", request),
			"get_execution": client.call("get_execution", object{"execution_id": started["execution_id"]}),
		} {
			warning, present := reply["warning"].(string)
			if present != warns || warns && !strings.Contains(warning, `no label "mian"`) {
				t.Errorf("%s on %q gave %v", surface, label, reply)
			}
		}
	}
}

func TestWritesAndCopiesReachEveryHardLink(t *testing.T) {
	s := newServed(t)
	s.expect(200, "POST /api/fs/write", `{"path":"a","content":"old"}`)
	s.expect(200, "POST /api/fs/write", `{"path":"source","content":"copied"}`)
	s.expect(200, "POST /api/fs/link", `{"from":"a","to":"b"}`)

	s.expect(200, "POST /api/fs/copy", `{"from":"source","to":"a"}`)
	s.expect(200, "GET /api/fs/content/b", "", "copied")
	s.expect(200, "POST /api/fs/copy", `{"from":"a","to":"b"}`, `"changed":false`)
	s.expect(200, "POST /api/fs/write", `{"path":"b","content":"written"}`)
	s.expect(200, "GET /api/fs/content/a", "", "written")
	s.expect(200, "PUT /api/fs/content/a", "streamed")
	s.expect(200, "GET /api/fs/content/b", "", "streamed")
	s.expect(200, "GET /api/fs/content/source", "", "copied")
}
