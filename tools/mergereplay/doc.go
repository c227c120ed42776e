// Mergereplay measures snap's line merge against git's. It replays the
// two-parent merges of a git history, and for each text file that both sides
// changed it compares merge.Text with `git merge-file` and with what was
// committed.
//
// Usage:
//
//	go run ./tools/mergereplay [-n MERGES] [-keep DIR] GITDIR
package main
