// Package wire holds the JSON shapes of every surface, and the operations that HTTP, MCP
// and the command line share.
//
// An [Operation] is a request type, a reply type, and a method of [Service] that translates one into
// calls on the kernel. Its [Route] gives it a tool name and an HTTP pattern. [Endpoints] lists them all,
// and the server makes its routes, tools and schemas from that list. [Operation.Call] runs one
// in this process, and [Operation.Send] on a server.
//
// Each call on files, keys or history is recorded as a span, whether or not it makes a commit.
// Names and messages travel as [Text], which keeps bytes that are not UTF-8, and errors as a [Failure].
// Replies only ever gain fields.
package wire
