package pack

import (
	"context"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/snap/snap/objects"
)

// Reader reads a store's objects under one context, and implements [objects.Reader].
// When the context ends, so do its requests to a remote. A read from a folder is too short to need that.
type Reader struct {
	ctx      context.Context
	fetching context.Context // of the requests of a lazy clone
	store    *Store
}

// Reader returns a reader that is good for as long as ctx and the store are.
func (s *Store) Reader(ctx context.Context) *Reader {
	return &Reader{ctx: s.backend.ioContext(ctx), fetching: ctx, store: s}
}

// Get implements [objects.Reader]. Where one copy is damaged it tries the others.
func (r *Reader) Get(kind objects.Kind, id objects.ID) ([]byte, error) {
	data, err := r.store.get(r.ctx, kind, id)
	return r.store.orFetch(r.fetching, kind, id, data, err)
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

	if err := r.store.backend.refresh(r.ctx); err != nil {
		return nil, err
	}
	var matches []Match
	err := r.store.search(r.ctx, search{low: low, high: high, kinds: kinds}, func(_ *file, found record) bool {
		if m := (Match{Kind: found.kind, ID: found.id}); !slices.Contains(matches, m) {
			matches = append(matches, m)
		}
		return low != high
	})
	return matches, err
}

// All lists the objects of one kind that the readable indexes hold.
// It leaves out an index that it cannot fetch, so the list may be short if the context has ended.
func (r *Reader) All(kind objects.Kind) []objects.ID {
	var ids []objects.ID
	_ = r.store.backend.refreshAll(r.ctx) // The last listing will do.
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
	l, err := r.store.listAll(r.ctx)
	if err != nil {
		return Listing{}, err
	}
	return Listing{files: l.files}, nil
}

// listAll returns a listing of every pack, which another caller's partial one may replace at any moment.
func (s *Store) listAll(ctx context.Context) (*listing, error) {
	for {
		if err := s.backend.refreshAll(ctx); err != nil {
			return nil, err
		}
		if l := s.current.Load(); !l.partial {
			return l, nil
		}
	}
}

// Sweeps lists the packs afresh, and counts the sweeps that a [Remote] has seen. A folder has none.
func (r *Reader) Sweeps() (uint64, error) {
	err := r.store.backend.refresh(r.ctx)
	return r.store.current.Load().sweeps, err
}
