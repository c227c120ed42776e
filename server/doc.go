// Package server puts a store on the wire: HTTP routes, and the same calls as MCP
// tools. It only translates. Every rule is the kernel's, and docs/server.md is the reference.
//
// The operations are defined in internal/wire, and the HTTP mux, the MCP tools and the OpenAPI document
// are all made from that one list. A request passes through four handlers, in this order: observed logs
// and counts it, guarded turns away web pages and unknown tokens, ownerOnly keeps other users out of
// a server that has no tokens, and the mux runs its route. An error's kind decides its HTTP status.
package server
