package pack

import (
	"context"
	"fmt"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/objects"
)

// ErrPurged is the kind of a refusal to store what a purge has removed.
var ErrPurged = fmt.Errorf("%w", fault.ErrDenied)

// Refusals returns the objects that a store must never hold again. The caller must not change the map.
type Refusals func(ctx context.Context) (map[objects.ID]bool, error)

// Refuse has each batch ask r what it must not take. It must come before any other use of the store.
func (s *Store) Refuse(r Refusals) { s.refusals = r }

func (b *Batch) loadRefused(ctx context.Context) (err error) {
	var refused map[objects.ID]bool
	if b.store.refusals != nil {
		refused, err = b.store.refusals(ctx)
	}
	b.refused.Store(&refused)
	return err
}

// CheckAllowed fails with [ErrPurged] if the store refused an object when the batch began.
func (b *Batch) CheckAllowed(id objects.ID) error {
	if !(*b.refused.Load())[id] {
		return nil
	}
	return fault.New(ErrPurged, "%s was purged from this store, which will not take it again", id.Short()).Try(nextstep.FollowPurge)
}

func (b *Batch) checkNoneRefused(ctx context.Context, f *file) error {
	if len(*b.refused.Load()) == 0 {
		return nil
	}
	records, err := f.records(ctx)
	for _, r := range records {
		if err := b.CheckAllowed(r.id); err != nil {
			return err
		}
	}
	return err
}
