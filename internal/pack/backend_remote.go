package pack

import (
	"context"
	"errors"
	"io"
	"iter"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/packindex"
	"github.com/snap/snap/objects"
)

// prefetchWidth is how many of a remote's packs are searched at once.
const prefetchWidth = 32

// remoteBackend reaches packs through a [Link]. The store's folder holds only temporary files and marks of damage.
type remoteBackend struct {
	store *Store
	disk  disk.Disk
	link  Link

	lastHit atomic.Pointer[file]
	begun   atomic.Uint64 // counts the listings that have begun

	refreshing *semaphore.Weighted // a mutex that a caller can stop waiting for
	listed     uint64              // the number of the last listing that succeeded
	listedAll  uint64              // and of the last that had every pack

	mu     sync.Mutex
	known  map[string]*file // every pack that has been heard of
	fenced []string         // sorted

	distrusted  atomic.Pointer[packindex.View]
	warnOfIndex sync.Once
}

// OpenRemote reads the packs behind link, and keeps its own few files in folder. It makes no request.
func OpenRemote(folder layout.Store, link Link) *Store {
	t := traits{
		remote:         true,
		firstPackSize:  largePackSize, // An interruption then loses little.
		uncheckedBytes: 512 << 10,     // A small change costs less to send than to look for.
		rollUpAt:       remoteRollUpAt,
		relistOnMiss:   false, // It would cost a request at each miss, and a batch begins with a listing.
	}
	if link.Managed {
		t.rollUpAt = math.MaxInt
	}
	s := newStore(folder, t)
	s.backend = &remoteBackend{store: s, disk: folder.Disk, link: link, refreshing: semaphore.NewWeighted(1), known: map[string]*file{}}
	s.current.Store(&listing{partial: true})
	return s
}

func (*remoteBackend) ioContext(ctx context.Context) context.Context { return ctx }

func (b *remoteBackend) cacheKey(name string) string { return b.link.Key + "/" + name }

// candidates starts with the pack that had the last object, since objects that are read together were written together.
func (b *remoteBackend) candidates(ctx context.Context, l *listing, q search) iter.Seq2[*file, error] {
	return func(yield func(*file, error) bool) {
		last := b.lastHit.Load()
		if last != nil && !l.partial && !l.covered[last.name] && !slices.Contains(l.loose, last) {
			last = nil
		}
		if last != nil && !yield(last, nil) {
			return
		}
		if l.hints != nil {
			for info, err := range l.hints(ctx, q.low, q.high, q.kinds) {
				if err != nil {
					yield(nil, unreachable{err})
					return
				}
				if f := b.file(info); f != last && !yield(f, nil) {
					return
				}
			}
		}
		ready := 0
		for i, f := range l.loose {
			if i == ready {
				ready += b.prefetch(ctx, l.loose[i:], q.low)
			}
			if f != last && !yield(f, nil) {
				return
			}
		}
	}
}

// prefetch fetches the index pages of many packs at once.
func (b *remoteBackend) prefetch(ctx context.Context, files []*file, id objects.ID) int {
	group := files[:min(len(files), prefetchWidth)]
	var fetches sync.WaitGroup
	for _, f := range group {
		if !f.loaded.Load() || !b.store.pages.has(cacheKey{f.serial, uint32(f.firstPage(id))}) {
			// No object has the kind 0, so this counts as no hit. The search that follows reports any failure.
			fetches.Go(func() { _, _, _ = b.store.find(ctx, f, 0, id) })
		}
	}
	fetches.Wait()
	return len(group)
}

// rulesOut knows nothing, since a filter would need the whole of an index to be downloaded.
func (*remoteBackend) rulesOut(context.Context, *file, objects.ID) bool { return false }

func (b *remoteBackend) noteHit(ctx context.Context, f *file) error {
	err := b.confirm(ctx, f)
	if err == nil && f.remote != nil {
		f.remote.used.Store(true)
		b.lastHit.Store(f)
	}
	return err
}

func (b *remoteBackend) absent(kind objects.Kind, id objects.ID) error {
	if b.link.Offline != nil {
		return b.link.Offline
	}
	return &objects.MissingError{Kind: kind, ID: id}
}

// close leaves a note of the packs that were of use, for [Offline].
func (b *remoteBackend) close(*listing) {
	b.mu.Lock()
	defer b.mu.Unlock()
	var used []Info
	for _, f := range b.known {
		if f.remote.used.Load() {
			used = append(used, Info{Name: f.name, Size: f.size})
		}
	}
	noteCached(b.link.Cache, b.link.Key, used)
}

