package pack

import (
	"context"
	"errors"
	"maps"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/objects"
)

// Damage is a pack that is not as it was written.
type Damage struct {
	Name   string
	Reason error
}

// Verify checks every pack's index and, if full or if a read has failed in it, every
// object. It marks the damaged packs, so that Has then answers only for what can be read.
func (s *Store) Verify(ctx context.Context, full bool, progress func(bytes int64)) (damage []Damage, err error) {
	l, err := s.listAll(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(l.unreadable)) {
		damage = append(damage, Damage{name, l.unreadable[name]})
	}
	for _, f := range l.files {
		problem := f.verify(ctx, full || f.damaged.Load(), progress)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case isUnreachable(problem):
			return nil, problem
		case isDamage(problem):
			s.markDamaged(f)
			damage = append(damage, Damage{f.name, problem})
		case problem == nil && f.damaged.Swap(false):
			_ = s.folder.Disk.Remove(s.markPath(f.name)) // The read failed for another reason. Left there, the mark only costs time.
		}
	}
	return damage, nil
}

func (f *file) verify(ctx context.Context, full bool, progress func(int64)) error {
	head, err := f.read(ctx, 0, int64(len(headMagic)))
	if err != nil {
		return err
	}
	if string(head) != headMagic {
		return errors.New("its header is damaged")
	}

	records, err := f.records(ctx)
	if err != nil {
		return errors.Unwrap(err) // The caller names the pack.
	}
	for i, r := range records {
		sorted := i == 0 || r.id.Compare(records[i-1].id) >= 0
		inDirectory := i%pageRecords != 0 || f.firsts[i/pageRecords] == prefixOf(r.id)
		inBounds := int64(r.offset)+int64(r.length) <= f.indexOffset
		if !sorted || !inDirectory || !inBounds {
			return errIndex
		}
	}
	if !full {
		return nil
	}

	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for block := range byBlock(records) {
		if groupCtx.Err() != nil {
			break
		}
		group.Go(func() error {
			defer progress(int64(block[0].length))
			return f.verifyBlock(groupCtx, block)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err() // Blocks that were skipped must not pass for sound.
}

// verifyBlock rehashes the objects of records, which all start at one offset.
func (f *file) verifyBlock(ctx context.Context, records []record) error {
	b, err := f.readBlock(ctx, records[0].extent)
	if err != nil {
		return err
	}
	for _, r := range records {
		if r.extent != records[0].extent {
			return errIndex
		}
		if _, err := b.verified(r); err != nil {
			return err
		}
	}
	return nil
}

// Salvage copies what is whole in a damaged pack to a new one, and moves the old one
// to the folder aside. It returns how many objects it kept. The caller holds [Store.Upkeep].
func (s *Store) Salvage(ctx context.Context, name, aside string) (kept int, err error) {
	path, err := s.backend.localCopy(ctx, name, aside)
	if err != nil {
		return 0, err
	}
	f, err := openLocal(name, path)
	if err != nil {
		return 0, err
	}
	defer f.close()

	out := &series{store: s}
	defer out.discard()
	err = f.eachBlock(ctx, func(stored []byte, b *block) error {
		ids := make([]objects.ID, len(b.members))
		for i, m := range b.members {
			// Bytes that the index does not know are a changed object, not a new one.
			id := objects.Sum(m.kind, b.object(i))
			if _, found, err := s.find(ctx, f, m.kind, id); found || err != nil {
				ids[i] = id
				kept++
			}
		}
		return out.add(ctx, stored, b.members, ids)
	})
	if err != nil {
		return kept, err
	}
	if err := out.finish(ctx); err != nil {
		return kept, err
	}
	if err := s.MarkLost(ctx, true); err != nil {
		return kept, err
	}
	return kept, s.backend.setAside(ctx, name, aside, out.names)
}

// eachBlock visits the blocks that decode, without the index. After one that does not, it tries each later byte.
func (f *file) eachBlock(ctx context.Context, visit func(stored []byte, b *block) error) error {
	const windowSize = 64 << 10
	var window []byte
	for at := int64(len(headMagic)); at+blockHeaderSize <= f.size; {
		if len(window) < blockHeaderSize {
			window, _ = f.read(ctx, at, min(windowSize, f.size-at)) // What cannot be read is left zero, which is no block.
		}
		size := storedSize(window)
		count := int64(le.Uint16(window[5:]))
		table := int64(le.Uint32(window[7:]))
		if window[4] <= codecZstd && count > 0 && table >= 2*count && table <= 6*count && size <= min(maxBlockSize, f.size-at) {
			stored, _ := f.read(ctx, at, size)
			if b, err := decodeBlock(stored); err == nil {
				if err := ctx.Err(); err != nil {
					return err
				}
				if err := visit(stored, b); err != nil {
					return err
				}
				at += size
				window = nil
				continue
			}
		}
		at++
		window = window[1:]
	}
	return nil
}

// lostName is marked as damaged while history refers to objects that no pack has.
const lostName = "lost"

// MarkLost durably records whether objects are missing. While they are, [Store.Damaged] is true.
func (s *Store) MarkLost(ctx context.Context, lost bool) error {
	d := s.folder.Disk
	switch {
	case lost:
		if err := d.MkdirAll(s.folder.Packs()); err != nil {
			return err
		}
		if err := d.WriteFile(s.markPath(lostName), nil); err != nil {
			return err
		}
	case s.current.Load().isMarked(lostName):
		if err := d.Remove(s.markPath(lostName)); err != nil {
			return err
		}
	}
	return s.backend.refresh(ctx)
}

// EachObject visits every copy of every object in the store, with its bytes if they are wanted.
func (s *Store) EachObject(ctx context.Context, withData bool, visit func(kind objects.Kind, id objects.ID, data []byte)) error {
	l, err := s.listAll(ctx)
	if err != nil {
		return err
	}
	if len(l.unreadable) > 0 {
		return fault.New(fault.ErrDamaged, "a damaged pack cannot be searched").Try(nextstep.Repair)
	}
	for _, f := range l.files {
		err := f.eachObject(ctx, withData, visit)
		if isGone(err) { // Its objects are in a pack that was not listed.
			return s.EachObject(ctx, withData, visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *file) eachObject(ctx context.Context, withData bool, visit func(objects.Kind, objects.ID, []byte)) error {
	records, err := f.records(ctx)
	if err != nil {
		return err
	}
	for inBlock := range byBlock(records) {
		var b *block
		if withData {
			if b, err = f.readBlock(ctx, inBlock[0].extent); err != nil {
				return err
			}
		}
		for _, r := range inBlock {
			var data []byte
			if b != nil && int(r.ordinal) < len(b.members) {
				data = b.object(int(r.ordinal))
			}
			visit(r.kind, r.id, data)
		}
	}
	return ctx.Err()
}
