package pack

import (
	"context"
	"errors"
	"time"

	"github.com/snap/snap/internal/disk"
)

// Three locks order the writers of a folder and whoever removes its packs.
const (
	// writersLock is shared by every batch, and held alone while objects are deleted.
	writersLock = "writers"
	// gateLock holds new batches back, so that those under way can end. Only progress depends on it.
	gateLock = "gate"
	// upkeepLock is held by the one roll-up, gc or repair that may remove packs.
	upkeepLock = "upkeep"
)

// collector is who keeps a batch from beginning.
const collector = "gc to finish deleting from the store"

// Upkeep waits until nothing else is removing packs, and keeps it so until the lock is released.
func (s *Store) Upkeep(ctx context.Context) (*disk.Lock, error) {
	return disk.WaitExclusive(ctx, s.lockPath(upkeepLock), "another gc, fsck or repack of this store")
}

// alone waits for a moment with no batch open. The gate is shut only briefly, since
// the holder of one batch may need a second before it can close the first.
func (s *Store) alone(ctx context.Context, waiting func()) (*disk.Lock, error) {
	const patience, poll = time.Second, 2 * time.Millisecond
	for pause := patience / 8; ; pause = min(2*pause, 10*patience) {
		gate, err := disk.WaitExclusive(ctx, s.lockPath(gateLock), "a write to the store")
		if err != nil {
			return nil, err
		}
		for range patience / poll {
			if lock, err := disk.TryExclusive(s.lockPath(writersLock)); !errors.Is(err, disk.ErrBusy) {
				gate.Release()
				return lock, err
			}
			if ctx.Err() != nil {
				break
			}
			time.Sleep(poll)
		}
		gate.Release()
		waiting()
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(pause):
		}
	}
}
