// Package conformance has only tests: that a store behaves the same in a folder, in a
// bucket and behind a server, and that several machines can share the last two.
package conformance
