// Package gitview knows what git ignores and tracks in a directory, and whom git takes for the author.
//
// A [Viewer] asks git, and keeps each answer in a file under a stamp of what it depends on. While those
// files are unchanged it starts no process. The settings depend on the files that git read or might have read,
// and the tracked paths on the index. Ignore files are read afresh each time, since package ignore applies them.
//
// No damage to a repository is an error. The last good answers stand in, so that what was private stays so,
// and [View.Trouble] says what is wrong. Nothing here writes to a git folder.
package gitview
