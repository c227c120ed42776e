package pack

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/packindex"
)

const (
	packSuffix = ".pack"
	// An empty file with this suffix marks a pack in which a read has found
	// damage. Writers do not trust such a pack to hold what its index lists.
	damagedSuffix = ".damaged"
)

// Store is the packs of one store. It is safe for concurrent use.
type Store struct {
	folder  layout.Store
	backend backend
	traits  traits
	pages   *cache[page]
	blocks  *cache[*block]
	current atomic.Pointer[listing]

	promised *promised // nil unless the store is a lazy clone
	refusals Refusals  // nil if it refuses nothing
}

// listing is the packs that a store held at one moment. It never changes once it is current.
type listing struct {
	names      []string         // of the files in the folder of packs, sorted
	files      []*file          // smallest first, which is also roughly newest first
	reversed   []*file          // the same, largest first
	unreadable map[string]error // packs whose index could not be loaded

	// The rest is only for a remote.
	sweeps     uint64
	anyLeaving bool
	partial    bool            // There are more packs than files, which the hints know of.
	hints      hints           // nil if there are none
	view       *packindex.View // behind the hints of a bucket
	covered    map[string]bool // the files that the hints know of
	loose      []*file         // the other files, which must each be searched
}

func (l *listing) sort() {
	slices.SortFunc(l.files, func(a, b *file) int {
		return cmp.Or(cmp.Compare(a.size, b.size), strings.Compare(a.name, b.name))
	})
	l.reversed = slices.Clone(l.files)
	slices.Reverse(l.reversed)
	l.loose = slices.DeleteFunc(slices.Clone(l.files), func(f *file) bool { return l.covered[f.name] })
}

func (l *listing) byName() map[string]*file {
	files := make(map[string]*file, len(l.files))
	for _, f := range l.files {
		files[f.name] = f
	}
	return files
}

// isMarked reports whether there is a mark of damage for name.
func (l *listing) isMarked(name string) bool {
	_, found := slices.BinarySearch(l.names, name+damagedSuffix)
	return found
}

func namesOf(files []*file) []string {
	var names []string
	for _, f := range files {
		names = append(names, f.name)
	}
	return names
}

func (l *listing) find(name string) *file {
	if i := slices.IndexFunc(l.files, func(f *file) bool { return f.name == name }); i >= 0 {
		return l.files[i]
	}
	return nil
}

func newStore(folder layout.Store, t traits) *Store {
	s := &Store{folder: folder, traits: t, pages: newCache[page](64 << 20), blocks: newCache[*block](48 << 20)}
	s.current.Store(&listing{})
	return s
}

// Close releases the open packs.
func (s *Store) Close() {
	s.promised.keep(context.Background())
	s.backend.close(s.current.Swap(&listing{}))
}

func (s *Store) path(name string) string { return filepath.Join(s.folder.Packs(), name+packSuffix) }
func (s *Store) markPath(name string) string {
	return filepath.Join(s.folder.Packs(), name+damagedSuffix)
}

func listDir(dir string) ([]string, error) {
	f, err := os.Open(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer f.Close()
	names, err := f.Readdirnames(0)
	slices.Sort(names)
	return names, err
}

// isGone reports whether a read failed only because its pack has been removed.
func isGone(err error) bool { return errors.Is(err, fs.ErrClosed) || errors.Is(err, fs.ErrNotExist) }

// isDamage reports whether a read failed for what the pack holds.
func isDamage(err error) bool { return err != nil && !isGone(err) && !isUnreachable(err) }

func (s *Store) markDamaged(f *file) {
	if !f.damaged.Swap(true) {
		_ = s.folder.Disk.MkdirAll(s.folder.Packs())
		// On a store that cannot be written, there is no writer to warn either.
		_ = disk.Touch(s.markPath(f.name))
	}
}

// Damaged reports whether some pack is known to be damaged. If so, even objects
// that history refers to may need storing again.
func (s *Store) Damaged() bool {
	l := s.current.Load()
	return len(l.unreadable) > 0 || l.isMarked(lostName) || slices.ContainsFunc(l.files, func(f *file) bool { return f.damaged.Load() })
}
