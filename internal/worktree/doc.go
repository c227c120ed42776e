// Package worktree changes a working directory safely.
//
// A [Dir] is a directory of real files, or a mount, together with its state in a store. All that
// changes either goes through a [Tx], which holds the directory's lock and an open batch. Beginning
// one finishes whatever a killed process left undone.
//
// [Tx.Capture] reads the files and [Tx.Commit] publishes them. [Tx.Apply] is the only way that they
// are overwritten: it carries out a [Rewrite], and first saves what that displaces. A span is an
// action between two captures, whose changes become one commit.
package worktree
