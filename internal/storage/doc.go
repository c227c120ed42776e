// Package storage opens a store's packs, refs and settings, wherever they are: in a folder, in a bucket or on a server.
//
// A store that is reached by URL still has a folder on this machine. That holds what belongs to the
// machine: workspaces, mounts, settings, spans and the history index.
package storage
