package testenv

import (
	"sync/atomic"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/extra"
)

// Faults is a disk whose hook can be changed while stores are open on it. Its zero value injects nothing.
type Faults struct {
	hook atomic.Pointer[func(disk.Op, string) error]
}

// Disk is the disk to give to what is under test.
func (f *Faults) Disk() disk.Disk {
	return disk.Disk{Hook: func(op disk.Op, path string) error {
		if hook := f.hook.Load(); hook != nil {
			return (*hook)(op, path)
		}
		return nil
	}}
}

// Attach makes the stores that are opened with a *repo.Options write through the disk.
func (f *Faults) Attach(options extra.Carrier) { extra.Of(options).Disk = f.Disk() }

// Set has hook called before each operation, which fails with its error.
func (f *Faults) Set(hook func(disk.Op, string) error) { f.hook.Store(&hook) }

// Clear removes the hook.
func (f *Faults) Clear() { f.hook.Store(nil) }

// During runs do with a hook.
func (f *Faults) During(hook func(disk.Op, string) error, do func()) {
	f.Set(hook)
	defer f.Clear()
	do()
}
