// Package mount serves a snapshot as a writable directory over FUSE.
//
// It only translates between the kernel and a workspace. Inside a mount,
// [repo.OpenDir] gives a working directory like any other, but one that knows
// what has changed without looking.
//
// [Serve] attaches the filesystem, and [Unmount] detaches it and saves its changes. Files are read from
// the store as they are needed. What programs write is staged in the store's folder by internal/stage,
// so it outlives a server that is killed.
package mount
