package pack

import (
	"context"
	"iter"
	"os"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/objects"
)

// backend is where a store's packs are kept: a [folderBackend] or a [remoteBackend].
type backend interface {
	// ioContext returns the context that reads and writes obey, for a caller whose context is ctx.
	ioContext(ctx context.Context) context.Context
	// refresh brings the store's listing up to date. It keeps the same listing if nothing has changed.
	// The listing may be partial.
	refresh(ctx context.Context) error
	// refreshAll is refresh for a listing of every pack.
	refreshAll(ctx context.Context) error
	// lookAgain is refresh after a search of l has failed. If the listing is still l, the object is absent.
	lookAgain(ctx context.Context, l *listing) error

	// candidates yields the packs of l in which to search. An error ends the sequence.
	candidates(ctx context.Context, l *listing, q search) iter.Seq2[*file, error]
	// prefetch readies the first few of files to be searched for id, and returns how many: at least one.
	prefetch(ctx context.Context, files []*file, id objects.ID) int
	// rulesOut reports whether f is known, without a search, not to hold id.
	rulesOut(ctx context.Context, f *file, id objects.ID) bool
	// noteHit hears that a search has found its object in f. It fails as confirm does.
	noteHit(ctx context.Context, f *file) error
	// confirm fails with [fs.ErrNotExist] if f is a pack that the store no longer has.
	confirm(ctx context.Context, f *file) error
	// find returns a pack that has been heard of, or nil.
	find(name string) *file
	// exists reports whether the store has a pack now.
	exists(ctx context.Context, name string) (bool, error)
	// absent is the error for an object that no pack has.
	absent(kind objects.Kind, id objects.ID) error
	// close releases the packs of the last listing.
	close(l *listing)

	// add makes a finished temporary file one of the store's packs, and lists it.
	add(ctx context.Context, name string, temp *os.File, size int64) error
	// sync makes the names of all the packs durable.
	sync(ctx context.Context) error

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

// search is for the objects of some kinds whose ids are from low to high.
type search struct {
	low, high objects.ID
	kinds     []objects.Kind
	order     order
}

// everyKind saves each look-up from making a list of one.
var everyKind = []objects.Kind{0, objects.KindChunk, objects.KindList, objects.KindTree, objects.KindLinks, objects.KindSnapshot, objects.KindCommit, objects.KindTag}

func searchFor(kind objects.Kind, id objects.ID, preferred order) search {
	return search{low: id, high: id, kinds: everyKind[kind : kind+1], order: preferred}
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
