//go:build linux && (amd64 || arm64)

package workdir

import (
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// lstatAt is unix.Fstatat of prefix+name with nothing on the heap, since a clean status does little else.
func lstatAt(dir int, prefix, name string, st *unix.Stat_t) error {
	var text [256]byte
	if len(prefix)+len(name) >= len(text) || strings.IndexByte(name, 0) >= 0 {
		return unix.Fstatat(dir, prefix+name, st, unix.AT_SYMLINK_NOFOLLOW)
	}
	copy(text[copy(text[:], prefix):], name)
	_, _, errno := unix.Syscall6(unix.SYS_NEWFSTATAT, uintptr(dir), uintptr(unsafe.Pointer(&text)), uintptr(unsafe.Pointer(st)), unix.AT_SYMLINK_NOFOLLOW, 0, 0)
	if errno != 0 {
		return errno
	}
	return nil
}
