package server

import (
	"context"
	"encoding/json"
	"net/http"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/snap/snap/internal/wire"
)

const instructions = `snap is a versioned filesystem. A label is a branch, and a CA id names the whole content of a snapshot.
Each file tool makes one commit on a label. Give the calls of one task the same "run", so that fs_revert can undo them together.
For many changes at once, use run_js, and fs_push the snapshot that it produces. explain tells which action wrote a file.`

const briefInstructions = `snap records what each of your tool calls does to the files, shell commands included.
explain tells which step wrote a file, and fs_revert undoes a step and keeps later work.`

func annotationsOf(about wire.Route) *mcp.ToolAnnotations {
	return &mcp.ToolAnnotations{ReadOnlyHint: about.Effect == wire.Reads, DestructiveHint: new(about.Effect == wire.Overwrites), OpenWorldHint: new(false)}
}

func (s *Server) newMCP() *mcp.Server {
	if s.options.AgentTools {
		return s.newBriefMCP()
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "snap", Version: s.options.Version}, &mcp.ServerOptions{Instructions: instructions})
	for _, e := range wire.Endpoints() {
		about, request, reply := e.Describe()
		server.AddTool(&mcp.Tool{
			Name: about.Tool, Description: about.Description, InputSchema: toolSchema(request, about.Strict), OutputSchema: s.toolReplySchema(reply),
			Annotations: annotationsOf(about),
		}, func(ctx context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			body, status := s.callTool(ctx, about, call, func(ctx context.Context) (json.RawMessage, int, error) {
				return e.Invoke(ctx, s.service, call.Params.Arguments)
			})
			return &mcp.CallToolResult{
				Content: []mcp.Content{&mcp.TextContent{Text: string(body)}}, StructuredContent: body, IsError: status >= http.StatusBadRequest,
			}, nil
		})
	}
	return server
}

// newBriefMCP has few tools, whose answers are text.
func (s *Server) newBriefMCP() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "snap", Version: s.options.Version}, &mcp.ServerOptions{Instructions: briefInstructions})
	for _, t := range wire.BriefTools() {
		tool := &mcp.Tool{Name: t.Tool, Description: t.Description, InputSchema: briefSchema(t), Annotations: annotationsOf(t.Route)}
		server.AddTool(tool, func(ctx context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			body, status := s.callTool(ctx, t.Route, call, func(ctx context.Context) (json.RawMessage, int, error) {
				text, err := t.Answer(ctx, s.service, call.Params.Arguments)
				return []byte(text), http.StatusOK, err
			})
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(body)}}, IsError: status >= http.StatusBadRequest}, nil
		})
	}
	return server
}

// callTool admits, counts and logs a call.
func (s *Server) callTool(ctx context.Context, about wire.Route, call *mcp.CallToolRequest, invoke func(context.Context) (json.RawMessage, int, error)) (body json.RawMessage, status int) {
	var header http.Header
	if call.Extra != nil {
		header = call.Extra.Header
	}
	ctx, err := s.admit(ctx, header, about.Effect)
	if err == nil {
		body, status, err = invoke(wire.ForModel(ctx))
	}
	if err != nil {
		body, status = encodeFailure(err)
	}
	s.counters.addToolCall(about.Tool, status)
	s.options.Logger.Info("tool", "name", about.Tool, "status", status)
	return body, status
}

func encodeFailure(err error) (body json.RawMessage, status int) {
	f, status := describe(err)
	return wire.Encode(f), status
}

// mcpHandler keeps no session, so any server on the same store can answer the next call.
func (s *Server) mcpHandler() http.Handler {
	server := sync.OnceValue(s.newMCP)
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server() }, &mcp.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true, MaxRequestBodyBytes: maxJSON,
		DisableLocalhostProtection: true, // guarded does that for every route, and knows of tokens.
	})
}
