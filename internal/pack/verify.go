package pack

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/snap/snap/internal/disk"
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
	if err := s.refresh(); err != nil {
		return nil, err
	}
	l := s.current.Load()
	for _, name := range slices.Sorted(maps.Keys(l.unreadable)) {
		damage = append(damage, Damage{name, l.unreadable[name]})
	}
	for _, f := range l.files {
		fault := f.verify(ctx, full || f.damaged.Load(), progress)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case isUnreachable(fault):
			return nil, fault
		case isDamage(fault):
			s.markDamaged(f)
			damage = append(damage, Damage{f.name, fault})
		case fault == nil && f.damaged.Swap(false):
			_ = disk.Remove(s.markPath(f.name)) // The read failed for another reason. Left there, the mark only costs time.
		}
	}
	return damage, nil
}

func (f *file) verify(ctx context.Context, full bool, progress func(int64)) error {
	if head, err := f.read(0, int64(len(headMagic))); err != nil || string(head) != headMagic {
		return cmp.Or(err, errors.New("its header is damaged"))
	}
	records, err := f.records()
	if err != nil {
		return errors.Unwrap(err)
	}
	for i, r := range records {
		if i > 0 && r.id.Compare(records[i-1].id) < 0 || i%pageRecords == 0 && f.firsts[i/pageRecords] != prefixOf(r.id) ||
			int64(r.offset)+int64(r.length) > f.indexOffset {
			return errIndex
		}
	}
	if !full {
		return nil
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for block := range byBlock(records) {
		if ctx.Err() != nil {
			break
		}
		group.Go(func() error {
			b, err := f.readBlock(block[0].extent)
			for i := 0; i < len(block) && err == nil; i++ {
				_, err = b.verified(block[i])
				if block[i].extent != block[0].extent {
					err = errIndex
				}
			}
			progress(int64(block[0].length))
			return err
		})
	}
	return group.Wait()
}

// Salvage copies what is whole in a damaged pack to a new one, and moves the old one
// to the folder aside. It returns how many objects it kept. The caller holds [Store.Upkeep].
func (s *Store) Salvage(ctx context.Context, name, aside string) (kept int, err error) {
	path, old := s.path(name), s.current.Load().find(name)
	if s.link != nil {
		if path, err = s.download(old, aside); err != nil {
			return 0, err
		}
	}
	source, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return 0, err
	}
	f := newFile(name, source)
	f.size = info.Size()
	out := &series{store: s}
	defer out.discard()
	err = f.eachBlock(ctx, func(stored []byte, b *block) error {
		ids := make([]objects.ID, len(b.members))
		for i, m := range b.members {
			// Bytes that the index does not know are a changed object, not a new one.
			id := objects.Sum(m.kind, b.object(i))
			if _, found, err := s.find(f, m.kind, id); found || err != nil {
				ids[i] = id
				kept++
			}
		}
		return out.add(stored, b.members, ids)
	})
	if err == nil {
		err = cmp.Or(out.finish(), s.SetLost(true))
	}
	if err == nil && s.link != nil {
		return kept, s.replace([]*file{old}, out.names...)
	}
	for _, step := range [...]func() error{
		func() error { return disk.MkdirAll(aside) },
		func() error { return disk.Rename(s.path(name), filepath.Join(aside, name+packSuffix)) },
		func() error { return disk.Remove(s.markPath(name)) },
		s.refresh,
	} {
		if err == nil {
			err = step()
		}
	}
	return kept, err
}

// download copies a remote's pack, past the cache, so that a failed request cannot pass for damage.
func (s *Store) download(f *file, dir string) (path string, err error) {
	if f == nil || s.link.Managed {
		return "", errors.New("a damaged pack can be repaired only where it is kept")
	}
	if err := disk.MkdirAll(dir); err != nil {
		return "", err
	}
	out, err := os.Create(filepath.Join(dir, f.name+packSuffix))
	if err != nil {
		return "", err
	}
	defer out.Close()
	for at, buf := int64(0), make([]byte, 8<<20); at < f.size && err == nil; at += int64(len(buf)) {
		buf = buf[:min(int64(len(buf)), f.size-at)]
		if err = s.link.Fetch(f.name, buf, at); err == nil {
			err = disk.WriteAt(out, buf, at)
		}
	}
	return out.Name(), cmp.Or(err, disk.Sync(out), disk.SyncDir(dir))
}

// eachBlock visits the blocks that decode, without the index. After one that does not, it tries each later byte.
func (f *file) eachBlock(ctx context.Context, visit func(stored []byte, b *block) error) error {
	const windowSize = 64 << 10
	var window []byte
	for at := int64(len(headMagic)); at+blockHeaderSize <= f.size; {
		if len(window) < blockHeaderSize {
			window, _ = f.read(at, min(windowSize, f.size-at)) // What cannot be read is left zero, which is no block.
		}
		size, count, table := storedSize(window), int64(le.Uint16(window[5:])), int64(le.Uint32(window[7:]))
		if window[4] <= codecZstd && count > 0 && table >= 2*count && table <= 6*count && size <= min(maxBlockSize, f.size-at) {
			stored, _ := f.read(at, size)
			if b, err := decodeBlock(stored); err == nil {
				if err := cmp.Or(ctx.Err(), visit(stored, b)); err != nil {
					return err
				}
				at, window = at+size, nil
				continue
			}
		}
		at, window = at+1, window[1:]
	}
	return nil
}

// lostName is marked as damaged while history refers to objects that no pack has.
const lostName = "lost"

// SetLost durably records whether objects are missing. While they are, [Store.Damaged] is true.
func (s *Store) SetLost(lost bool) (err error) {
	if lost {
		if err = disk.MkdirAll(s.dir()); err == nil {
			err = disk.WriteFile(s.markPath(lostName), nil)
		}
	} else if s.lost() {
		err = disk.Remove(s.markPath(lostName))
	}
	return cmp.Or(err, s.refresh())
}

func (s *Store) lost() bool {
	_, found := slices.BinarySearch(s.current.Load().names, lostName+damagedSuffix)
	return found
}

// All lists the objects of one kind that the readable indexes hold.
func (s *Store) All(kind objects.Kind) []objects.ID {
	var ids []objects.ID
	for _, f := range s.current.Load().files {
		records, _ := f.records()
		for _, r := range records {
			if r.kind == kind {
				ids = append(ids, r.id)
			}
		}
	}
	slices.SortFunc(ids, objects.ID.Compare)
	return slices.Compact(ids)
}
