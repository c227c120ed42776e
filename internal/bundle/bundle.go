package bundle

import (
	"errors"
	"fmt"

	"github.com/snap/snap/objects"
)

const (
	magic   = "snapbndl"
	version = 1
	sumSize = 32
	window  = 8 << 20

	// maxLogs bounds the log records of a bundle together, since an import holds them until all is checked.
	maxLogs = 1 << 30
)

// Type says what a record holds. An object's is its [objects.Kind].
type Type uint8

// The types that are not objects.
const (
	end   Type = 0
	Entry Type = 0x80 // of a reflog
	Span  Type = 0x81
)

// The ways in which a stream is refused.
var (
	ErrNotBundle = errors.New("this is not a snap bundle")
	ErrNewer     = errors.New("the bundle is in a newer format")
	ErrDamaged   = errors.New("the bundle is damaged or cut short")
)

// budget counts the bytes of log records so far.
type budget uint64

// check refuses a record of an unknown type, or one that is too large, and counts the rest.
func (b *budget) check(t Type, size uint64) error {
	limit := uint64(objects.MaxSize)
	switch kind := objects.Kind(t); {
	case t == end:
		limit = 0
	case kind == objects.KindChunk:
		limit = objects.MaxChunk
	case t == Entry, t == Span:
		*b += budget(min(size, limit))
		if *b > maxLogs {
			return fmt.Errorf("the logs are over the limit of %d bytes", maxLogs)
		}
	case !kind.Valid():
		return fmt.Errorf("a record has the unknown type %d", t)
	}
	if size > limit {
		return fmt.Errorf("a record of %d bytes is over the limit of %d", size, limit)
	}
	return nil
}
