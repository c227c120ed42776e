package pack

import (
	"context"
	"errors"
	"io"
	"iter"
	"time"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/rangecache"
	"github.com/snap/snap/objects"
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
// use, by any number of machines, and give up when their context ends. docs/format.md has the protocol.
type Remote interface {
	// List returns every pack, and how many sweeps there had been at some moment before it began listing.
	// A pack that had been fenced by that moment is Leaving or absent.
	List(ctx context.Context) (packs []Info, sweeps uint64, err error)
	// Fetch fills p from a pack. If the pack has gone, the error is [fs.ErrNotExist].
	Fetch(ctx context.Context, name string, p []byte, offset int64) error
	// Upload durably adds a pack, which appears whole or not at all.
	Upload(ctx context.Context, name string, content *io.SectionReader) error
	// Fence durably marks packs as Leaving. If sweep is set it counts one more sweep in the
	// same step, after which no move is logged whose entry has an earlier Epoch.
	Fence(ctx context.Context, names []string, sweep bool) error
	// Delete removes packs that have been fenced. One that is gone already is no error.
	Delete(ctx context.Context, names []string) error
}

// Link is how a store reaches a [Remote].
type Link struct {
	Remote
	Key   string // tells its packs from another's in the cache
	Cache *rangecache.Cache
	// Managed is set if the other end rolls up and collects by itself.
	Managed bool
	// A remote with one of these need not be listed.
	Index  *Index
	Finder Finder
	// Offline is why the remote cannot be reached, in a link from [Offline].
	Offline error
}

// Finder is a remote that can itself say which packs hold an object.
type Finder interface {
	// Outline returns every pack if there are few. Otherwise whole is false.
	Outline(ctx context.Context) (packs []Info, whole bool, err error)
	// Find yields the packs that have an object of one of the kinds, with an id from low to high.
	Find(ctx context.Context, low, high objects.ID, kinds []objects.Kind) iter.Seq2[Info, error]
}

// IsRemote reports whether reads are requests to a [Remote].
func (s *Store) IsRemote() bool { return s.traits.remote }

// unreachable is a failure to get bytes, which says nothing about them.
type unreachable struct{ error }

func (e unreachable) Unwrap() error { return e.error }

// isUnreachable reports whether a read failed because a request did, or was given up.
func isUnreachable(err error) bool {
	if err == nil {
		return false
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return true
	}
	return fault.Is[unreachable](err) && !isGone(err)
}

// Epoch is for the entry of a move that relies on the batch. If doubtful is set, gc may be about
// to delete what the batch has found, so all of it must first be read through [Batch.Rescuer].
func (b *Batch) Epoch() (epoch uint64, doubtful bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.epoch, b.doubtful
}

// Renew moves the batch to the present epoch, after a sweep. What it had found must then be read through [Batch.Rescuer].
func (b *Batch) Renew() error {
	if err := b.store.backend.refresh(b.ctx); err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.epoch = b.store.current.Load().sweeps
	b.doubtful = true
	return b.loadRefused(b.ctx) // The sweep may have been a purge.
}

// Rescuer reads through the batch, and stores afresh whatever only a leaving pack has.
func (b *Batch) Rescuer() objects.Reader {
	b.unchecked.Store(0)
	return rescuer{b}
}

type rescuer struct{ *Batch }

func (r rescuer) Get(kind objects.Kind, id objects.ID) ([]byte, error) {
	data, err := r.Batch.Get(kind, id)
	if err != nil {
		return nil, err
	}
	_, err = r.Put(kind, data)
	return data, err
}

func (r rescuer) Has(kind objects.Kind, id objects.ID) (bool, error) {
	if staying, err := r.store.contains(r.ctx, r.store.current.Load(), kind, id, stayingPacks); staying || err != nil {
		return staying, err
	}
	_, err := r.Get(kind, id)
	return err == nil, err
}
