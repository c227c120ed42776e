// Package pack keeps objects in immutable, self-describing packs, in a folder or a [Remote].
//
// A pack appears under its final name only once it is whole and durable, and is
// removed only after its objects are durable in another. Readers therefore need
// no lock: one that misses an object lists the folder again.
package pack

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/layout"
)

const (
	packSuffix = ".pack"
	// An empty file with this suffix marks a pack in which a read has found
	// damage. Writers do not trust such a pack to hold what its index lists.
	damagedSuffix = ".damaged"
)

// Store reads the packs of one store, and implements [objects.Reader].
type Store struct {
	root   string
	pages  *cache[page]
	blocks *cache[*block]

	refreshing sync.Mutex
	current    atomic.Pointer[listing]

	// For a remote:
	link     *Link
	listings atomic.Uint64 // counts those begun
	listed   uint64        // the number of the last that succeeded
	lastHit  atomic.Pointer[file]
}

// listing is the packs that the folder held at one moment.
type listing struct {
	names      []string
	files      []*file          // smallest first, which is also roughly newest first
	unreadable map[string]error // packs whose index could not be loaded
	sweeps     uint64           // of a remote
}

func (l *listing) sort() {
	slices.SortFunc(l.files, func(a, b *file) int { return cmp.Or(cmp.Compare(a.size, b.size), strings.Compare(a.name, b.name)) })
}

func (l *listing) find(name string) *file {
	if i := slices.IndexFunc(l.files, func(f *file) bool { return f.name == name }); i >= 0 {
		return l.files[i]
	}
	return nil
}

// Open reads the store whose folder is root.
func Open(folder layout.Store) (*Store, error) {
	s := newStore(folder.Path)
	return s, s.refresh()
}

func newStore(root string) *Store {
	s := &Store{root: root, pages: newCache[page](64 << 20), blocks: newCache[*block](48 << 20)}
	s.current.Store(&listing{})
	return s
}

// Close releases the open packs.
func (s *Store) Close() {
	for _, f := range s.current.Swap(&listing{}).files {
		f.close()
	}
}

func (f *file) close() {
	if osFile, ok := f.source.(*os.File); ok {
		_ = osFile.Close() // It was synced when written.
	}
}

func (s *Store) dir() string                 { return filepath.Join(s.root, "packs") }
func (s *Store) tempDir() string             { return filepath.Join(s.root, "tmp") }
func (s *Store) lockPath(name string) string { return filepath.Join(s.root, "locks", name) }
func (s *Store) path(name string) string     { return filepath.Join(s.dir(), name+packSuffix) }
func (s *Store) markPath(name string) string { return filepath.Join(s.dir(), name+damagedSuffix) }

// refresh lists the folder until two listings agree, since one taken during a
// roll-up may miss both the old packs and the new. A pack that is gone is closed,
// which frees its space. A read that is under way then starts again.
func (s *Store) refresh() error {
	if s.link != nil {
		return s.refreshRemote()
	}
	s.refreshing.Lock()
	defer s.refreshing.Unlock()
	for {
		names, err := listDir(s.dir())
		if err != nil {
			return err
		}
		old := s.current.Load()
		if slices.Equal(names, old.names) {
			return nil
		}
		known := make(map[string]*file, len(old.files))
		for _, f := range old.files {
			known[f.name] = f
		}
		next := &listing{names: names, unreadable: map[string]error{}}
		for _, entry := range names {
			name, isPack := strings.CutSuffix(entry, packSuffix)
			if !isPack {
				continue
			}
			f := known[name]
			delete(known, name)
			if f == nil {
				if f, err = s.openFile(name); errors.Is(err, errIndex) {
					next.unreadable[name] = err
					continue
				} else if errors.Is(err, fs.ErrNotExist) {
					continue
				} else if err != nil {
					return err
				}
			}
			if _, marked := slices.BinarySearch(names, name+damagedSuffix); marked {
				f.damaged.Store(true)
			}
			next.files = append(next.files, f)
		}
		next.sort()
		s.current.Store(next)
		for _, f := range known {
			f.close()
		}
	}
}

func listDir(dir string) ([]string, error) {
	f, err := os.Open(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer f.Close()
	names, err := f.Readdirnames(0)
	slices.Sort(names)
	return names, err
}

func (s *Store) openFile(name string) (*file, error) {
	source, err := os.Open(s.path(name))
	if err != nil {
		return nil, err
	}
	f := newFile(name, source)
	info, err := source.Stat()
	if err == nil {
		f.size, f.made = info.Size(), info.ModTime()
		err = f.load()
	}
	if err != nil {
		_ = source.Close()
		return nil, err
	}
	return f, nil
}

// gone reports whether a read failed only because its pack has been removed.
func gone(err error) bool { return errors.Is(err, fs.ErrClosed) || errors.Is(err, fs.ErrNotExist) }

// isDamage reports whether a read failed for what the pack holds.
func isDamage(err error) bool { return err != nil && !gone(err) && !isUnreachable(err) }

func (s *Store) markDamaged(f *file) {
	if !f.damaged.Swap(true) {
		_ = disk.MkdirAll(s.dir())
		// On a store that cannot be written, there is no writer to warn either.
		_ = disk.Touch(s.markPath(f.name))
	}
}

// Damaged reports whether some pack is known to be damaged. If so, even objects
// that history refers to may need storing again.
func (s *Store) Damaged() bool {
	l := s.current.Load()
	return len(l.unreadable) > 0 || s.lost() || slices.ContainsFunc(l.files, func(f *file) bool { return f.damaged.Load() })
}
