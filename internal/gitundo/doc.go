// Package gitundo undoes what a run did to one git folder.
//
// The caller describes the [Folder] in three states: before the run, after it, and now. The folder
// may hold several repositories, its own and its submodules', and each has a checkout for itself
// and for every linked worktree. What a state means is learnt by asking git about a copy of its
// small files.
//
// What the run destroyed comes back, and so do the hooks and settings that it changed. What it made
// or merely moved stays, since that may have been pushed. No object is ever deleted.
//
// [Undo] keeps no record of its progress. Each step accepts a state that is partly undone, so after
// a kill it is enough to call it again with a fresh Now.
package gitundo
