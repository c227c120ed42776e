//go:build linux && (amd64 || arm64)

package workdir

import (
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// lstatAt is unix.Fstatat without its copy of the name on the heap, since a clean status does little else.
func lstatAt(dir int, name string, st *unix.Stat_t) error {
	var text [unix.NAME_MAX + 1]byte
	if len(name) > unix.NAME_MAX || strings.IndexByte(name, 0) >= 0 {
		return unix.Fstatat(dir, name, st, unix.AT_SYMLINK_NOFOLLOW)
	}
	copy(text[:], name)
	_, _, errno := unix.Syscall6(unix.SYS_NEWFSTATAT, uintptr(dir), uintptr(unsafe.Pointer(&text)), uintptr(unsafe.Pointer(st)), unix.AT_SYMLINK_NOFOLLOW, 0, 0)
	if errno != 0 {
		return errno
	}
	return nil
}
