package pack

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/snap/snap/objects"
)

// historyPrefix starts the name of a pack whose blocks each hold versions of few paths.
const historyPrefix = "history-"

func (f *file) isHistory() bool { return strings.HasPrefix(f.name, historyPrefix) }

// usage is how the stored bytes of a pack divide. A second copy of an object counts as dead.
type usage struct {
	*file
	recent, old, dead int64
	deadObjects       int
}

func (s usage) live() int64 { return s.recent + s.old }

// waste is what rewriting the pack would drop or compress better.
func (s usage) waste() int64 {
	if s.isHistory() {
		return s.dead
	}
	return s.dead + s.old
}

// worthRewriting lets a large pack waste a twentieth of its size, and a small one nothing.
func (s usage) worthRewriting() bool {
	const small = 8 << 20
	return s.damaged.Load() || s.leaving.Load() || s.isQuick() || s.waste() > s.size/20 || s.waste() > 0 && s.size < small
}

// Survey is where the bytes of a store's packs go.
type Survey struct {
	Recent, History, Dead int64
	// Collectable is the part of Dead that is worth rewriting packs for, and Objects counts it.
	Collectable int64
	Objects     int

	chosen []usage // the emptiest first
}

// Listing is the packs that a store held at one moment.
type Listing struct {
	files []*file
	// Spare, if set, leaves alone the packs made after it, which may belong to an upload under way.
	Spare time.Time
	// LeaveNothing has a survey choose every pack that holds anything dead, and no other.
	LeaveNothing bool
}

// Size is the bytes of all its packs.
func (l Listing) Size() (total int64) {
	for _, f := range l.files {
		total += f.size
	}
	return total
}

// KeepAll adds to live every other object of its packs, as history.
func (l Listing) KeepAll(ctx context.Context, r objects.Reader, live Live) error {
	for _, f := range l.files {
		records, err := f.records(ctx)
		if err != nil {
			return err
		}
		for block := range byBlock(records) {
			for _, found := range block {
				if err := keep(r, live, found); err != nil {
					return err
				}
			}
			if err := ctx.Err(); err != nil {
				return err
			}
		}
	}
	return nil
}

func keep(r objects.Reader, live Live, found record) error {
	if marked, err := live.Has(found.id); marked || err != nil {
		return err
	}
	data, err := r.Get(found.kind, found.id)
	if err != nil {
		return err
	}
	return live.Add(found.id, Use{Kind: found.kind, Size: uint32(len(data))})
}

// Survey weighs each pack against live, telling count of each live object's stored
// bytes, and chooses the packs to rewrite: with all set, every one.
func (l Listing) Survey(ctx context.Context, live Live, all bool, count func(Use, int64)) (sv Survey, err error) {
	// Of two copies, the one that counts is the one least worth moving.
	files := slices.Clone(l.files)
	slices.Reverse(files)
	slices.SortStableFunc(files, func(a, b *file) int { return cmp.Compare(a.rank(), b.rank()) })
	var keptHistory []usage
	var moved int64
	for _, f := range files {
		s, err := weigh(ctx, f, live, count)
		if errors.Is(err, errIndex) || isGone(err) {
			continue // It is for a repair to salvage, or has been rolled up.
		}
		if err != nil {
			return sv, err
		}
		if err := ctx.Err(); err != nil {
			return sv, err
		}
		sv.Recent += s.recent
		sv.History += s.old
		sv.Dead += s.dead

		if !l.Spare.IsZero() && f.made.After(l.Spare) && !f.leaving.Load() {
			continue
		}
		if l.LeaveNothing {
			if s.deadObjects > 0 || f.leaving.Load() {
				sv.choose(s)
			}
			continue
		}
		if all || s.worthRewriting() {
			sv.choose(s)
			moved += s.old
		} else if f.isHistory() {
			keptHistory = append(keptHistory, s)
		}
	}
	// Earlier history joins the new if it is no larger, so each byte is packed again only a few times.
	for _, s := range slices.Backward(keptHistory) {
		if s.size <= moved && s.size < largePackSize {
			sv.choose(s)
			moved += s.size
		}
	}
	slices.SortStableFunc(sv.chosen, func(a, b usage) int { return cmp.Compare(a.live()<<16/a.size, b.live()<<16/b.size) })
	return sv, nil
}

func (sv *Survey) choose(s usage) {
	sv.chosen = append(sv.chosen, s)
	sv.Collectable += s.dead
	sv.Objects += s.deadObjects
}

func (f *file) rank() int {
	switch {
	case f.damaged.Load(), f.leaving.Load():
		return 2
	case f.isHistory():
		return 0
	}
	return 1
}

// byBlock sorts records, and yields those of each block together.
func byBlock(records []record) iter.Seq[[]record] {
	slices.SortFunc(records, func(a, b record) int { return cmp.Compare(a.offset, b.offset) })
	return func(yield func([]record) bool) {
		for rest := records; len(rest) > 0; {
			n := 1
			for n < len(rest) && rest[n].offset == rest[0].offset {
				n++
			}
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// weigh shares each block's bytes among its objects by their sizes.
func weigh(ctx context.Context, f *file, live Live, count func(Use, int64)) (usage, error) {
	s := usage{file: f}
	records, err := f.records(ctx)
	if err != nil {
		return s, err
	}
	var uses []Use
	for block := range byBlock(records) {
		var content int64
		uses = uses[:0]
		for _, r := range block {
			use, isLive, err := live.get(r.id)
			if err != nil {
				return s, err
			}
			if !isLive || use.counted {
				continue
			}
			use.counted = true
			if err := live.set(r.id, use); err != nil {
				return s, err
			}
			uses = append(uses, use)
			content += int64(use.Size)
		}
		s.deadObjects += len(block) - len(uses)
		if len(uses) > 0 && len(uses) < len(block) {
			header, err := f.read(ctx, int64(block[0].offset), blockHeaderSize)
			if err != nil {
				return s, err
			}
			content = max(content, int64(le.Uint32(header[11:])))
		}
		for _, use := range uses {
			stored := recordSize + int64(block[0].length)*int64(use.Size)/max(content, 1)
			count(use, stored)
			if use.Recent {
				s.recent += stored
			} else {
				s.old += stored
			}
		}
	}
	switch {
	case s.deadObjects > 0:
		s.dead = max(1, f.size-s.live())
	case s.recent > 0:
		s.recent = f.size - s.old
	default:
		s.old = f.size
	}
	return s, nil
}
