package pack

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/snap/snap/internal/packindex"
	"github.com/snap/snap/objects"
)

// A remote with many packs is not listed at each use. Its hints say where to look, and it is listed
// in full only when they fail, or for upkeep. A hint may name a pack that has gone, and the cache may
// still have that pack's pages. So a pack counts only once the remote has been seen to have it since its last sweep.

// remotePack is what the backend knows of a pack, beyond what a folder would.
type remotePack struct {
	seenAt  atomic.Uint64 // one more than the count of sweeps when the remote was last seen to have it
	gone    atomic.Bool
	used    atomic.Bool // This process has written it, or found an object in it.
	indexed atomic.Bool // This process has added it to the index.
}

// hints says which packs may hold an object of one of the kinds, with an id from low to high.
type hints func(ctx context.Context, low, high objects.ID, kinds []objects.Kind) iter.Seq2[Info, error]

// depth is how much a refresh finds out.
type depth int

const (
	outline   depth = iota // It may rely on hints.
	everyPack              // It lists them all.
)

// file returns the one file that stands for a pack.
func (b *remoteBackend) file(info Info) *file {
	b.mu.Lock()
	defer b.mu.Unlock()
	f := b.known[info.Name]
	if f == nil {
		f = b.newFile(info)
		b.known[info.Name] = f
	}
	if _, fenced := slices.BinarySearch(b.fenced, info.Name); fenced || info.Leaving {
		f.leaving.Store(true)
	}
	if b.store.current.Load().isMarked(f.name) {
		f.damaged.Store(true)
	}
	return f
}

func (b *remoteBackend) newFile(info Info) *file {
	var f *file
	fetch := func(ctx context.Context, p []byte, offset int64) error { return b.fetch(ctx, f, p, offset) }
	f = newFile(info.Name, b.link.Cache.Reader(b.cacheKey(info.Name), info.Size, fetch))
	f.size = info.Size
	f.made = info.Made
	f.remote = &remotePack{}
	return f
}

// fetch reads past the cache, and so learns whether the pack is there.
func (b *remoteBackend) fetch(ctx context.Context, f *file, p []byte, offset int64) error {
	sweeps := b.store.current.Load().sweeps
	err := b.link.Fetch(ctx, f.name, p, offset)
	if err != nil {
		if isGone(err) && b.link.Offline == nil {
			f.remote.gone.Store(true)
		}
		return unreachable{err}
	}
	f.remote.seenAt.Store(sweeps + 1)
	return nil
}

func (b *remoteBackend) confirm(ctx context.Context, f *file) error {
	switch {
	case f.remote == nil:
		return nil
	case f.remote.gone.Load():
		return fs.ErrNotExist
	case f.remote.seenAt.Load() > b.store.current.Load().sweeps:
		return nil
	}
	return b.fetch(ctx, f, make([]byte, 1), 0)
}

func (b *remoteBackend) refresh(ctx context.Context) error    { return b.refreshTo(ctx, outline) }
func (b *remoteBackend) refreshAll(ctx context.Context) error { return b.refreshTo(ctx, everyPack) }

func (b *remoteBackend) lookAgain(ctx context.Context, l *listing) error {
	if l.partial {
		if err := b.refresh(ctx); err != nil || b.store.current.Load() != l || b.link.Finder != nil {
			return err
		}
	}
	return b.refreshAll(ctx)
}

