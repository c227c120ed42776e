// Package gitbridge converts between git's objects and snap's, so that every git id survives.
//
// An [Importer] reads a [Repository] into a store. It keeps the exact header of each commit and tag
// as the object's Origin. A git tree that snap would spell differently, or that has a name that snap refuses,
// gets an annex: a side tree with the original bytes and whatever only they refer to.
//
// An [Exporter] writes one pack. An imported object is rebuilt from its Origin, and so has its old id.
// A commit that was made in snap gains a header with its snap id, by which a later import recognises it.
// Its files pass through the checkout's filters and ignore rules, which [Staging] applies.
// [LossesOf] lists what git has no place for.
//
// An [IDMap] caches the pairs of ids, so that each object is converted once.
//
// The git program reads objects, moves refs and reaches URLs, and go-git encodes deltas and pack indexes.
// The bytes of an object are parsed and written here, since re-encoding an unusual one would change its id.
package gitbridge
