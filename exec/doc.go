// Package exec runs an unmodified program in a sandbox, and records what it changed.
//
// A [Command] is the program and all that it gets from its caller, a [Sandbox] included.
// [Record] runs one in a working directory, as a span. A [PrivateMount] does the same
// in a mount of its own, so that many can run at once, and can then advance a label.
// [Prepare] and [Process.Run] only run the program, for a caller that keeps its own record.
//
// A program that fails is no error: its exit code is in the record. An [Error] means that it never started.
package exec
