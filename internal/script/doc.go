// Package script runs JavaScript against a snapshot, within limits and with no way to the host.
//
// Each execution is a span on a workspace. One that succeeds is published as an
// unlabelled result, and any other leaves only its span. Records of executions
// live in memory, and the oldest are forgotten.
//
// A [Runner] gives each execution a QuickJS engine of its own (vm.go), whose memory is one bounded heap
// that is released whole (heap.go). The prelude is JavaScript that builds console, Buffer and fs on
// a single function, call, which is the only way out of the engine. host.go answers it, and passes
// the file operations to files.go, which applies Linux's rules to the workspace.
package script
