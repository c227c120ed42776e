// Package stage keeps a workspace as a tree of inodes, for a mount to serve.
//
// The tree starts as a snapshot and loads lazily. A node that has never been
// changed exists only while the kernel remembers it. One that has is pinned, along
// with its ancestors, and described in a journal; its new bytes are in a file of
// its own. So capturing costs what has changed, and killing the process loses nothing.
//
// A [Tree] lives in the process that serves the mount. Other processes capture and change it through a
// [Client], which calls that process's [Server] over a socket.
//
// Methods fail with a [syscall.Errno] where a filesystem would, and are safe for concurrent use.
package stage
