package pack

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/internal/spill"
	"github.com/snap/snap/objects"
)

// Use is what the marker knows of an object that must be kept.
type Use struct {
	Path   uint64 // equal for the versions of one path, and close for similar names
	Order  uint32 // in which it was found
	Size   uint32
	Owner  uint32 // the marker's own, to add up sizes by
	Kind   objects.Kind
	Recent bool // it belongs to a snapshot that should stay quick to read

	counted bool
}

// Live is the objects that must be kept. Its memory is bounded, and it is not safe for concurrent use.
type Live struct{ table *spill.Table }

// NewLive returns an empty set, which must be closed.
func (s *Store) NewLive() Live { return Live{spill.New(s.Scratch())} }

// Scratch is a folder for large temporary files: the store's own, unless it cannot be written.
func (s *Store) Scratch() string {
	if unix.Access(s.folder.Path, unix.W_OK) != nil {
		return os.TempDir()
	}
	return s.folder.Temp()
}

// Close frees what the set has put on disk.
func (l Live) Close() { l.table.Close() }

// Has reports whether an object has been added.
func (l Live) Has(id objects.ID) (bool, error) {
	_, found, err := l.table.Get(id)
	return found, err
}

// Add keeps an object, and gives it the next Order.
func (l Live) Add(id objects.ID, use Use) error {
	use.Order = uint32(l.table.Len())
	return l.set(id, use)
}

func (l Live) get(id objects.ID) (Use, bool, error) {
	v, found, err := l.table.Get(id)
	return Use{
		Path:    le.Uint64(v[0:]),
		Order:   le.Uint32(v[8:]),
		Size:    le.Uint32(v[12:]),
		Owner:   le.Uint32(v[16:]),
		Kind:    objects.Kind(v[20]),
		Recent:  v[21] == 1,
		counted: v[22] == 1,
	}, found, err
}

func (l Live) set(id objects.ID, use Use) error {
	var v spill.Value
	le.PutUint64(v[0:], use.Path)
	le.PutUint32(v[8:], use.Order)
	le.PutUint32(v[12:], use.Size)
	le.PutUint32(v[16:], use.Owner)
	v[20] = byte(use.Kind)
	if use.Recent {
		v[21] = 1
	}
	if use.counted {
		v[22] = 1
	}
	return l.table.Set(id, v)
}
