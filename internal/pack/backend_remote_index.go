package pack

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync"

	"github.com/snap/snap/internal/packindex"
	"github.com/snap/snap/objects"
)

const (
	// indexAbove is how many packs a bucket has before it gets an index.
	indexAbove = 32
	// writerIndexes bounds the packs that a writer indexes on its way. gc does the rest.
	writerIndexes = 256
)

// Index is a remote's index across its packs.
type Index struct {
	*packindex.Index
	// Fences is [Remote.List] without the list. The names are sorted.
	Fences func(ctx context.Context) (leaving []string, sweeps uint64, err error)
	// Damaged hears, once, that the index cannot be used.
	Damaged func()
}

func infoOf(p packindex.Pack) Info { return Info{Name: p.Name, Size: p.Size, Made: p.Made} }

// needsNoIndex reports whether the store has no index, and too few packs to gain from one.
func (l *listing) needsNoIndex() bool { return l.view == nil && len(l.files) <= indexAbove }

// readIndex returns the index if there is one that can be used. A store that had few packs and none is spared the request.
func (b *remoteBackend) readIndex(ctx context.Context, old *listing) (*packindex.View, error) {
	if b.link.Index == nil || b.listed > 0 && old.needsNoIndex() {
		return nil, nil
	}
	view, err := b.link.Index.Read(ctx)
	if view != nil && view == b.distrusted.Load() {
		return nil, nil
	}
	return view, err
}

// useIndex gives l the hints of a view, unless that is damaged.
func (b *remoteBackend) useIndex(ctx context.Context, l *listing, view *packindex.View) error {
	if view == nil {
		return nil
	}
	if len(l.files) > 0 {
		covered, err := view.Covered(ctx)
		if errors.Is(err, packindex.ErrDamaged) {
			b.distrust(ctx, view)
			return nil
		}
		if err != nil {
			return err
		}
		l.covered = covered
	}
	l.view = view
	l.hints = func(ctx context.Context, low, high objects.ID, kinds []objects.Kind) iter.Seq2[Info, error] {
		return func(yield func(Info, error) bool) {
			for p, err := range view.Locate(ctx, low, high, kinds...) {
				if errors.Is(err, packindex.ErrDamaged) {
					b.distrust(ctx, view)
					return
				}
				if !yield(infoOf(p), err) {
					return
				}
			}
		}
	}
	return nil
}

// distrust makes later listings do without a view. It is no damage if a merge has only taken one of its runs away.
func (b *remoteBackend) distrust(ctx context.Context, view *packindex.View) {
	b.distrusted.Store(view)
	if now, _ := b.link.Index.Read(ctx); now == view {
		b.warnOfIndex.Do(b.link.Index.Damaged)
	}
}

// contentsOf reads the packs' own indexes, a few at a time. It passes over a pack that has gone or is damaged.
func contentsOf(ctx context.Context, files []*file) iter.Seq2[packindex.Contents, error] {
	return func(yield func(packindex.Contents, error) bool) {
		for group := range slices.Chunk(files, prefetchWidth/4) {
			contents := make([]packindex.Contents, len(group))
			failures := make([]error, len(group))
			var reads sync.WaitGroup
			for i, f := range group {
				reads.Go(func() { contents[i], failures[i] = f.contents(ctx) })
			}
			reads.Wait()
			for i, err := range failures {
				if (err == nil || isUnreachable(err)) && !yield(contents[i], err) {
					return
				}
			}
		}
	}
}

func (f *file) contents(ctx context.Context) (packindex.Contents, error) {
	records, err := f.records(ctx)
	c := packindex.Contents{Pack: packindex.Pack{Name: f.name, Size: f.size, Made: f.made}, Keys: make([]packindex.Key, len(records))}
	for i, r := range records {
		c.Keys[i] = packindex.Key{Prefix: packindex.PrefixOf(r.id), Kind: r.kind}
	}
	return c, err
}

// updateIndex adds the packs that are known to be in no index, and takes out those that are gone.
func (b *remoteBackend) updateIndex(ctx context.Context, gone []string) {
	l := b.store.current.Load()
	if b.link.Index == nil || l.needsNoIndex() {
		return
	}
	added := slices.DeleteFunc(slices.Clone(l.loose), func(f *file) bool { return f.remote.indexed.Load() || slices.Contains(gone, f.name) })
	slices.SortStableFunc(added, func(a, b *file) int { return b.made.Compare(a.made) })
	added = added[:min(len(added), writerIndexes)]
	if len(added)+len(gone) == 0 {
		return
	}
	if b.link.Index.Update(ctx, contentsOf(ctx, added), gone) != nil {
		return // It is only a hint.
	}
	for _, f := range added {
		f.remote.indexed.Store(true)
	}
}

// Reindex brings a bucket's index across packs up to date with all of them, and replaces one that is damaged.
func (s *Store) Reindex(ctx context.Context) error {
	b, isRemote := s.backend.(*remoteBackend)
	if !isRemote || b.link.Index == nil {
		return nil
	}
	for range 3 { // Writers may merge the runs that it is reading.
		if err := b.reindex(ctx); !errors.Is(err, packindex.ErrDamaged) && !errors.Is(err, packindex.ErrRaced) {
			return err
		}
	}
	return nil // It is as good a hint as it was.
}

// IndexLoosePacks is [Store.Reindex] if so many packs are in no index that looking objects up would be slow.
func (s *Store) IndexLoosePacks(ctx context.Context) error {
	if len(s.current.Load().loose) <= indexAbove {
		return nil
	}
	return s.Reindex(ctx)
}

func (b *remoteBackend) reindex(ctx context.Context) error {
	if err := b.refreshAll(ctx); err != nil {
		return err
	}
	l := b.store.current.Load()
	if l.needsNoIndex() && b.distrusted.Load() == nil {
		return nil
	}
	present := l.byName()
	isPresent := func(name string) bool { return present[name] != nil }
	err := b.link.Index.Compact(ctx, l.view, isPresent, contentsOf(ctx, l.loose))
	if errors.Is(err, packindex.ErrDamaged) && l.view != nil {
		b.distrusted.Store(l.view)
	}
	if err != nil {
		return err
	}
	return b.refreshAll(ctx)
}

// IndexIsDamaged reads the whole of a bucket's index across packs, if it has one.
func (s *Store) IndexIsDamaged(ctx context.Context) (bool, error) {
	b, isRemote := s.backend.(*remoteBackend)
	if !isRemote || b.link.Index == nil {
		return false, nil
	}
	err := b.link.Index.Check(ctx)
	if !errors.Is(err, packindex.ErrDamaged) {
		return false, err
	}
	view, err := b.link.Index.Read(ctx)
	b.distrusted.Store(view)
	return true, err
}
