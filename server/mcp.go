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

func (s *Server) newMCP() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "snap", Version: s.options.Version}, &mcp.ServerOptions{Instructions: instructions})
	for _, e := range wire.Endpoints() {
		about, request, reply := e.Describe()
		server.AddTool(&mcp.Tool{
			Name: about.Tool, Description: about.Description, InputSchema: requestSchema(request, about.Strict), OutputSchema: s.toolReplySchema(reply),
			Annotations: &mcp.ToolAnnotations{ReadOnlyHint: about.Effect == wire.Reads, DestructiveHint: new(about.Effect == wire.Overwrites), OpenWorldHint: new(false)},
		}, func(ctx context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			body, status := s.callTool(ctx, e, about.Effect, call)
			s.counters.addToolCall(about.Tool, status)
			s.options.Logger.Info("tool", "name", about.Tool, "status", status)
			return &mcp.CallToolResult{
				Content: []mcp.Content{&mcp.TextContent{Text: string(body)}}, StructuredContent: body, IsError: status >= http.StatusBadRequest,
			}, nil
		})
	}
	return server
}

func (s *Server) callTool(ctx context.Context, e wire.Endpoint, effect wire.Effect, call *mcp.CallToolRequest) (body json.RawMessage, status int) {
	var header http.Header
	if call.Extra != nil {
		header = call.Extra.Header
	}
	ctx, err := s.admit(ctx, header, effect)
	if err != nil {
		return encodeFailure(err)
	}
	body, status, err = e.Invoke(ctx, s.service, call.Params.Arguments)
	if err != nil {
		return encodeFailure(err)
	}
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
