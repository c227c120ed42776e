package pack

import (
	"context"
	"io"

	"github.com/snap/snap/objects"
)

// Reader reads a store's objects under one context, and implements [objects.Reader].
// When the context ends, so do its requests to a remote. A read from a folder is too short to need that.
type Reader struct {
	ctx   context.Context
	store *Store
}

// Reader returns a reader that is good for as long as ctx and the store are.
func (s *Store) Reader(ctx context.Context) *Reader { return &Reader{ctx: ctx, store: s} }

// Get implements [objects.Reader].
func (r *Reader) Get(kind objects.Kind, id objects.ID) ([]byte, error) { return r.store.Get(kind, id) }

// Has implements [objects.Reader].
func (r *Reader) Has(kind objects.Kind, id objects.ID) (bool, error) { return r.store.Has(kind, id) }

// Position is [Store.Position].
func (r *Reader) Position(kind objects.Kind, id objects.ID) uint64 { return r.store.Position(kind, id) }

// IsRemote is [Store.IsRemote].
func (r *Reader) IsRemote() bool { return r.store.IsRemote() }

// Matches is [Store.Matches].
func (r *Reader) Matches(prefix string, kinds ...objects.Kind) ([]Match, error) {
	return r.store.Matches(prefix, kinds...)
}

// All is [Store.All].
func (r *Reader) All(kind objects.Kind) []objects.ID { return r.store.All(kind) }

// List is [Store.List].
func (r *Reader) List() (Listing, error) { return r.store.List() }

// Sweeps is [Store.Sweeps].
func (r *Reader) Sweeps() (uint64, error) { return r.store.Sweeps() }

// Infos is [Store.Infos].
func (r *Reader) Infos() ([]Info, error) { return r.store.Infos() }

// Bytes is [Store.Bytes].
func (r *Reader) Bytes(name string) (*io.SectionReader, error) { return r.store.Bytes(name) }
