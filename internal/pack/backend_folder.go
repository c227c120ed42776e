package pack

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/objects"
)

// folderBackend keeps packs in the store's own folder.
type folderBackend struct {
	store      *Store
	disk       disk.Disk
	refreshing sync.Mutex
}

// Open reads the packs in a store's folder.
func Open(folder layout.Store) (*Store, error) {
	s := newStore(folder, traits{firstPackSize: maxPackSize, rollUpAt: rollUpAt, relistOnMiss: true})
	s.backend = &folderBackend{store: s, disk: folder.Disk}
	return s, s.backend.refresh(context.Background())
}

func (*folderBackend) ioContext(context.Context) context.Context { return context.Background() }

// refresh lists the folder until two listings agree, since one taken during a
// roll-up may miss both the old packs and the new.
func (b *folderBackend) refresh(ctx context.Context) error {
	b.refreshing.Lock()
	defer b.refreshing.Unlock()
	for {
		names, err := listDir(b.store.folder.Packs())
		if err != nil {
			return err
		}
		if slices.Equal(names, b.store.current.Load().names) {
			return nil
		}
		if err := b.adopt(ctx, names); err != nil {
			return err
		}
	}
}

// adopt makes the folder's sorted names the store's listing. A pack that is gone is
// closed, which frees its space. A read of it that is under way then starts again.
func (b *folderBackend) adopt(ctx context.Context, names []string) error {
	unlisted := b.store.current.Load().byName()
	next := &listing{names: names, unreadable: map[string]error{}}
	for _, entry := range names {
		name, isPack := strings.CutSuffix(entry, packSuffix)
		if !isPack {
			continue
		}
		f := unlisted[name]
		delete(unlisted, name)
		if f == nil {
			var err error
			f, err = b.open(ctx, name)
			switch {
			case errors.Is(err, errIndex):
				next.unreadable[name] = err
				continue
			case errors.Is(err, fs.ErrNotExist):
				continue
			case err != nil:
				return err
			}
		}
		if next.isMarked(name) {
			f.damaged.Store(true)
		}
		next.files = append(next.files, f)
	}
	next.sort()
	b.store.current.Store(next)
	for _, f := range unlisted {
		f.close()
	}
	return nil
}

func (b *folderBackend) open(ctx context.Context, name string) (*file, error) {
	f, err := openLocal(name, b.store.path(name))
	if err != nil {
		return nil, err
	}
	if err := f.load(ctx); err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

func (b *folderBackend) refreshAll(ctx context.Context) error { return b.refresh(ctx) }

func (b *folderBackend) lookAgain(ctx context.Context, _ *listing) error { return b.refresh(ctx) }

func (*folderBackend) candidates(_ context.Context, l *listing, q search) iter.Seq2[*file, error] {
	return func(yield func(*file, error) bool) {
		files := l.files
		if q.order == largestFirst {
			files = l.reversed
		}
		for _, f := range files {
			if !yield(f, nil) {
				return
			}
		}
	}
}

func (*folderBackend) prefetch(_ context.Context, files []*file, _ objects.ID) int { return len(files) }

func (*folderBackend) rulesOut(ctx context.Context, f *file, id objects.ID) bool {
	return f.loaded.Load() && f.lacks(ctx, id)
}

func (*folderBackend) noteHit(context.Context, *file) error { return nil }

func (*folderBackend) confirm(context.Context, *file) error { return nil }

func (b *folderBackend) find(name string) *file { return b.store.current.Load().find(name) }

func (b *folderBackend) exists(ctx context.Context, name string) (bool, error) {
	err := b.refresh(ctx)
	return b.find(name) != nil, err
}

func (*folderBackend) absent(kind objects.Kind, id objects.ID) error {
	return &objects.MissingError{Kind: kind, ID: id}
}

func (*folderBackend) close(l *listing) {
	for _, f := range l.files {
		f.close()
	}
}

func (b *folderBackend) add(ctx context.Context, name string, temp *os.File, _ int64) error {
	if err := b.disk.Sync(temp); err != nil {
		return err
	}
	b.disk.Point("pack-synced")
	if err := b.disk.MkdirAll(b.store.folder.Packs()); err != nil {
		return err
	}
	if err := b.disk.Rename(temp.Name(), b.store.path(name)); err != nil {
		return err
	}
	return b.refresh(ctx)
}

func (b *folderBackend) sync(context.Context) error {
	if err := b.disk.MkdirAll(b.store.folder.Packs()); err != nil {
		return err
	}
	return b.disk.SyncDir(b.store.folder.Packs())
}

// excludeWriters does the bulk of the copying first, so that the writers are held up only briefly.
func (b *folderBackend) excludeWriters(ctx context.Context, _ []string, copyLive func() error, waiting func()) (*disk.Lock, error) {
	if err := copyLive(); err != nil {
		return nil, err
	}
	b.disk.Point("gc-copied")
	return b.store.waitForNoBatches(ctx, waiting)
}

func (b *folderBackend) remove(ctx context.Context, names []string) error {
	return b.unlink(ctx, names, "gc-removed")
}

func (b *folderBackend) replace(ctx context.Context, names, _ []string) error {
	return b.unlink(ctx, names, "roll-up-removed")
}

// unlink deletes packs, after making the names of the others durable. It passes the crash point after each.
func (b *folderBackend) unlink(ctx context.Context, names []string, point string) error {
	if err := b.disk.SyncDir(b.store.folder.Packs()); err != nil {
		return err
	}
	for _, name := range names {
		if err := b.disk.Remove(b.store.path(name)); err != nil {
			return err
		}
		if err := b.disk.Remove(b.store.markPath(name)); err != nil {
			return err
		}
		b.disk.Point(point)
	}
	return b.refresh(ctx)
}

func (b *folderBackend) localCopy(_ context.Context, name, _ string) (string, error) {
	return b.store.path(name), nil
}

func (b *folderBackend) setAside(ctx context.Context, name, aside string, _ []string) error {
	if err := b.disk.MkdirAll(aside); err != nil {
		return err
	}
	if err := b.disk.Rename(b.store.path(name), filepath.Join(aside, name+packSuffix)); err != nil {
		return err
	}
	if err := b.disk.Remove(b.store.markPath(name)); err != nil {
		return err
	}
	return b.refresh(ctx)
}
