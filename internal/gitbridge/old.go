package gitbridge

import (
	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/objects"
)

// UnsupportedError is no longer returned: such a repository gives a fault.Error of the kind ErrFormat.
type UnsupportedError struct {
	error
	WayForward string
}

// OpenIDMap is [IDFile.Open] on the zero Disk.
func OpenIDMap(path string) *IDMap { return IDFile{Path: path}.Open() }

// Prune is [IDFile.Prune] on the zero Disk.
func Prune(path string, live func(objects.ID) bool) error { return IDFile{Path: path}.Prune(live) }

// Create is [CreateBare] on the zero Disk.
func Create(path, branch string) (*Repository, error) { return CreateBare(disk.Disk{}, path, branch) }
