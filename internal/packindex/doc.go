// Package packindex tells which of a bucket's packs may hold an object, so that finding one takes
// a few requests however many packs there are.
//
// The index is some runs, and a head that names them. A run is immutable: the starts of ids in order,
// cut into shards that are read one at a time. The newest run is small and lies inside the head. When
// it outgrows that it is merged with the next, so there are only ever a few.
//
// It is only a hint. It may lack a pack, or name one that is gone, and its user must allow for both.
// docs/format.md has the bytes.
package packindex