// add puts the pack in the cache too.
func (b *remoteBackend) add(ctx context.Context, name string, temp *os.File, size int64) error {
	sweeps := b.store.current.Load().sweeps
	if err := b.link.Upload(ctx, name, io.NewSectionReader(temp, 0, size)); err != nil {
		return err
	}
	b.disk.Point("pack-uploaded")
	b.link.Cache.Put(b.cacheKey(name), io.NewSectionReader(temp, 0, size))

	listed, err := b.addToListing(ctx, Info{Name: name, Size: size, Made: time.Now()}, sweeps)
	if err == nil && !listed {
		err = b.refreshAll(ctx)
	}
	return err
}

// addToListing saves a request after an upload. It declines if there have been more sweeps, one of which may have taken the pack.
func (b *remoteBackend) addToListing(ctx context.Context, info Info, sweeps uint64) (listed bool, err error) {
	if err := b.refreshing.Acquire(ctx, 1); err != nil {
		return false, err
	}
	defer b.refreshing.Release(1)
	next := *b.store.current.Load()
	if next.sweeps != sweeps {
		return false, nil
	}
	if next.find(info.Name) == nil {
		f := b.file(info)
		f.remote.seenAt.Store(sweeps + 1)
		f.remote.used.Store(true)
		next.files = append(slices.Clone(next.files), f)
		next.sort()
		b.store.current.Store(&next)
	}
	return true, nil
}

// sync only tells the index, since an upload is durable when it returns.
func (b *remoteBackend) sync(ctx context.Context) error {
	b.updateIndex(ctx, nil)
	return nil
}

// excludeWriters fences before anything is copied. Until then, another collector may take
// these packs for the ones that stay, and delete every other copy.
func (b *remoteBackend) excludeWriters(ctx context.Context, names []string, _ func() error, _ func()) (*disk.Lock, error) {
	b.disk.Point("gc-chosen")
	err := b.fence(ctx, names, true)
	b.disk.Point("gc-fenced")
	return nil, err
}

// fence marks packs as leaving. Afterwards the listing shows which others are still there to be relied on.
func (b *remoteBackend) fence(ctx context.Context, names []string, sweep bool) error {
	if err := b.link.Fence(ctx, names, sweep); err != nil {
		return err
	}
	return b.refresh(ctx)
}

func (b *remoteBackend) remove(ctx context.Context, names []string) error {
	if err := b.link.Delete(ctx, names); err != nil {
		return err
	}
	for _, name := range names {
		if f := b.find(name); f != nil {
			f.remote.gone.Store(true)
		}
	}
	b.updateIndex(ctx, names)
	return b.refresh(ctx)
}

func (b *remoteBackend) exists(ctx context.Context, name string) (bool, error) {
	err := b.link.Fetch(ctx, name, make([]byte, 1), 0)
	if isGone(err) {
		return false, nil
	}
	return err == nil, err
}

func (b *remoteBackend) find(name string) *file {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.known[name]
}

func (b *remoteBackend) replace(ctx context.Context, names, copies []string) error {
	if err := b.fence(ctx, names, false); err != nil {
		return err
	}
	for _, name := range copies {
		// A gc may have taken the copy for a duplicate of these. They stay fenced, for the next gc to deal with.
		f := b.find(name)
		if f == nil || f.leaving.Load() {
			return nil
		}
		if err := b.confirm(ctx, f); isGone(err) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return b.remove(ctx, names)
}

// localCopy downloads past the cache, so that a failed request cannot pass for damage.
func (b *remoteBackend) localCopy(ctx context.Context, name, aside string) (string, error) {
	f := b.find(name)
	if f == nil || b.link.Managed {
		return "", errors.New("a damaged pack can be repaired only where it is kept")
	}
	if err := b.disk.MkdirAll(aside); err != nil {
		return "", err
	}
	out, err := os.Create(filepath.Join(aside, name+packSuffix))
	if err != nil {
		return "", err
	}
	defer out.Close()

	buffer := make([]byte, 8<<20)
	for at := int64(0); at < f.size; at += int64(len(buffer)) {
		part := buffer[:min(int64(len(buffer)), f.size-at)]
		if err := b.link.Fetch(ctx, name, part, at); err != nil {
			return "", err
		}
		if err := b.disk.WriteAt(out, part, at); err != nil {
			return "", err
		}
	}
	if err := b.disk.Sync(out); err != nil {
		return "", err
	}
	return out.Name(), b.disk.SyncDir(aside)
}

// setAside only deletes, since localCopy has put the bytes aside already.
func (b *remoteBackend) setAside(ctx context.Context, name, _ string, copies []string) error {
	return b.replace(ctx, []string{name}, copies)
}
