package pack

import (
	"context"
	"errors"
	"io"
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
	s.backend = &remoteBackend{store: s, disk: folder.Disk, link: link, refreshing: semaphore.NewWeighted(1)}
	return s
}

func (*remoteBackend) ioContext(ctx context.Context) context.Context { return ctx }

func (b *remoteBackend) cacheKey(name string) string { return b.link.Key + "/" + name }

func (b *remoteBackend) newFile(info Info) *file {
	fetch := func(ctx context.Context, p []byte, offset int64) error {
		if err := b.link.Fetch(ctx, info.Name, p, offset); err != nil {
			return unreachable{err}
		}
		return nil
	}
	f := newFile(info.Name, b.link.Cache.Reader(b.cacheKey(info.Name), info.Size, fetch))
	f.size = info.Size
	f.made = info.Made
	return f
}

// refresh lets the callers that wait at once share one listing, begun after they all called.
// If a listing fails or is cancelled, the next caller makes its own.
func (b *remoteBackend) refresh(ctx context.Context) error {
	begunBefore := b.begun.Load()
	if err := b.refreshing.Acquire(ctx, 1); err != nil {
		return err
	}
	defer b.refreshing.Release(1)
	if b.listed > begunBefore {
		return nil
	}

	number := b.begun.Add(1)
	packs, sweeps, err := b.link.List(ctx)
	if err != nil {
		return err
	}
	marks, _ := listDir(b.store.folder.Packs()) // They only save finding the damage again.

	old := b.store.current.Load()
	known := old.byName()
	next := &listing{names: marks, sweeps: sweeps}
	for _, info := range packs {
		f := known[info.Name]
		if f == nil {
			f = b.newFile(info)
		}
		f.leaving.Store(info.Leaving)
		if next.isMarked(f.name) {
			f.damaged.Store(true)
		}
		next.files = append(next.files, f)
	}
	next.sort()
	if !slices.Equal(next.files, old.files) || sweeps != old.sweeps || !slices.Equal(marks, old.names) {
		b.store.current.Store(next)
	}
	b.listed = number
	return nil
}

// searchOrder starts with the pack that had the last object, since objects that are read together were written together.
func (b *remoteBackend) searchOrder(l *listing, _ order) []*file {
	i := slices.Index(l.files, b.lastHit.Load())
	if i <= 0 {
		return l.files
	}
	return slices.Concat(l.files[i:i+1], l.files[:i], l.files[i+1:])
}

// prefetch fetches the index pages of many packs at once. The pack that had the last object is tried by itself.
func (b *remoteBackend) prefetch(ctx context.Context, files []*file, id objects.ID) int {
	if files[0] == b.lastHit.Load() {
		return 1
	}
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

func (b *remoteBackend) noteHit(f *file) { b.lastHit.Store(f) }

// add puts the pack in the cache too.
func (b *remoteBackend) add(ctx context.Context, name string, temp *os.File, size int64) error {
	sweeps := b.store.current.Load().sweeps
	if err := b.link.Upload(ctx, name, io.NewSectionReader(temp, 0, size)); err != nil {
		return err
	}
	b.disk.Point("pack-uploaded")
	b.link.Cache.Put(b.cacheKey(name), io.NewSectionReader(temp, 0, size))

	listed, err := b.addToListing(ctx, Info{Name: name, Size: size, Made: time.Now()}, sweeps)
	if err != nil || listed {
		return err
	}
	return b.refresh(ctx)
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
		next.files = append(slices.Clone(next.files), b.newFile(info))
		next.sort()
		b.store.current.Store(&next)
	}
	return true, nil
}

// sync has nothing to do, since an upload is durable when it returns.
func (*remoteBackend) sync() error { return nil }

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
	return b.refresh(ctx)
}

func (b *remoteBackend) replace(ctx context.Context, names, copies []string) error {
	if err := b.fence(ctx, names, false); err != nil {
		return err
	}
	for _, name := range copies {
		// A gc may have taken the copy for a duplicate of these. They stay fenced, for the next gc to deal with.
		if f := b.store.current.Load().find(name); f == nil || f.leaving.Load() {
			return nil
		}
	}
	return b.remove(ctx, names)
}

// localCopy downloads past the cache, so that a failed request cannot pass for damage.
func (b *remoteBackend) localCopy(ctx context.Context, name, aside string) (string, error) {
	f := b.store.current.Load().find(name)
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
