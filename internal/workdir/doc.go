// Package workdir turns a directory into a snapshot, and a snapshot into a directory.
//
// [Dir.Capture] scans the files in parallel and writes their trees to a store. A [Filter] decides which
// paths it takes in, from the ignore files and from what the base snapshot tracks. Mounts use the same Filter.
//
// [Dir.Apply] plans the difference between two snapshots and writes only that. It replaces or deletes
// a file only if the file still has the bytes of the first snapshot, so the caller saves first:
// [Dir.Obstacles] lists the untracked paths that are in the way. A path that either call cannot
// handle is returned as [Skipped], and the rest goes on.
//
// [Dir.CapturePrivate] is the same scan over all that a snapshot leaves out, and [Dir.ApplyEdits] writes
// such paths back with their exact attributes. Both work on the trees of package attrtree.
//
// The stat cache spares a scan from reading unchanged files. It pairs each content id with a stamp,
// a digest of the file's status, and keeps a stamp only once the filesystem's clock has passed it.
// Losing the cache, or any part of it, costs only time.
//
// Every path is read and written from an open parent directory without following symlinks,
// so nothing outside the root is touched. A snapshot never enters a .git or a .snap.
package workdir
