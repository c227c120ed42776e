package pack

import (
	"errors"
	"io"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/layout"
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
// use, by any number of machines. docs/s3.md has the protocol.
type Remote interface {
	// List returns every pack, and how many sweeps there had been at some moment before it began listing.
	// A pack that had been fenced by that moment is Leaving or absent.
	List() (packs []Info, sweeps uint64, err error)
	// Fetch fills p from a pack. If the pack has gone, the error is [fs.ErrNotExist].
	Fetch(name string, p []byte, offset int64) error
	// Upload durably adds a pack, which appears whole or not at all.
	Upload(name string, content *io.SectionReader) error
	// Fence durably marks packs as Leaving. If sweep is set it counts one more sweep in the
	// same step, after which no move is logged whose entry has an earlier Epoch.
	Fence(names []string, sweep bool) error
	// Delete removes packs that have been fenced. One that is gone already is no error.
	Delete(names []string) error
}

// Link is how a store reaches a [Remote].
type Link struct {
	Remote
	Key   string // tells its packs from another's in the cache
	Cache *rangecache.Cache
	// Managed is set if the other end rolls up and collects by itself.
	Managed bool
}

// OpenRemote reads the packs behind link, and keeps its own few files in the folder root. It makes no request.
func OpenRemote(folder layout.Store, link Link) *Store {
	s := newStore(folder.Path)
	s.link = &link
	return s
}

// IsRemote reports whether reads are requests to a [Remote].
func (s *Store) IsRemote() bool { return s.link != nil }

// unreachable is a failure to get bytes, which says nothing about them.
type unreachable struct{ error }

func (e unreachable) Unwrap() error { return e.error }

func isUnreachable(err error) bool {
	_, ok := errors.AsType[unreachable](err)
	return ok && !gone(err)
}

func (s *Store) remoteFile(info Info) *file {
	f := newFile(info.Name, s.link.Cache.Reader(s.link.Key+"/"+info.Name, info.Size, func(p []byte, offset int64) error {
		if err := s.link.Fetch(info.Name, p, offset); err != nil {
			return unreachable{err}
		}
		return nil
	}))
	f.size, f.made = info.Size, info.Made
	return f
}

// refreshRemote is refresh for a remote. Callers that wait at once share one listing, begun after they all called.
func (s *Store) refreshRemote() error {
	asked := s.listings.Load()
	s.refreshing.Lock()
	defer s.refreshing.Unlock()
	if s.listed > asked {
		return nil
	}
	number := s.listings.Add(1)
	packs, sweeps, err := s.link.List()
	if err != nil {
		return err
	}
	marks, _ := listDir(s.dir()) // They only save finding the damage again.
	old, next := s.current.Load(), &listing{names: marks, sweeps: sweeps}
	known := map[string]*file{}
	for _, f := range old.files {
		known[f.name] = f
	}
	for _, info := range packs {
		f := known[info.Name]
		if f == nil {
			f = s.remoteFile(info)
		}
		f.leaving.Store(info.Leaving)
		if slices.Contains(marks, f.name+damagedSuffix) {
			f.damaged.Store(true)
		}
		next.files = append(next.files, f)
	}
	next.sort()
	if !slices.Equal(next.files, old.files) || sweeps != old.sweeps || !slices.Equal(marks, old.names) {
		s.current.Store(next)
	}
	s.listed = number
	return nil
}

// upload adds a whole pack to the remote, the cache and the listing.
func (s *Store) upload(name string, content *io.SectionReader) error {
	sweeps := s.current.Load().sweeps
	if err := s.link.Upload(name, content); err != nil {
		return err
	}
	disk.Point("pack-uploaded")
	s.link.Cache.Put(s.link.Key+"/"+name, io.NewSectionReader(content, 0, content.Size()))
	if s.enter(Info{Name: name, Size: content.Size(), Made: time.Now()}, sweeps) {
		return nil
	}
	return s.refresh()
}

// enter adds a pack to the listing, unless that has seen more sweeps, one of which may have taken it.
func (s *Store) enter(info Info, sweeps uint64) bool {
	s.refreshing.Lock()
	defer s.refreshing.Unlock()
	next := *s.current.Load()
	if next.sweeps == sweeps && next.find(info.Name) == nil {
		next.files = append(slices.Clone(next.files), s.remoteFile(info))
		next.sort()
		s.current.Store(&next)
	}
	return next.sweeps == sweeps
}

// probe yields the packs to look for id in. For a remote that is first the one that had
// the last object, and then the others, whose index pages it fetches many at a time.
func (s *Store) probe(l *listing, id objects.ID, largestFirst bool) iter.Seq[*file] {
	return func(yield func(*file) bool) {
		if s.link == nil {
			for i := range l.files {
				if largestFirst {
					i = len(l.files) - 1 - i
				}
				if !yield(l.files[i]) {
					return
				}
			}
			return
		}
		last := s.lastHit.Load()
		if slices.Contains(l.files, last) && !yield(last) {
			return
		}
		for group := range slices.Chunk(l.files, 32) {
			var fetches sync.WaitGroup
			for _, f := range group {
				if !f.loaded.Load() || !s.pages.has(cacheKey{f.serial, uint32(f.firstPage(id))}) {
					fetches.Go(func() { _, _, _ = s.find(f, 0, id) }) // The look-up that follows reports any failure.
				}
			}
			fetches.Wait()
			for _, f := range group {
				if f != last && !yield(f) {
					return
				}
			}
		}
	}
}

// fence is a remote's stand-in for the writers' lock. Afterwards no writer relies on
// the packs, and the listing shows which others are still there to be relied on.
func (s *Store) fence(files []*file, sweep bool) error {
	if err := s.link.Fence(namesOf(files), sweep); err != nil {
		return err
	}
	return s.refresh()
}

func namesOf(files []*file) (names []string) {
	for _, f := range files {
		names = append(names, f.name)
	}
	return names
}

// Epoch is for the entry of a move that relies on the batch. If doubtful is set, gc may be about
// to delete what the batch has found, so all of it must first be read through [Batch.Rescuer].
func (b *Batch) Epoch() (epoch uint64, doubtful bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.epoch, b.doubtful
}

// Renew starts the batch's epoch again, in doubt.
func (b *Batch) Renew() error {
	err := b.store.refresh()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.epoch, b.doubtful = b.store.current.Load().sweeps, true
	return err
}

// Rescuer reads through the batch, and stores afresh whatever only a leaving pack has.
func (b *Batch) Rescuer() objects.Reader {
	b.unasked.Store(0)
	return rescuer{b}
}

type rescuer struct{ *Batch }

func (r rescuer) Get(kind objects.Kind, id objects.ID) ([]byte, error) {
	data, err := r.Batch.Get(kind, id)
	if err == nil {
		_, err = r.Put(kind, data)
	}
	return data, err
}

func (r rescuer) Has(kind objects.Kind, id objects.ID) (bool, error) {
	if staying, err := r.store.holds(r.store.current.Load(), kind, id, true); staying || err != nil {
		return staying, err
	}
	_, err := r.Get(kind, id)
	return err == nil, err
}
