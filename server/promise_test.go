package server_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

// shape lists the type of each part of a schema. What it requires is one line, since requiring more is a break.
func shape(at string, s *jsonschema.Schema) []string {
	if s == nil {
		return nil
	}
	if len(s.AnyOf) == 2 { // A value or null.
		value := *s.AnyOf[0]
		value.Types = []string{s.AnyOf[1].Type, value.Type}
		value.Type = ""
		return shape(at, &value)
	}
	lines := []string{at + " " + s.Type + strings.Join(s.Types, "|") + s.Ref}
	if s.Properties != nil {
		lines = append(lines, fmt.Sprint(at, " requires ", slices.Sorted(slices.Values(s.Required))))
	}
	for name, field := range s.Properties {
		lines = append(lines, shape(at+"."+name, field)...)
	}
	return append(lines, shape(at+"[]", s.Items)...)
}

func TestRoutesAndToolsKeepTheirPromises(t *testing.T) {
	s := newServed(t)
	var listed struct {
		Result struct {
			Tools []struct {
				Name                      string
				InputSchema, OutputSchema *jsonschema.Schema
			}
		}
	}
	_, _, text := s.send("POST /mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`, "Accept", "application/json, text/event-stream", "Content-Type", "application/json")
	assert.NoError(t, json.Unmarshal([]byte(text), &listed))
	var lines []string
	for _, tool := range listed.Result.Tools {
		lines = append(lines, "tool "+tool.Name)
		lines = slices.Concat(lines, shape(tool.Name+" request", tool.InputSchema), shape(tool.Name+" reply", tool.OutputSchema))
	}

	type body struct {
		Content map[string]struct{ Schema *jsonschema.Schema }
	}
	var document struct {
		Paths map[string]map[string]struct {
			OperationID string
			Parameters  []struct {
				Name, In string
				Required bool
				Schema   *jsonschema.Schema
			}
			RequestBody body
			Responses   map[string]body
		}
		Components struct{ Schemas map[string]*jsonschema.Schema }
	}
	_, _, text = s.send("GET /openapi.json", "")
	assert.NoError(t, json.Unmarshal([]byte(text), &document))
	for path, methods := range document.Paths {
		for method, o := range methods {
			route := "route " + strings.ToUpper(method) + " " + path
			lines = append(lines, route+" is "+o.OperationID)
			for _, p := range o.Parameters {
				lines = append(lines, shape(fmt.Sprintf("%s %s %s required=%t", route, p.In, p.Name, p.Required), p.Schema)...)
			}
			// These repeat the lines of the route's tool, if it has one.
			lines = append(lines, shape(o.OperationID+" request", o.RequestBody.Content["application/json"].Schema)...)
			lines = append(lines, shape(o.OperationID+" reply", o.Responses["2XX"].Content["application/json"].Schema)...)
		}
	}
	testenv.Promised(t, "server", append(lines, shape("failure", document.Components.Schemas["Failure"])...))
}
