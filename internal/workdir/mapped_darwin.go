package workdir

import "golang.org/x/sys/unix"

// mayBeMapped cannot tell, for macOS has no leases.
func mayBeMapped(int, string, *unix.Stat_t) bool { return false }
