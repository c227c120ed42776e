package pack

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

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
	n := 0
	for n < len(sv.chosen) && sv.chosen[n].live() == 0 {
		n++
	}
	dead := sv.chosen[:n]
	sv.chosen = sv.chosen[n:]
	return c.retire(ctx, dead)
}

// Repack rewrites the rest, as many at a time as there is room for.
func (c *Collector) Repack(ctx context.Context, sv *Survey) error {
	for most := int64(maxPackSize); len(sv.chosen) > 0; {
		room, n := min(most, c.Store.freeSpace()/2)-sv.chosen[0].live(), 1
		for ; n < len(sv.chosen) && sv.chosen[n].live() <= room; n++ {
			room -= sv.chosen[n].live()
		}
		switch err := c.retire(ctx, sv.chosen[:n]); {
		case n > 1 && (errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)):
			most = 0
		case err != nil:
			return err
		default:
			sv.chosen = sv.chosen[n:]
		}
	}
	return nil
}

func (s *Store) freeSpace() int64 {
	var st unix.Statfs_t
	if unix.Statfs(s.root, &st) != nil {
		return 0
	}
	return int64(st.Bavail) * int64(st.Bsize) //nolint:unconvert // The types differ on macOS.
}

// retire removes packs once their live objects are durable elsewhere.
//
// The race that it must win: an object is unreachable, and is not marked. A writer
// finds it in the store, and so does not write it. The writer moves a label onto it.
// The object is deleted. So the last marking and the removal happen while no batch
// is open. A batch that ended before then has logged its move, which that marking
// sees. One that begins afterwards lists the packs afresh, and does not find the object.
// The bulk of the copying comes first, beside the writers.
//
// A remote has a fence in place of the lock, and there the fence comes first. Until then
// another collector may take these packs for the ones that stay, and delete every other copy.
func (c *Collector) retire(ctx context.Context, shares []share) error {
	if len(shares) == 0 {
		return nil
	}
	s, leaving := c.Store, map[*file]bool{}
	var left []objects.ID // those not yet known to be live
	for _, sh := range shares {
		records, err := sh.records()
		if gone(err) { // Another machine has rolled it up.
			continue
		} else if err != nil {
			return err
		}
		for _, r := range records {
			left = append(left, r.id)
		}
		leaving[sh.file] = true
	}
	slices.SortFunc(left, objects.ID.Compare)
	left = slices.Compact(left)
	rescue := func() error {
		if err := c.mark(); err != nil {
			return err
		}
		var moving []placed
		left = slices.DeleteFunc(left, func(id objects.ID) bool {
			use, live := c.Live[id]
			if live && !s.soundOutside(leaving, use.Kind, id) && (!c.Lenient || s.soundOutside(nil, use.Kind, id)) {
				moving = append(moving, placed{id, use})
			}
			return live
		})
		return s.repack(ctx, moving, c.Progress)
	}
	files := slices.Collect(maps.Keys(leaving))
	var lock *disk.Lock
	var err error
	if s.link != nil {
		disk.Point("gc-chosen")
		err = s.fence(files, true)
		disk.Point("gc-fenced")
	} else if err = rescue(); err == nil {
		disk.Point("gc-copied")
		lock, err = s.alone(ctx, c.Waiting)
	}
	if err != nil {
		return err
	}
	defer lock.Release()
	if err = rescue(); err == nil && len(left) > 0 {
		err = c.Forget()
	}
	if err != nil {
		return err
	}
	disk.Point("gc-rescued")
	c.Dropped += len(left)
	return s.remove("gc-removed", files)
}

// mark brings Live and the listing up to date. Logs are read one by one, so while another machine
// expires entries, a commit can pass unseen from one to another. That expiry counts as a sweep.
func (c *Collector) mark() error {
	for s := c.Store; ; {
		before := s.current.Load().sweeps
		if err := cmp.Or(c.CatchUp(), s.refresh()); err != nil || s.current.Load().sweeps == before {
			return err
		}
	}
}

// soundOutside reports whether a pack that is staying has a copy that can be read. For nil, any pack will do.
func (s *Store) soundOutside(leaving map[*file]bool, kind objects.Kind, id objects.ID) bool {
	return slices.ContainsFunc(s.current.Load().files, func(f *file) bool {
		if leaving != nil && (leaving[f] || f.leaving.Load()) {
			return false
		}
		_, found, _ := s.readFrom(f, kind, id)
		return found
	})
}

// remove deletes packs, after making the names of the others durable. It passes the crash point after each.
func (s *Store) remove(point string, files []*file) error {
	if s.link != nil {
		return cmp.Or(s.link.Delete(namesOf(files)), s.refresh())
	}
	if err := disk.SyncDir(s.dir()); err != nil {
		return err
	}
	for _, f := range files {
		if err := cmp.Or(disk.Remove(s.path(f.name)), disk.Remove(s.markPath(f.name))); err != nil {
			return err
		}
		disk.Point(point)
	}
	return s.refresh()
}
