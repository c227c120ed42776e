package upkeep

import (
	"context"
	"os"
	"strconv"

	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/refs"
)

// Tidy is the upkeep that needs nobody's say. It keeps the checkpoints within their bounds, and compresses
// history once the packs have grown enough to repay that. It expires no log entry and deletes no object,
// even one that nothing leads to. It gives way to any write, with [context.Canceled].
func (k Keeper) Tidy(ctx context.Context) error {
	if err := k.Checkpoints.TrimIfDue(ctx); err != nil {
		return err
	}
	l := k.Ledger
	packs, err := l.Objects(ctx).List()
	if err != nil || l.Packs.IsRemote() || l.Packs.Damaged() || !k.hasGrown(packs.Size()) {
		return err
	}
	lock, err := l.Packs.Upkeep(ctx)
	if err != nil {
		return err
	}
	defer lock.Release()
	if err := k.compress(ctx); err != nil {
		return err
	}
	packs, err = l.Objects(ctx).List()
	if err != nil {
		return err
	}
	if err := l.Folder.Disk.MkdirAll(l.Folder.Cache()); err != nil {
		return err
	}
	return l.Folder.Disk.WriteFile(l.Folder.Tidied(), strconv.AppendInt(nil, packs.Size(), 10))
}

// hasGrown reports whether the packs are a twentieth larger than the last tidying left them.
// Each one walks the whole store, so that keeps its cost in proportion to what was added.
func (k Keeper) hasGrown(size int64) bool {
	const least = 1 << 20
	text, _ := os.ReadFile(k.Ledger.Folder.Tidied())
	last, _ := strconv.ParseInt(string(text), 10, 64) // A store that was never tidied has grown from nothing.
	if last > size {                                  // A gc has run since.
		last = 0
	}
	return size-last >= max(least, last/20)
}

func (k Keeper) compress(ctx context.Context) error {
	ctx, giveWay := context.WithCancel(ctx)
	defer giveWay()
	reader := k.Ledger.Objects(ctx)
	packs, err := reader.List()
	if err != nil {
		return err
	}
	m := k.newMarker(ctx, refs.Expiry{}, false)
	defer m.live.Close()
	if err := m.catchUp(); err != nil {
		return err
	}
	if err := packs.KeepAll(ctx, reader, m.live); err != nil {
		return err
	}
	survey, err := packs.Survey(ctx, m.live, false, func(pack.Use, int64) {})
	if err != nil {
		return err
	}
	collector := pack.Collector{
		Store:    k.Ledger.Packs,
		Live:     m.live,
		CatchUp:  ctx.Err, // All that these packs hold is live already.
		Forget:   func() error { return nil },
		Waiting:  giveWay,
		Progress: func(int64) {},
	}
	return collector.Repack(ctx, &survey)
}
