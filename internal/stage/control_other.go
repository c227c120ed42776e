//go:build !linux

package stage

import "golang.org/x/sys/unix"

const socketPrefix = "/tmp/snap-"

func flushPages(string) error { return unix.Sync() }
