package pack

import (
	"io"
	"time"
)

// Info describes a pack in a [Remote].
type Info struct {
	Name string // without a suffix
	Size int64
	Made time.Time
	// Leaving marks a pack that may be deleted at any moment. It can be read, but not relied on.
	Leaving bool
}

// Remote keeps packs somewhere that has no locks. Its methods are safe for concurrent
// use, by any number of machines. docs/remotes.md has the protocol.
type Remote interface {
	// List returns every pack, and how many sweeps there had been at some moment before it began listing.
	// A pack that had been fenced by that moment is Leaving or absent.
	List() (packs []Info, sweeps uint64, err error)
	// Fetch fills p from a pack. If the pack has gone, the error is [fs.ErrNotExist].
	Fetch(name string, p []byte, offset int64) error
	// Upload durably adds a pack, which appears whole or not at all.
	Upload(name string, content *io.SectionReader) error
	// Fence durably marks packs as Leaving. If sweep is set it counts one more sweep in the
	// same step, after which no move is logged whose entry has an earlier Epoch.
	Fence(names []string, sweep bool) error
	// Delete removes packs that have been fenced. One that is gone already is no error.
	Delete(names []string) error
}
