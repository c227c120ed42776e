package repo

import (
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"github.com/snap/snap/internal/disk"
)

// InitShared is [Init] for a store that every member of its folder's group may read and write.
func InitShared(path string, o Options) (*Store, error) {
	if IsURL(path) {
		return nil, refuse(ErrInvalid, "only a store in a folder can be shared with a group").try("a server's tokens, or a bucket's policy, say who may use it")
	}
	s, err := initFolder(path, disk.SharedDir, o)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(path); err != nil || !disk.HasMode(info, disk.SharedDir) {
		defer s.Close()
		return nil, refuse(ErrExists, "the store %s is not shared with a group, and keeps its modes", path).
			try("make a shared store in a new folder, on a filesystem that has modes, and push to it")
	}
	return s, nil
}

// setStoreMode gives the empty folder of a new store the mode that decides who can reach all that it will hold.
func setStoreMode(path string, mode fs.FileMode, warn func(string)) error {
	info, err := os.Stat(path)
	if err != nil || disk.HasMode(info, mode) {
		return err
	}
	taken := refuse(ErrInvalid, "%s is not your own folder, so other users could read a store in it", path).try("name a new folder inside it")
	if info.Mode()&fs.ModeSticky != 0 {
		return taken
	}
	err = os.Chmod(path, mode)
	if stat, ok := info.Sys().(*syscall.Stat_t); err != nil && ok && int(stat.Uid) != os.Geteuid() {
		return taken
	}
	if info, err = os.Stat(path); err == nil && info.Mode().Perm()&^mode.Perm() != 0 {
		warn(fmt.Sprintf("the filesystem of %s keeps no modes, so other users may be able to read the store", path))
	}
	return err
}
