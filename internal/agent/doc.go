// Package agent turns the events of coding agents' hooks into spans and prompts.
//
// [Parse] reads what a client sent, and gives an [Event] that is the same for all of them. A [Recorder] applies
// that to a working directory: a conversation is a run, and a tool call is a span. A hook may print nothing,
// so the [Journal] keeps when each client's hooks last fired, and what last went wrong.
package agent
