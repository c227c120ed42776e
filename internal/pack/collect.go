package pack

import (
	"context"
	"errors"
	"slices"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/objects"
)

// Collector rewrites and removes the packs that a [Survey] chose. Its user holds [Store.Upkeep].
type Collector struct {
	Store *Store
	Live  Live
	// CatchUp adds to Live all that has become reachable since it was last called.
	CatchUp func() error
	// Forget drops whatever assumes that an object outside Live is there.
	Forget   func() error
	Waiting  func() // hears that open batches are holding the work up
	Progress func(bytes int64)
	// Lenient lets a damaged pack go, though it has the only copy of a live object that cannot be read.
	Lenient bool

	Dropped int // counts the objects that have gone
}

// FreeDead removes the chosen packs that hold nothing live, which needs no free space.
func (c *Collector) FreeDead(ctx context.Context, sv *Survey) error {
	for {
		n := 0
		for most := groupSize(sv.chosen); n < most && sv.chosen[n].live() == 0; {
			n++
		}
		if n == 0 {
			return nil
		}
		if err := c.retire(ctx, sv.chosen[:n]); err != nil {
			return err
		}
		sv.chosen = sv.chosen[n:]
	}
}

// groupSize is how many of some packs can be retired together, in bounded memory.
func groupSize(chosen []usage) (n int) {
	const mostObjects = 4 * maxPackObjects
	for objects := 0; n < len(chosen) && objects < mostObjects; n++ {
		objects += chosen[n].count
	}
	return n
}

// Repack rewrites the rest, as many at a time as there is room for.
func (c *Collector) Repack(ctx context.Context, sv *Survey) error {
	for most := int64(maxPackSize); len(sv.chosen) > 0; {
		room := min(most, disk.FreeSpace(c.Store.folder.Path)/2) - sv.chosen[0].live()
		n := 1
		for limit := groupSize(sv.chosen); n < limit && sv.chosen[n].live() <= room; n++ {
			room -= sv.chosen[n].live()
		}
		switch err := c.retire(ctx, sv.chosen[:n]); {
		case n > 1 && disk.IsFull(err):
			most = 0 // Go on one pack at a time.
		case err != nil:
			return err
		default:
			sv.chosen = sv.chosen[n:]
		}
	}
	return nil
}

// retire removes packs once their live objects are durable elsewhere.
//
// The race that it must win: an object is unreachable, and is not marked. A writer
// finds it in the store, and so does not write it. The writer moves a label onto it.
// The object is deleted. So the last marking and the removal happen while no batch
// is open. A batch that ended before then has logged its move, which that marking
// sees. One that begins afterwards lists the packs afresh, and does not find the object.
//
// A remote has a fence in place of the lock; see excludeWriters in each backend.
func (c *Collector) retire(ctx context.Context, chosen []usage) error {
	if len(chosen) == 0 {
		return nil
	}
	s := c.Store
	r := &retirement{Collector: c, leaving: map[*file]bool{}}
	var names []string
	for _, u := range chosen {
		records, err := u.records(ctx)
		if isGone(err) {
			continue // Another machine has rolled it up.
		}
		if err != nil {
			return err
		}
		for _, found := range records {
			r.unmarked = append(r.unmarked, found.id)
		}
		r.leaving[u.file] = true
		names = append(names, u.name)
	}
	slices.SortFunc(r.unmarked, objects.ID.Compare)
	r.unmarked = slices.Compact(r.unmarked)

	lock, err := s.backend.excludeWriters(ctx, names, func() error { return r.copyLive(ctx) }, c.Waiting)
	if err != nil {
		return err
	}
	defer lock.Release()
	if err := r.copyLive(ctx); err != nil {
		return err
	}
	if len(r.unmarked) > 0 {
		if err := c.Forget(); err != nil {
			return err
		}
	}
	s.folder.Disk.Point("gc-rescued")
	c.Dropped += len(r.unmarked)
	return s.backend.remove(ctx, names)
}

// retirement is the removal of one group of packs.
type retirement struct {
	*Collector
	leaving  map[*file]bool
	unmarked []objects.ID // their objects that are not yet known to be live
}

// copyLive marks afresh, and copies to new packs what has turned out to be live.
func (r *retirement) copyLive(ctx context.Context) error {
	if err := r.mark(ctx); err != nil {
		return err
	}
	var moving []liveObject
	var unmarked []objects.ID
	for _, id := range r.unmarked {
		use, live, err := r.Live.get(id)
		if err != nil {
			return err
		}
		if !live {
			unmarked = append(unmarked, id)
			continue
		}
		needed, err := r.needsCopy(ctx, use.Kind, id)
		if err != nil {
			return err
		}
		if needed {
			moving = append(moving, liveObject{id, use})
		}
	}
	r.unmarked = unmarked
	return r.Store.repack(ctx, moving, r.Progress)
}

// needsCopy reports whether a live object would go with the leaving packs. A lenient collector gives up on one that no pack can supply.
func (r *retirement) needsCopy(ctx context.Context, kind objects.Kind, id objects.ID) (bool, error) {
	staying := func(f *file) bool { return !r.leaving[f] && !f.leaving.Load() }
	safe, err := r.Store.hasSoundCopy(ctx, kind, id, staying)
	if safe || err != nil {
		return false, err
	}
	if !r.Lenient {
		return true, nil
	}
	_, err = r.Store.get(ctx, kind, id)
	if errors.Is(err, objects.ErrDamaged) {
		return false, nil
	}
	return err == nil, err
}

// mark brings Live and the listing up to date. Logs are read one by one, so while another machine
// expires entries, a commit can pass unseen from one to another. That expiry counts as a sweep.
func (c *Collector) mark(ctx context.Context) error {
	s := c.Store
	for {
		before := s.current.Load().sweeps
		if err := c.CatchUp(); err != nil {
			return err
		}
		if err := s.backend.refresh(ctx); err != nil {
			return err
		}
		if s.current.Load().sweeps == before {
			return nil
		}
	}
}

// hasSoundCopy reports whether an object can be read from one of the packs that count.
// A request that fails or is cancelled is an error, so that it cannot pass for the loss of the object.
func (s *Store) hasSoundCopy(ctx context.Context, kind objects.Kind, id objects.ID, counts func(*file) bool) (bool, error) {
	var failure error
	for f, err := range s.backend.candidates(ctx, s.current.Load(), searchFor(kind, id, smallestFirst)) {
		if err != nil {
			return false, err
		}
		if !counts(f) {
			continue
		}
		_, found, err := s.readFrom(ctx, f, kind, id)
		if found {
			return true, nil
		}
		if isUnreachable(err) {
			failure = err
		}
	}
	return false, failure
}
