// Package watch tells which paths of a directory have changed, so that a scan need not look at the rest.
//
// [Serve] is the watcher: one process for a directory, which turns the kernel's events into a journal of paths.
// A [Client] asks it over a socket for all that has changed since a token. The watcher reads no content
// and writes nothing, and whoever gets no answer scans, so killing it loses nothing.
//
// An answer may name too much, and never too little:
//
//   - The kernel queues an event before the call that caused it returns. So each answer first empties the
//     queues, and then proves that they work by opening the root and finding that event too.
//   - A folder counts as changed until its watch is in place. One that cannot be watched always does,
//     and so does every mount point.
//   - A write through mmap sends no event. So each file that is opened is tested for a writer,
//     and counts as changed for as long as it has one.
//   - A folder's watch does not hear of a write through a hard link elsewhere, nor of the link being made.
//     So each file also gets a fanotify mark. One that has other names and no mark always counts as changed.
//   - After an overflow, the watcher starts afresh and everything counts as changed.
//
// Only Linux has a watcher.
package watch
