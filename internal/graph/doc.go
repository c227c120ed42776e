// Package graph answers questions about how a store's objects lead to each other.
//
// A [Graph] reads commits, and lists them in order. [Traverse] is the one walk over an object's
// parts, [Peel] the one way through tags, and [Graph.CheckWhole] the one proof that nothing is missing.
//
// A commit that was imported without all its parents is cut. When they turn up, its id must not
// change, so a replacement records them and is read in its place. That is a graft. Each entry of the
// log refs.Grafts names a cut commit in its message, and leads to its replacement, or at first to itself.
package graph
