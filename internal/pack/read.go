package pack

import (
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/snap/snap/objects"
)

// scan calls visit for the records of f from the id from upwards, until it returns false.
func (s *Store) scan(f *file, from objects.ID, lastPrefix uint64, visit func(record) bool) error {
	if err := f.load(); err != nil {
		return err
	}
	for n := f.firstPage(from); n < len(f.firsts) && f.firsts[n] <= lastPrefix; n++ {
		p, err := s.pages.get(cacheKey{f.serial, uint32(n)}, func() (page, int, error) {
			p, err := f.readPage(n)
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

// ruledOut leaves a remote's packs alone, whose whole indexes are never downloaded.
func (s *Store) ruledOut(f *file, id objects.ID) bool {
	return s.link == nil && f.loaded.Load() && f.lacks(id)
}

func (s *Store) find(f *file, kind objects.Kind, id objects.ID) (r record, found bool, err error) {
	if s.ruledOut(f, id) {
		return r, false, nil
	}
	err = s.scan(f, id, prefixOf(id), func(first record) bool {
		r, found = first, first.id == id && first.kind == kind
		return false
	})
	s.hit(f, found)
	return r, found, err
}

// read returns an object's bytes, checked against its id.
func (s *Store) read(f *file, r record) ([]byte, error) {
	b, err := s.blocks.get(cacheKey{f.serial, r.offset}, func() (*block, int, error) {
		b, err := f.readBlock(r.extent)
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
func (s *Store) readFrom(f *file, kind objects.Kind, id objects.ID) (data []byte, found bool, err error) {
	if s.ruledOut(f, id) {
		return nil, false, nil
	}
	indexErr := s.scan(f, id, prefixOf(id), func(r record) bool {
		if r.id != id || r.kind != kind {
			return false
		}
		data, err = s.read(f, r)
		found = err == nil
		return !found
	})
	s.hit(f, found)
	return data, found, errors.Join(err, indexErr)
}

func (s *Store) hit(f *file, found bool) {
	if found && s.link != nil {
		s.lastHit.Store(f)
	}
}

func (b *block) verified(r record) ([]byte, error) {
	if int(r.ordinal) >= len(b.members) || !r.kind.Valid() || objects.Sum(r.kind, b.object(int(r.ordinal))) != r.id {
		return nil, errors.New("its bytes do not match its id")
	}
	return b.object(int(r.ordinal)), nil
}

// Get implements [objects.Reader]. Where one copy is damaged it tries the others.
func (s *Store) Get(kind objects.Kind, id objects.ID) ([]byte, error) {
	for {
		l := s.current.Load()
		var failure error = &objects.MissingError{Kind: kind, ID: id}
		for f := range s.probe(l, id, false) {
			switch data, found, err := s.readFrom(f, kind, id); {
			case found:
				return data, nil
			case isUnreachable(err):
				return nil, err
			case isDamage(err):
				s.markDamaged(f)
				failure = &objects.CorruptError{Kind: kind, ID: id, Reason: fmt.Sprintf("in pack %s, %v", f.name, err)}
			}
		}
		if err := s.refresh(); err != nil {
			return nil, err
		}
		if s.current.Load() == l {
			return nil, failure
		}
	}
}

// Has implements [objects.Reader].
func (s *Store) Has(kind objects.Kind, id objects.ID) (bool, error) {
	for {
		l := s.current.Load()
		if found, err := s.holds(l, kind, id, false); found || err != nil {
			return found, err
		}
		if err := s.refresh(); err != nil || s.current.Load() == l {
			return false, err
		}
	}
}

// holds reports whether a pack of l has a sound copy of the object, and if staying is set, will keep it.
func (s *Store) holds(l *listing, kind objects.Kind, id objects.ID, staying bool) (bool, error) {
	for f := range s.probe(l, id, true) {
		_, found, err := s.find(f, kind, id)
		if found && f.damaged.Load() {
			_, found, err = s.readFrom(f, kind, id)
		}
		switch {
		case found && (!staying || !f.leaving.Load()):
			return true, nil
		case isUnreachable(err):
			return false, err
		case isDamage(err):
			s.markDamaged(f)
		}
	}
	return false, nil
}

// Position orders objects so that reading them in turn reads each block once.
// Objects that share a block share a position.
func (s *Store) Position(kind objects.Kind, id objects.ID) uint64 {
	for f := range s.probe(s.current.Load(), id, true) {
		if r, found, _ := s.find(f, kind, id); found {
			return f.serial<<32 | uint64(r.offset)
		}
	}
	return 0
}

// Match is an object found by the start of its id.
type Match struct {
	Kind objects.Kind
	ID   objects.ID
}

// Matches lists the objects of the given kinds whose ids start with prefix,
// which is 1 to 64 lower-case hex digits. A damaged index is an error only if nothing matches.
func (s *Store) Matches(prefix string, kinds ...objects.Kind) ([]Match, error) {
	var low, high objects.ID
	padding := 2*len(low) - len(prefix)
	if _, err := hex.Decode(low[:], []byte(prefix+strings.Repeat("0", padding))); err != nil {
		return nil, err
	}
	_, _ = hex.Decode(high[:], []byte(prefix+strings.Repeat("f", padding))) // As valid as low.
	if err := s.refresh(); err != nil {
		return nil, err
	}
	var matches []Match
	var damage error
	l := s.current.Load()
	for f := range s.probe(l, low, false) {
		err := s.scan(f, low, prefixOf(high), func(r record) bool {
			if r.id.Compare(high) > 0 {
				return false
			}
			if m := (Match{r.kind, r.id}); slices.Contains(kinds, r.kind) && !slices.Contains(matches, m) {
				matches = append(matches, m)
			}
			return true
		})
		switch {
		case low == high && len(matches) > 0:
			return matches, nil
		case isDamage(err):
			s.markDamaged(f)
			damage = fmt.Errorf("pack %s: %w", f.name, err)
		case gone(err) && s.refresh() == nil && s.current.Load() != l:
			return s.Matches(prefix, kinds...)
		case err != nil:
			return nil, err
		}
	}
	if len(matches) == 0 {
		return nil, damage
	}
	return matches, nil
}
