// Package home keeps snap's own folder, which leads from a path on this machine to its store.
//
// It holds a [Pointer] for each working directory, a [MountRecord] for each mount, and the stores that
// were given no other place. Nothing that runs inside a working directory can change any of them.
package home
