// Package pack keeps objects in immutable, self-describing packs, in a folder or a [Remote].
//
// A pack is blocks of objects that are compressed together, and then a sorted index; docs/format.md
// has the bytes. A [Store] is the packs of one store. A [Reader] reads them, and a [Batch] adds to them.
// A [Survey] chooses the packs that gc should rewrite, and a [Collector] rewrites them.
//
// A pack appears under its final name only once it is whole and durable, and is removed only after its
// live objects are durable in another. Readers therefore need no lock: one that misses an object
// lists the packs again.
//
// # Folders and remotes
//
// All that differs between the two is behind the backend interface. In a folder, three locks order
// the writers and whoever removes packs:
//
//   - The writers' lock is shared by every batch, and held exclusively while objects are deleted.
//   - The gate holds new batches back, so that those under way can end. Only progress depends on it.
//   - The upkeep lock is held by the one roll-up, gc or repair that may remove packs.
//
// A remote has no locks. There a pack is first fenced, which marks it as leaving, and no writer relies
// on a leaving pack. A fence that may lose objects counts as a sweep, and makes the writers under way look again.
//
// # Contexts
//
// A context ends the requests to a remote, and the waits for a lock or for another caller's request. It
// does not end a read or write of a folder, so a command that is interrupted can still record what it did.
// A request that fails or is cancelled says nothing about a pack, and never marks it as damaged.
package pack
