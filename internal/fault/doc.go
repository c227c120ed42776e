// Package fault is snap's one error type: a kind, a message and a next step.
//
// The kind is for programs, which test it with [errors.Is]. The message names the cause.
// The next step is data from package nextstep, which each surface words for its own caller.
//
// A package defines an error type of its own only when a caller needs its fields.
package fault
