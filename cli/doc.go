// Package cli is snap's command line: the only reader of flags, the environment
// and the terminal. It translates to package repo, and holds no rules of its own.
//
// A command is a small struct that holds its flags, with a method build that declares it and
// a method run. It embeds app, through which it reaches the services:
//
//	c.out       standard output
//	c.ui        hints, warnings, questions, the pager and --json (console.go)
//	c.env       variables, the current folder and paths on the host (environment.go)
//	c.repo      opens the store or the working directory (repository.go)
//	c.paths     typed paths to paths in a snapshot, and back (paths.go)
//	c.report    words the results that several commands share (report.go)
//	c.complete  offers arguments to the shell (completer.go)
//
// What one command needs is a method of that command. What two or three share is a function
// that takes the app. Package term does the writing, and package render shows commits and diffs.
//
// # Adding a command
//
//  1. Copy receipt.go, which is the smallest whole example, and list the new struct in commands.go.
//     A subcommand is listed in its parent's build instead, as in kv.go.
//  2. For a flag, add a field to the struct and bind it in build.
//  3. In run, call package repo, and print with c.ui.emit under --json and c.ui.confirm otherwise.
//  4. Return errors, and never print them. errors.go shows each with its next step, as hints.go
//     words it. For an error of the command's own, use fail or usage.
//  5. Add a transcript to testdata. UPDATE=1 go test ./cli rewrites docs/commands.md and records the new flags.
//
// It is no part of the Go SDK, and may change in any release. Programs use package repo.
package cli
