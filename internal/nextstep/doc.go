// Package nextstep describes the step that gets a caller past a failure, as data.
//
// The kernel knows what would help, but not who is asking. So it names an [Action], and
// each surface words it: the command line as a command to type, and the others in plain words.
//
// To add an action, give it a constant in actions.go, plain words in plain.go, and the
// command line's words in cli/hints.go. Advice that is the same for everyone needs only [Say].
package nextstep
