package pack

import (
	"context"
	"errors"
	"slices"

	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/objects"
)

const (
	// Roll-up waits until it can replace this many packs, so most commits skip it.
	rollUpAt       = 8
	remoteRollUpAt = 24
	// A pack this large is left alone, which bounds the pause that one commit can meet.
	largePackSize = 32 << 20
)

// toRollUp picks, from packs sorted by size, the smallest ones whose merging
// leaves each pack at least twice as large as all smaller ones together. That
// keeps the count logarithmic, and copies each byte a logarithmic number of times.
func (s *Store) toRollUp() []*file {
	files := slices.DeleteFunc(slices.Clone(s.current.Load().files), func(f *file) bool {
		return f.size >= largePackSize || f.loaded.Load() && f.count >= maxPackObjects || f.damaged.Load() || f.isHistory() || f.isQuick()
	})
	var smaller int64
	n := 0
	for i, f := range files {
		if smaller < 2*largePackSize && f.size < 2*smaller {
			n = i + 1
		}
		smaller += f.size
	}
	if n < s.traits.rollUpAt {
		return nil
	}
	return files[:n]
}

// rollUp merges small packs. Its caller shares the writers' lock.
func (s *Store) rollUp(ctx context.Context) error {
	if s.toRollUp() == nil {
		return nil
	}
	lock, err := s.folder.Disk.TryExclusive(s.folder.Lock(layout.UpkeepLock))
	if err != nil {
		return err
	}
	defer lock.Release()
	if err := s.backend.refresh(ctx); err != nil {
		return err
	}
	files := s.toRollUp()
	if files == nil {
		return nil
	}
	b, err := s.newBuilder("")
	if err != nil {
		return err
	}
	defer b.discard()
	for ready := 0; ready < len(files); {
		ready += s.backend.prefetch(ctx, files[ready:], objects.ID{}) // A small pack comes whole with its index.
	}
	for _, f := range files {
		if err := s.backend.confirm(ctx, f); err != nil {
			return err
		}
		if err := b.copyPack(ctx, f); err != nil {
			if errors.Is(err, errIndex) || errors.Is(err, errBlock) {
				s.markDamaged(f)
			}
			return err
		}
	}
	if err := b.install(ctx); err != nil {
		return err
	}
	s.folder.Disk.Point("rolled-up")
	return s.backend.replace(ctx, namesOf(files), []string{b.name})
}

// copyPack appends all the blocks of f as they are stored.
func (b *builder) copyPack(ctx context.Context, f *file) error {
	records, err := f.records(ctx)
	if err != nil {
		return err
	}
	shift := b.end - int64(len(headMagic))
	for at := int64(len(headMagic)); at < f.indexOffset; {
		data, err := f.read(ctx, at, min(1<<20, f.indexOffset-at))
		if err != nil {
			return err
		}
		if _, err := b.write(data); err != nil {
			return err
		}
		at += int64(len(data))
	}
	for _, r := range records {
		r.offset += uint32(shift)
		b.index = append(b.index, r)
	}
	return nil
}
