// Package objects defines what a store holds and how each thing gets its id.
//
// A file is one chunk, or chunks under a tree of chunk lists. A directory is a
// tree of entries, each naming a file, directory, symlink or gitlink. A
// [Snapshot] joins the file tree, the key tree and the hard-link groups; its id,
// the CA id, depends on content alone. A [Commit] places a snapshot in history.
//
// Every encoding is canonical and every decoder rejects other spellings, so equal
// content has one id by any route. Names, paths and link targets are Go strings
// holding arbitrary bytes. Paths are slash-separated, and "" is the root.
// docs/format.md has the byte layouts.
//
// Only the names that package repo repeats are kept compatible. The rest may change in any release.
package objects
