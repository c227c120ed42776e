package pack

import (
	"context"
	"os"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/objects"
)

// backend is where a store's packs are kept: a [folderBackend] or a [remoteBackend].
type backend interface {
	// ioContext returns the context that reads and writes obey, for a caller whose context is ctx.
	ioContext(ctx context.Context) context.Context
	// refresh brings the store's listing up to date. It keeps the same listing if nothing has changed.
	refresh(ctx context.Context) error

	// searchOrder returns the packs of l in the order in which to search them. The caller must not change the slice.
	searchOrder(l *listing, preferred order) []*file
	// prefetch readies the first few of files to be searched for id, and returns how many: at least one.
	prefetch(ctx context.Context, files []*file, id objects.ID) int
	// rulesOut reports whether f is known, without a search, not to hold id.
	rulesOut(ctx context.Context, f *file, id objects.ID) bool
	// noteHit hears that a search has found its object in f.
	noteHit(f *file)

	// add makes a finished temporary file one of the store's packs, and lists it.
	add(ctx context.Context, name string, temp *os.File, size int64) error
	// sync makes the names of all the packs durable.
	sync() error

	// excludeWriters ensures that no writer relies on the named packs, until the lock, which may be nil, is released.
	// It first calls copyLive if that is safe beside the writers, and calls waiting whenever they hold it up.
	excludeWriters(ctx context.Context, names []string, copyLive func() error, waiting func()) (*disk.Lock, error)
	// remove deletes packs from which writers have been excluded.
	remove(ctx context.Context, names []string) error
	// replace deletes packs whose objects are all in the packs called copies.
	replace(ctx context.Context, names, copies []string) error

	// localCopy returns the path of a file with a pack's bytes. If it must make one, it does so in the folder aside.
	localCopy(ctx context.Context, name, aside string) (path string, err error)
	// setAside takes a salvaged pack out of the store, and leaves its bytes in the folder aside.
	setAside(ctx context.Context, name, aside string, copies []string) error
}

// traits are the constants of a backend.
type traits struct {
	remote         bool
	firstPackSize  int64 // the size at which a batch closes its first pack; it doubles with each
	uncheckedBytes int64 // how much a batch writes before it starts to ask whether objects are there already
	rollUpAt       int   // the fewest packs that are worth merging
	relistOnMiss   bool  // a batch lists the packs again before it says that an object is absent
}

// order is a way through the packs of a listing.
type order int

const (
	smallestFirst order = iota // Roughly the newest first.
	largestFirst               // The likeliest first, for an object of any age.
)

// source reads the bytes of one pack.
type source interface {
	ReadAt(ctx context.Context, p []byte, offset int64) (int, error)
}

// localSource is a pack on this machine, whose reads are too short to cancel.
type localSource struct{ file *os.File }

func (s localSource) ReadAt(_ context.Context, p []byte, offset int64) (int, error) {
	return s.file.ReadAt(p, offset)
}