// refreshTo lets the callers that wait at once share one listing, begun after they all called.
// If a listing fails or is cancelled, the next caller makes its own.
func (b *remoteBackend) refreshTo(ctx context.Context, wanted depth) error {
	begunBefore := b.begun.Load()
	if err := b.refreshing.Acquire(ctx, 1); err != nil {
		return err
	}
	defer b.refreshing.Release(1)
	old := b.store.current.Load()
	if b.listed > begunBefore && (wanted == outline || b.listedAll > begunBefore) {
		return nil
	}
	number := b.begun.Add(1)
	next, err := b.list(ctx, old, wanted)
	if err != nil {
		return err
	}
	next.names, _ = listDir(b.store.folder.Packs()) // They only save finding the damage again.
	for _, f := range next.files {
		if next.isMarked(f.name) {
			f.damaged.Store(true)
		}
	}
	next.sort()
	isFirst := b.listed == 0
	b.listed = number
	if !next.partial {
		b.listedAll = number
	}
	unchanged := slices.Equal(next.files, old.files) && next.partial == old.partial && next.view == old.view &&
		next.sweeps == old.sweeps && next.anyLeaving == old.anyLeaving && slices.Equal(next.names, old.names)
	if isFirst || !unchanged {
		b.store.current.Store(next)
	}
	return nil
}

func (b *remoteBackend) list(ctx context.Context, old *listing, wanted depth) (*listing, error) {
	if finder := b.link.Finder; finder != nil && wanted == outline {
		packs, whole, err := finder.Outline(ctx)
		if err != nil || whole {
			return b.listingOf(packs, 0), err
		}
		return &listing{partial: true, hints: finder.Find}, nil
	}
	view, err := b.readIndex(ctx, old)
	if err != nil {
		return nil, err
	}
	if view != nil && wanted == outline {
		l, err := b.listNewest(ctx, old, view)
		if !errors.Is(err, packindex.ErrDamaged) {
			return l, err
		}
	}
	packs, sweeps, err := b.link.List(ctx)
	if err != nil {
		return nil, err
	}
	l := b.listingOf(packs, sweeps)
	return l, b.useIndex(ctx, l, view)
}

// listingOf makes a listing of all the packs that there are.
func (b *remoteBackend) listingOf(packs []Info, sweeps uint64) *listing {
	l := &listing{sweeps: sweeps}
	var fenced []string
	for _, info := range packs {
		if info.Leaving && !b.link.Managed {
			fenced = append(fenced, info.Name)
		}
	}
	slices.Sort(fenced)
	b.setFenced(fenced)
	for _, info := range packs {
		f := b.file(info)
		f.remote.gone.Store(false)
		f.remote.seenAt.Store(sweeps + 1)
		if b.link.Managed {
			f.leaving.Store(info.Leaving) // There it may only mean damage, which can be mended.
		}
		l.files = append(l.files, f)
		l.anyLeaving = l.anyLeaving || info.Leaving
	}
	return l
}

// listNewest makes a listing of the packs that were indexed last, and of those known to be in no index.
func (b *remoteBackend) listNewest(ctx context.Context, old *listing, view *packindex.View) (*listing, error) {
	newest, err := view.Newest(ctx)
	if err != nil {
		return nil, err
	}
	leaving, sweeps, err := b.link.Index.Fences(ctx)
	if err != nil {
		return nil, err
	}
	b.setFenced(leaving)
	l := &listing{partial: true, sweeps: sweeps, anyLeaving: len(leaving) > 0}
	for _, f := range old.loose {
		if !f.remote.gone.Load() {
			l.files = append(l.files, f)
		}
	}
	if err := b.useIndex(ctx, l, view); err != nil {
		return nil, err
	}
	if l.view == nil {
		return nil, packindex.ErrDamaged
	}
	l.files = slices.DeleteFunc(l.files, func(f *file) bool { return l.covered[f.name] })
	l.covered = map[string]bool{}
	for _, p := range newest {
		if f := b.file(infoOf(p)); !f.remote.gone.Load() {
			l.files = append(l.files, f)
			l.covered[p.Name] = true
		}
	}
	return l, nil
}

// setFenced never takes a pack's mark away: one that is no longer fenced has been deleted.
func (b *remoteBackend) setFenced(names []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.fenced = names
	for _, name := range names {
		if f := b.known[name]; f != nil {
			f.leaving.Store(true)
		}
	}
}
