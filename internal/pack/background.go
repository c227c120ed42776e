package pack

import (
	"context"
	"io"

	"github.com/snap/snap/objects"
)

// The methods in this file cannot be cancelled. They are for callers that have no context yet.

func (s *Store) background() *Reader { return s.Reader(context.Background()) }

// Get is [Reader.Get].
func (s *Store) Get(kind objects.Kind, id objects.ID) ([]byte, error) {
	return s.background().Get(kind, id)
}

// Has is [Reader.Has].
func (s *Store) Has(kind objects.Kind, id objects.ID) (bool, error) {
	return s.background().Has(kind, id)
}

// Position is [Reader.Position].
func (s *Store) Position(kind objects.Kind, id objects.ID) uint64 {
	return s.background().Position(kind, id)
}

// Matches is [Reader.Matches].
func (s *Store) Matches(prefix string, kinds ...objects.Kind) ([]Match, error) {
	return s.background().Matches(prefix, kinds...)
}

// All is [Reader.All].
func (s *Store) All(kind objects.Kind) []objects.ID { return s.background().All(kind) }

// List is [Reader.List].
func (s *Store) List() (Listing, error) { return s.background().List() }

// Sweeps is [Reader.Sweeps].
func (s *Store) Sweeps() (uint64, error) { return s.background().Sweeps() }

// Infos is [Reader.Infos].
func (s *Store) Infos() ([]Info, error) { return s.background().Infos() }

// Bytes is [Reader.Bytes].
func (s *Store) Bytes(name string) (*io.SectionReader, error) { return s.background().Bytes(name) }

// SetLost is [Store.MarkLost].
func (s *Store) SetLost(lost bool) error { return s.MarkLost(context.Background(), lost) }
