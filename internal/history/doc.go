// Package history indexes commits, spans and changed paths in SQLite.
//
// The index is a cache. Writers never touch it: [Read] first brings it up to date from the logs of a
// [Source], and makes it anew if it is missing, damaged or of another version. It keeps a cursor for
// each log, so catching up costs only what is new.
//
// An [Index] answers three kinds of question: which commits wrote a path ([Index.Writers]), what
// a run did ([Index.Runs] and its neighbours), and any SELECT over the views of schema.go ([Index.Query]).
//
// The index holds the commits of every ref, so an answer about one head must leave out the others.
// To make that cheap, each commit has a clock, which is greater than its parents', and lies on a chain,
// an unbranched line of first parents. A test of ancestry then steps between chains, not commits.
package history
