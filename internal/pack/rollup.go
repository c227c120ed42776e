package pack

import (
	"errors"
	"slices"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/objects"
)

const (
	// Roll-up waits until it can replace this many packs, so most commits skip it.
	rollUpAt, remoteRollUpAt = 8, 24
	// A pack this large is left alone, which bounds the pause that one commit can meet.
	settledSize = 32 << 20
)

// toRollUp picks, from packs sorted by size, the smallest ones whose merging
// leaves each pack at least twice as large as all smaller ones together. That
// keeps the count logarithmic, and copies each byte a logarithmic number of times.
func (s *Store) toRollUp() []*file {
	files := slices.DeleteFunc(slices.Clone(s.current.Load().files), func(f *file) bool {
		return f.size >= settledSize || f.loaded.Load() && f.count >= maxPackObjects || f.damaged.Load() || f.isHistory()
	})
	var smaller int64
	n := 0
	for i, f := range files {
		if smaller < 2*settledSize && f.size < 2*smaller {
			n = i + 1
		}
		smaller += f.size
	}
	if n < rollUpAt || s.link != nil && (n < remoteRollUpAt || s.link.Managed) {
		return nil
	}
	return files[:n]
}

// rollUp merges small packs. Its caller shares the writers' lock.
func (s *Store) rollUp() error {
	if s.toRollUp() == nil {
		return nil
	}
	lock, err := disk.TryExclusive(s.lockPath(upkeepLock))
	if err != nil {
		return err
	}
	defer lock.Release()
	if err := s.refresh(); err != nil {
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
	for range s.probe(&listing{files: files}, objects.ID{}, false) { //nolint:revive // It fetches a remote's small packs many at a time.
	}
	for _, f := range files {
		if err := b.copyPack(f); err != nil {
			if errors.Is(err, errIndex) || errors.Is(err, errBlock) {
				s.markDamaged(f)
			}
			return err
		}
	}
	if err := b.install(s); err != nil {
		return err
	}
	disk.Point("rolled-up")
	return s.replace(files, b.name)
}

// replace removes packs whose objects have been copied to others.
func (s *Store) replace(files []*file, copies ...string) error {
	if s.link != nil {
		if err := s.fence(files, false); err != nil {
			return err
		}
		for _, name := range copies {
			// A gc may have taken the copy for a duplicate of these. They stay fenced, for the next to deal with.
			if f := s.current.Load().find(name); f == nil || f.leaving.Load() {
				return nil
			}
		}
	}
	return s.remove("roll-up-removed", files)
}

// copyPack appends all the blocks of f as they are stored.
func (b *builder) copyPack(f *file) error {
	records, err := f.records()
	if err != nil {
		return err
	}
	shift := b.end - int64(len(headMagic))
	for at := int64(len(headMagic)); at < f.indexOffset; {
		data, err := f.read(at, min(1<<20, f.indexOffset-at))
		if err == nil {
			_, err = b.write(data)
		}
		if err != nil {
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
