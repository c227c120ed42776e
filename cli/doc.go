// Package cli is snap's command line: the only reader of flags, the environment
// and the terminal. It translates to package repo, and holds no rules of its own.
//
// A command is a file with one function from *app to *cobra.Command, listed in
// commands.go. It opens what it needs through the app, prints to a.out or with
// a.emit, and returns its error for errors.go to show.
//
// It is no part of the Go SDK, and may change in any release. Programs use package repo.
package cli
