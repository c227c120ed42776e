//go:build !linux || !(amd64 || arm64)

package workdir

import "golang.org/x/sys/unix"

func lstatAt(dir int, prefix, name string, st *unix.Stat_t) error {
	return unix.Fstatat(dir, prefix+name, st, unix.AT_SYMLINK_NOFOLLOW)
}
