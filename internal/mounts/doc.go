// Package mounts starts and ends the workspace behind a mount point.
//
// Package stage holds a mount's changes, and package mount speaks FUSE. This one decides what a new
// mount shows, goes on from one whose server died, and saves unpublished changes when a mount ends.
package mounts
