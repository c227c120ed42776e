package upkeep

import (
	"context"
	"errors"

	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/spill"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// Roots lists the objects that the store must hold, with all that they lead to.
func (k Keeper) Roots(ctx context.Context) ([]objects.Part, error) {
	all, _, err := k.roots(ctx, refs.Expiry{})
	parts := make([]objects.Part, len(all))
	for i, r := range all {
		parts[i] = r.Part
	}
	return parts, err
}

// Scrub deletes every object that nothing leads to, and every other trace of it. It expires nothing.
func (k Keeper) Scrub(ctx context.Context) error {
	lock, err := k.Ledger.Packs.Upkeep(ctx)
	if err != nil {
		return ledger.CannotWrite(err)
	}
	defer lock.Release()
	k.sweep()
	if err := k.lostRecords(); err != nil {
		return err
	}
	if err := k.removeTraces(ctx); err != nil {
		return err
	}
	g := &gc{Keeper: k, leaveNothing: true}
	if err := g.collect(ctx, true); err != nil {
		return err
	}
	return k.Ledger.Packs.Reindex(ctx)
}

// Fill fetches whatever a lazy clone still lacks, and makes it durable.
func (k Keeper) Fill(ctx context.Context) error {
	b, err := k.Ledger.Begin(ctx)
	if err != nil {
		return err
	}
	defer b.Close()
	roots, err := k.Roots(ctx)
	if err != nil {
		return err
	}
	seen := spill.New(k.Ledger.Packs.Scratch())
	defer seen.Close()
	enter := func(p objects.Part) ([]objects.Part, error) {
		if _, isSeen, err := seen.Get(p.ID); isSeen || err != nil {
			return nil, err
		}
		has, err := b.Has(p.Kind, p.ID)
		if err := errors.Join(err, seen.Set(p.ID, spill.Value{}), ctx.Err()); err != nil || has && p.Kind == objects.KindChunk {
			return nil, err
		}
		data, parts, err := graph.ReadParts(b, p)
		if err == nil && !has {
			_, err = b.Put(p.Kind, data)
		}
		return parts, err
	}
	for _, root := range roots {
		if err := graph.Traverse(root, enter, nil); err != nil {
			return errors.Join(err, b.Sync())
		}
	}
	return b.Sync()
}
