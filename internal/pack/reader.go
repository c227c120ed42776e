package pack

import (
	"context"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/snap/snap/objects"
)

// Reader reads a store's objects under one context, and implements [objects.Reader].
// When the context ends, so do its requests to a remote. A read from a folder is too short to need that.
type Reader struct {
	ctx   context.Context
	store *Store
}

// Reader returns a reader that is good for as long as ctx and the store are.
func (s *Store) Reader(ctx context.Context) *Reader {
	return &Reader{ctx: s.backend.ioContext(ctx), store: s}
}

// Get implements [objects.Reader]. Where one copy is damaged it tries the others.
func (r *Reader) Get(kind objects.Kind, id objects.ID) ([]byte, error) {
	return r.store.get(r.ctx, kind, id)
}

// Has implements [objects.Reader].
func (r *Reader) Has(kind objects.Kind, id objects.ID) (bool, error) {
	return r.store.has(r.ctx, kind, id)
}

// Position orders objects so that reading them in turn reads each block once.
// Objects that share a block share a position. It is 0 for an object that cannot be found.
func (r *Reader) Position(kind objects.Kind, id objects.ID) uint64 {
	return r.store.position(r.ctx, kind, id)
}

// IsRemote is [Store.IsRemote].
func (r *Reader) IsRemote() bool { return r.store.IsRemote() }

// Match is an object found by the start of its id.
type Match struct {
	Kind objects.Kind
	ID   objects.ID
}

// Matches lists the objects of the given kinds whose ids start with prefix,
// which is 1 to 64 lower-case hex digits. A damaged index is an error only if nothing matches.
func (r *Reader) Matches(prefix string, kinds ...objects.Kind) ([]Match, error) {
	var low, high objects.ID
	padding := 2*len(low) - len(prefix)
	if _, err := hex.Decode(low[:], []byte(prefix+strings.Repeat("0", padding))); err != nil {
		return nil, err
	}
	_, _ = hex.Decode(high[:], []byte(prefix+strings.Repeat("f", padding))) // As valid as low.

	s := r.store
	if err := s.backend.refresh(r.ctx); err != nil {
		return nil, err
	}
	var matches []Match
	collect := func(found record) bool {
		if found.id.Compare(high) > 0 {
			return false
		}
		m := Match{Kind: found.kind, ID: found.id}
		if slices.Contains(kinds, m.Kind) && !slices.Contains(matches, m) {
			matches = append(matches, m)
		}
		return true
	}

	var damage error
	l := s.current.Load()
	for f := range s.candidates(r.ctx, l, low, smallestFirst) {
		err := s.scan(r.ctx, f, low, prefixOf(high), collect)
		switch {
		case low == high && len(matches) > 0:
			return matches, nil
		case isDamage(err):
			s.markDamaged(f)
			damage = fmt.Errorf("pack %s: %w", f.name, err)
		case isGone(err) && s.backend.refresh(r.ctx) == nil && s.current.Load() != l:
			return r.Matches(prefix, kinds...)
		case err != nil:
			return nil, err
		}
	}
	if len(matches) == 0 {
		return nil, damage
	}
	return matches, nil
}

// All lists the objects of one kind that the readable indexes hold.
// It leaves out an index that it cannot fetch, so the list may be short if the context has ended.
func (r *Reader) All(kind objects.Kind) []objects.ID {
	var ids []objects.ID
	for _, f := range r.store.current.Load().files {
		records, _ := f.records(r.ctx)
		for _, found := range records {
			if found.kind == kind {
				ids = append(ids, found.id)
			}
		}
	}
	slices.SortFunc(ids, objects.ID.Compare)
	return slices.Compact(ids)
}

// List returns the packs that are there now.
func (r *Reader) List() (Listing, error) {
	err := r.store.backend.refresh(r.ctx)
	return Listing{files: r.store.current.Load().files}, err
}

// Sweeps lists the packs afresh, and counts the sweeps that a [Remote] has seen. A folder has none.
func (r *Reader) Sweeps() (uint64, error) {
	err := r.store.backend.refresh(r.ctx)
	return r.store.current.Load().sweeps, err
}
