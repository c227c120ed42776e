// Package repeats measures how much of a change comes from folders that occur many times in it.
//
// A copy of a folder shares the folder's tree, so a few small objects can spell billions of paths, and
// whatever lists them never ends. A [Meter] counts those paths while reading each repeated folder once.
package repeats

import (
	"errors"
	"fmt"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/objects"
)

// Limit is the number of paths that a change may have beyond [Factor] for each entry that spells them.
type Limit int64

const (
	// Copied bounds what the copies of one commit add.
	Copied Limit = 100_000
	// Received bounds what comes from other history. It is higher, because that may
	// have been captured from a directory in which all the repeats really exist.
	Received Limit = 1_000_000

	// Factor is how often, on average, a change of any size may repeat its entries.
	Factor = 10
)

// maxCount caps a count, so that adding two never overflows.
const maxCount = 1 << 60

// Size counts the paths that differ between two trees, with every repeat.
type Size struct {
	Paths   int64
	Written int64 // those of Paths that are not deleted
	Files   int64 // those of Paths that are not a folder on either side
}

func (s *Size) add(other Size) {
	s.Paths = min(s.Paths+other.Paths, maxCount)
	s.Written = min(s.Written+other.Written, maxCount)
	s.Files = min(s.Files+other.Files, maxCount)
}

// Pair is two versions of a folder.
type Pair struct{ From, To objects.ID }

// Meter adds up changes. It is not safe for concurrent use.
type Meter struct {
	Total Size

	reader  objects.Reader
	sizes   map[Pair]Size
	entries int64 // in the pairs of sizes
}

// NewMeter returns a meter at zero.
func NewMeter(r objects.Reader) *Meter { return &Meter{reader: r, sizes: map[Pair]Size{}} }

// Add counts the change from one tree to another.
func (m *Meter) Add(change Pair) error {
	size, err := m.measure(change, 0)
	if err != nil {
		return err
	}
	m.Total.add(size)
	return nil
}

// SizeOf returns the size of a pair of folders within a change that was added.
func (m *Meter) SizeOf(folder Pair) Size { return m.sizes[folder] }

func (m *Meter) measure(folder Pair, depth int) (Size, error) {
	if size, known := m.sizes[folder]; known || folder.From == folder.To {
		return size, nil
	}
	if depth > objects.MaxDepth {
		return Size{}, fmt.Errorf("%w: a path is more than %d directories deep", objects.ErrName, objects.MaxDepth)
	}
	var size Size
	err := objects.DiffDir(m.reader, folder.From, folder.To, func(_ string, from, to objects.Entry) error {
		m.entries++
		own := Size{Paths: 1}
		if to.Exists() {
			own.Written = 1
		}
		if from.Type != objects.Dir && to.Type != objects.Dir {
			own.Files = 1
		}
		beneath, err := m.measure(Pair{From: from.Subtree(), To: to.Subtree()}, depth+1)
		size.add(own)
		size.add(beneath)
		return err
	})
	if err != nil {
		return Size{}, err
	}
	m.sizes[folder] = size
	return size, nil
}

// Allowance is the most paths that limit allows the changes so far.
func (m *Meter) Allowance(limit Limit) int64 { return int64(limit) + Factor*m.entries }

// Check fails with [fault.ErrInvalid] if the changes write more paths than limit allows. Deleting is always allowed.
func (m *Meter) Check(limit Limit) error {
	if m.Total.Written > m.Allowance(limit) {
		return fault.New(fault.ErrInvalid, "repeated folders would make %d paths out of %d entries, and the limit is %d paths plus %d for each entry",
			m.Total.Written, m.entries, limit, Factor)
	}
	return nil
}

// CheckReceived refuses one change that is past [Received]. what names it.
func CheckReceived(r objects.Reader, what string, change Pair) error {
	meter := NewMeter(r)
	if err := meter.Add(change); err != nil {
		return err
	}
	if err := meter.Check(Received); err != nil {
		return fault.New(errors.Join(fault.ErrInvalid, err), "%s is refused: %v", what, err).
			Advise("leave out the repeated folders, or add them a part at a time")
	}
	return nil
}
