package server_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/server"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

func (s served) toolList() string {
	_, _, text := s.send("POST /mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`, "Accept", "application/json, text/event-stream", "Content-Type", "application/json")
	return text
}

func checkSchemas(t *testing.T, at string, value any) {
	switch value := value.(type) {
	case map[string]any:
		if _, isList := value["type"].([]any); isList || value["type"] == "object" && value["properties"] == nil {
			t.Errorf("%s is %v", at, value)
		}
		for name, field := range value {
			checkSchemas(t, at+"."+name, field)
		}
	case []any:
		for i, item := range value {
			checkSchemas(t, fmt.Sprint(at, ".", i), item)
		}
	}
}

func TestEveryHostTakesTheSchemas(t *testing.T) {
	for _, agentTools := range []bool{false, true} {
		text := serve(t, newStore(t, repo.Options{}), server.Options{AgentTools: agentTools}).toolList()
		var listed any
		assert.NoError(t, json.Unmarshal([]byte(text), &listed))
		checkSchemas(t, "tools", listed)
		assert.Equal(t, "it lists explain", strings.Contains(text, `"explain"`), true)
		if agentTools && len(text) > 8000 {
			t.Errorf("the agent's tools take %d bytes", len(text))
		}
	}
}

func TestADefaultPageIsSmallAndTheNextGoesOn(t *testing.T) {
	s := newServed(t)
	c := s.mcp()
	for i := range 120 {
		c.call("fs_write", object{"path": fmt.Sprint("d/", i), "content": strings.Repeat("line\n", 200), "run": "many"})
	}
	c.call("fs_write", object{"path": "noise", "content": base64.StdEncoding.EncodeToString(testenv.Noise("", 100_000)), "encoding": "base64"})
	for _, call := range []struct {
		tool, list string
		request    object
	}{
		{"explain", "writes", object{"path": "d"}},
		{"fs_list", "entries", object{"path": "d"}},
		{"show_run", "spans", object{"run": "many"}},
		{"fs_diff", "changes", object{"from": "main~120", "patch": true}},
		{"fs_read", "", object{"path": "noise"}},
	} {
		items := 0
		for offset := any(0); offset != nil; {
			call.request["offset"] = offset
			page := c.call(call.tool, call.request)
			if size := len(jsonOf(t, page)); size > 14_000 {
				t.Errorf("a page of %s has %d bytes", call.tool, size)
			}
			list, _ := page[call.list].([]any)
			items += len(list)
			offset = page["next_offset"]
		}
		assert.Equal(t, call.tool+" gave every item", items == 120 || call.list == "", true)
	}
	s.expect(200, "GET /api/history/explain?path=d", "", `"next_offset":100`)
}

func TestAnAgentsToolsAnswerInAFewLines(t *testing.T) {
	s := serve(t, newStore(t, repo.Options{}), server.Options{AgentTools: true})
	s.expect(200, "POST /api/fs/write", `{"path":"a\nb","content":"1\n"}`)
	s.expect(200, "POST /api/fs/write", `{"path":"f","content":"new\n","run":"task"}`)
	c := s.mcp()
	for _, step := range []struct {
		tool    string
		request object
		want    string
	}{
		{"explain", object{"path": "f"}, " of run task)\n  added f\n"},
		{"timeline", object{}, " ok, 1 step, 1 file\n"},
		{"show_run", object{"run": "task"}, " fs_write f (ok)\nWrote: f\n"},
		{"fs_diff", object{"patch": true}, "+new\n"},
		{"fs_read", object{"path": "f"}, "\n\nnew\n"},
		{"fs_list", object{}, "file 0644 2 \"a\\nb\"\n"},
		{"fs_stat", object{"path": "f"}, "file 0644 4 f\n"},
		{"fs_tag", object{"name": "saved"}, "Tagged as saved."},
		{"fs_revert", object{"dry_run": true}, "deleted f\nIt would undo: "},
		{"fs_revert", object{"of_run": "task"}, "Undone: 0 added, 0 modified, 1 deleted."},
		{"fs_read", object{"path": "f"}, "error"},
	} {
		result := assert.Must(c.CallTool(t.Context(), &mcp.CallToolParams{Name: step.tool, Arguments: step.request}))(t)
		text := result.Content[0].(*mcp.TextContent).Text
		if !strings.Contains(text, step.want) || len(text) > 300 || result.IsError != (step.want == "error") {
			t.Errorf("%s answered %q, without %q", step.tool, text, step.want)
		}
	}
}
