// Package bucket keeps a store in S3, or in a service that speaks its protocol.
//
// A [Bucket] is a [pack.Remote] and a [refs.Store]. It holds three kinds of object that matter to history:
//
//   - Packs, which never change.
//   - Segments, which hold old log entries and never change.
//   - The state, one small object with all that does change: the head of every ref, the recent
//     entries, the list of segments, and the packs that gc has fenced.
//
// It is also the home of an index across the packs, and of a shelf of small files.
//
// The state is replaced only by a write that names the version it replaces, so that one write
// is the compare-and-swap of every ref. A service that ignores such a condition is refused.
// docs/format.md has the bytes and the protocol.
package bucket
