package fork

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/home"
)

const tempPrefix = "snap-fork-"

// Temp is a folder that only its owner can enter, for a fork that is thrown away.
type Temp struct {
	// Root is where the fork goes. It has the original's name, which some tools take for the project's.
	Root string

	lock *disk.Lock
}

// NewTemp makes one in the folder parent, and deletes any there that a killed process left.
func NewTemp(parent, origin string) (*Temp, error) {
	parent, err := home.RealPath(cmp.Or(parent, "/tmp"))
	if err == nil && home.IsInside(parent, origin) {
		parent, err = home.RealPath("/tmp")
	}
	if err != nil {
		return nil, err
	}
	sweep(parent)
	folder, err := os.MkdirTemp(parent, tempPrefix)
	if err != nil {
		return nil, fault.New(err, "cannot make a folder for the fork: %v", err).Advise("set TMPDIR to a folder that you can write")
	}
	t := &Temp{Root: filepath.Join(folder, "fork", filepath.Base(origin))}
	t.lock, err = disk.Disk{}.TryExclusive(filepath.Join(folder, "lock"))
	if err == nil {
		err = os.MkdirAll(t.Root, 0o700)
	}
	if err != nil {
		return nil, errors.Join(err, t.Remove())
	}
	return t, nil
}

// Remove deletes the fork.
func (t *Temp) Remove() error {
	defer t.lock.Release()
	return disk.RemoveTree(filepath.Dir(filepath.Dir(t.Root)))
}

func sweep(parent string) {
	entries, _ := os.ReadDir(parent) // The next fork tries again.
	for _, e := range entries {
		if !e.IsDir() || !strings.HasPrefix(e.Name(), tempPrefix) {
			continue
		}
		folder := filepath.Join(parent, e.Name())
		var st syscall.Stat_t
		if syscall.Lstat(filepath.Join(folder, "fork"), &st) != nil || int(st.Uid) != os.Geteuid() { // That is made only once the lock is held.
			continue
		}
		if lock, err := (disk.Disk{}).TryExclusive(filepath.Join(folder, "lock")); err == nil {
			_ = disk.RemoveTree(folder)
			lock.Release()
		}
	}
}
