package pack

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/snap/snap/objects"
)

// scan calls visit for the records of f from the id from upwards, until it returns false.
func (s *Store) scan(ctx context.Context, f *file, from objects.ID, lastPrefix uint64, visit func(record) bool) error {
	if err := f.load(ctx); err != nil {
		return err
	}
	for n := f.firstPage(from); n < len(f.firsts) && f.firsts[n] <= lastPrefix; n++ {
		p, err := s.pages.get(ctx, cacheKey{f.serial, uint32(n)}, func() (page, int, error) {
			p, err := f.readPage(ctx, n)
			return p, len(p) + 200, err
		})
		if err != nil {
			return err
		}
		for i := p.search(from); i < p.len(); i++ {
			if !visit(p.at(i)) {
				return nil
			}
		}
	}
	return nil
}

func (s *Store) find(ctx context.Context, f *file, kind objects.Kind, id objects.ID) (r record, found bool, err error) {
	if s.backend.rulesOut(ctx, f, id) {
		return r, false, nil
	}
	err = s.scan(ctx, f, id, prefixOf(id), func(first record) bool {
		r = first
		found = first.id == id && first.kind == kind
		return false
	})
	if found {
		err = s.backend.noteHit(ctx, f)
	}
	return r, found && err == nil, err
}

// read returns an object's bytes, checked against its id.
func (s *Store) read(ctx context.Context, f *file, r record) ([]byte, error) {
	b, err := s.blocks.get(ctx, cacheKey{f.serial, r.offset}, func() (*block, int, error) {
		b, err := f.readBlock(ctx, r.extent)
		if err != nil {
			return nil, 0, err
		}
		return b, cap(b.content) + 12*len(b.members) + 200, nil
	})
	if err != nil {
		return nil, err
	}
	return b.verified(r)
}

// readFrom returns the first sound copy of an object in f; a roll-up can leave several.
func (s *Store) readFrom(ctx context.Context, f *file, kind objects.Kind, id objects.ID) (data []byte, found bool, err error) {
	if s.backend.rulesOut(ctx, f, id) {
		return nil, false, nil
	}
	indexErr := s.scan(ctx, f, id, prefixOf(id), func(r record) bool {
		if r.id != id || r.kind != kind {
			return false
		}
		data, err = s.read(ctx, f, r)
		found = err == nil
		return !found
	})
	if found {
		err = s.backend.noteHit(ctx, f)
	}
	return data, found && err == nil, errors.Join(err, indexErr)
}

func (b *block) verified(r record) ([]byte, error) {
	if int(r.ordinal) >= len(b.members) || !r.kind.Valid() || objects.Sum(r.kind, b.object(int(r.ordinal))) != r.id {
		return nil, errors.New("its bytes do not match its id")
	}
	return b.object(int(r.ordinal)), nil
}

// get reads an object. Where one copy is damaged it tries the others.
func (s *Store) get(ctx context.Context, kind objects.Kind, id objects.ID) ([]byte, error) {
	for {
		l := s.current.Load()
		var damage error
		for f, err := range s.backend.candidates(ctx, l, searchFor(kind, id, smallestFirst)) {
			if err != nil {
				return nil, err
			}
			data, found, err := s.readFrom(ctx, f, kind, id)
			switch {
			case found:
				return data, nil
			case isUnreachable(err):
				return nil, err
			case isDamage(err):
				s.markDamaged(f)
				damage = &objects.CorruptError{Kind: kind, ID: id, Reason: fmt.Sprintf("in pack %s, %v", f.name, err)}
			}
		}

		if err := s.backend.lookAgain(ctx, l); err != nil {
			return nil, err
		}
		if s.current.Load() != l {
			continue
		}
		if damage != nil {
			return nil, damage
		}
		return nil, s.backend.absent(kind, id)
	}
}

// has lists the packs again before it says that an object is absent.
func (s *Store) has(ctx context.Context, kind objects.Kind, id objects.ID) (bool, error) {
	for {
		l := s.current.Load()
		if found, err := s.contains(ctx, l, kind, id, allPacks); found || err != nil {
			return found, err
		}
		if err := s.backend.lookAgain(ctx, l); err != nil {
			return false, err
		}
		if s.current.Load() == l {
			return false, nil
		}
	}
}

// scope says which packs count in a search.
type scope int

const (
	allPacks     scope = iota
	stayingPacks       // those that are not leaving
)

// contains reports whether a pack of l has a sound copy of the object.
func (s *Store) contains(ctx context.Context, l *listing, kind objects.Kind, id objects.ID, among scope) (bool, error) {
	for f, err := range s.backend.candidates(ctx, l, searchFor(kind, id, largestFirst)) {
		if err != nil {
			return false, err
		}
		_, found, err := s.find(ctx, f, kind, id)
		if found && f.damaged.Load() {
			_, found, err = s.readFrom(ctx, f, kind, id)
		}
		switch {
		case found && (among == allPacks || !f.leaving.Load()):
			return true, nil
		case isUnreachable(err):
			return false, err
		case isDamage(err):
			s.markDamaged(f)
		}
	}
	return false, nil
}

func (s *Store) position(ctx context.Context, kind objects.Kind, id objects.ID) uint64 {
	for f, err := range s.backend.candidates(ctx, s.current.Load(), searchFor(kind, id, largestFirst)) {
		if err != nil {
			break
		}
		if r, found, _ := s.find(ctx, f, kind, id); found {
			return f.serial<<32 | uint64(r.offset)
		}
	}
	return 0
}

// search calls visit for what q finds, until it returns false. A damaged index is an error only if nothing is found.
func (s *Store) search(ctx context.Context, q search, visit func(*file, record) bool) error {
	for {
		l := s.current.Load()
		var damage error
		hits := 0
		anyGone := false
		for f, err := range s.backend.candidates(ctx, l, q) {
			var found []record
			if err == nil {
				found, err = s.searchIn(ctx, f, q)
			}
			switch {
			case isGone(err):
				anyGone = true
			case isDamage(err):
				s.markDamaged(f)
				damage = fmt.Errorf("pack %s: %w", f.name, err)
			case err != nil:
				return err
			}
			for _, r := range found {
				hits++
				if !visit(f, r) {
					return nil
				}
			}
		}
		if hits == 0 && l.hints != nil || anyGone {
			if err := s.backend.lookAgain(ctx, l); err != nil {
				return err
			}
			if s.current.Load() != l {
				continue
			}
		}
		if hits > 0 {
			return nil
		}
		if why := s.backend.absent(0, q.low); errors.Is(why, ErrOffline) {
			return why
		}
		return damage
	}
}

func (s *Store) searchIn(ctx context.Context, f *file, q search) (found []record, err error) {
	err = s.scan(ctx, f, q.low, prefixOf(q.high), func(r record) bool {
		within := r.id.Compare(q.high) <= 0
		if within && slices.Contains(q.kinds, r.kind) {
			found = append(found, r)
		}
		return within
	})
	if len(found) == 0 {
		return nil, err
	}
	if gone := s.backend.noteHit(ctx, f); gone != nil {
		return nil, gone
	}
	return found, err
}
