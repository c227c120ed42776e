// Package repo is snap's kernel and its Go SDK. Every rule lives here or below,
// and the command line and other surfaces only translate.
//
// A [Store] holds history: commits, the labels and tags that name them, and a log
// of every move. A [Snapshot] reads one version. A [Workspace] stages changes over
// a base commit, and nothing becomes history until it is published. A [Dir] is a
// workspace whose changes are real files.
//
// Wherever a string is called a revision, it is a label, a tag, HEAD, a commit id
// or a CA id (or four or more of an id's first digits), followed by any of ~N, ^N,
// @{N}, @{2h} and @{2026-01-31}. Paths are slash-separated bytes relative to the
// root, which is "".
//
// Many processes and goroutines may use one store at once. The package never
// touches the terminal, the environment or the home folder; see [Options].
package repo
