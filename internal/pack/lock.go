package pack

import (
	"context"
	"errors"
	"time"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/layout"
)

// gcHolder completes the words "waiting for", when a batch cannot begin.
const gcHolder = "gc to finish deleting from the store"

// Upkeep waits until nothing else is removing packs, and keeps it so until the lock is released.
func (s *Store) Upkeep(ctx context.Context) (*disk.Lock, error) {
	return s.folder.Disk.WaitExclusive(ctx, s.folder.Lock(layout.UpkeepLock), "another gc, fsck or repack of this store")
}

// waitForNoBatches returns the writers' lock, held exclusively. The gate is shut only briefly, since
// the holder of one batch may need a second before it can close the first.
func (s *Store) waitForNoBatches(ctx context.Context, waiting func()) (*disk.Lock, error) {
	const gateTime, poll = time.Second, 2 * time.Millisecond
	for pause := gateTime / 8; ; pause = min(2*pause, 10*gateTime) {
		gate, err := s.folder.Disk.WaitExclusive(ctx, s.folder.Lock(layout.GateLock), "a write to the store")
		if err != nil {
			return nil, err
		}
		for range gateTime / poll {
			if lock, err := s.folder.Disk.TryExclusive(s.folder.Lock(layout.WritersLock)); !errors.Is(err, disk.ErrBusy) {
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
