package pack

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/errgroup"

	"github.com/snap/snap/objects"
)

// placed is an object on its way to a new pack.
type placed struct {
	id objects.ID
	Use
}

var thoroughEncoder = sync.OnceValue(func() *zstd.Encoder {
	return must(zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBetterCompression), zstd.WithEncoderCRC(false),
		zstd.WithEncoderConcurrency(repackers())))
})

func repackers() int { return min(runtime.GOMAXPROCS(0), 8) }

// repack writes objects afresh. Recent ones go in the order of a walk, in blocks of
// the usual size. The rest go in large blocks, with the versions of each path side by side.
func (s *Store) repack(ctx context.Context, all []placed, progress func(int64)) error {
	var recent, old []placed
	for _, p := range all {
		if p.Recent {
			p.Path = 0
			recent = append(recent, p)
		} else {
			old = append(old, p)
		}
	}
	if err := s.writeBlocks(ctx, "", recent, endsRecentBlock, progress); err != nil {
		return err
	}
	return s.writeBlocks(ctx, historyPrefix, old, endsHistoryBlock, progress)
}

// endsBlock says whether next starts a new block, after those of the given size.
type endsBlock func(block []placed, size int, next placed) bool

func endsRecentBlock(_ []placed, size int, next placed) bool {
	return size >= chunkBlockSize || next.Kind != objects.KindChunk && size >= otherBlockSize
}

// Only a block's first version of a path costs its full size, so a block is cut
// between paths, or after enough versions to share that cost.
func endsHistoryBlock(block []placed, size int, next placed) bool {
	const least, most, versions = 256 << 10, 8 << 20, 96
	n := len(block)
	return size >= most || size >= least && (next.Path != block[n-1].Path || n >= versions)
}

func (s *Store) writeBlocks(ctx context.Context, prefix string, all []placed, ends endsBlock, progress func(int64)) error {
	slices.SortFunc(all, func(a, b placed) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Path, b.Path), cmp.Compare(a.Order, b.Order))
	})
	out := &series{store: s, prefix: prefix}
	defer out.discard()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(repackers())
	var cancelled error
	for len(all) > 0 && cancelled == nil {
		n, size := 1, int(all[0].Size)
		for ; n < min(len(all), maxBlockObjects) && all[n].Kind == all[0].Kind && !ends(all[:n], size, all[n]); n++ {
			size += int(all[n].Size)
		}
		members := all[:n]
		group.Go(func() error {
			b, ids := block{content: make([]byte, 0, size)}, make([]objects.ID, n)
			for i, p := range members {
				data, err := s.Get(p.Kind, p.id)
				if err != nil {
					return err
				}
				ids[i] = p.id
				b.add(p.Kind, data)
			}
			progress(int64(size))
			return out.add(b.encode(nil, thoroughEncoder), b.members, ids)
		})
		all, cancelled = all[n:], ctx.Err()
	}
	if err := cmp.Or(group.Wait(), cancelled); err != nil {
		return err
	}
	return out.finish()
}

// series writes whole blocks to as many packs as they need. It is safe for concurrent use.
type series struct {
	store  *Store
	prefix string

	mu      sync.Mutex
	builder *builder
	failed  error
	names   []string // of its packs
}

// add indexes the members of a block under ids, leaving out any whose id is zero.
func (w *series) add(stored []byte, members []member, ids []objects.ID) (err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.builder == nil && w.failed == nil {
		w.builder, w.failed = w.store.newBuilder(w.prefix)
	}
	if w.failed == nil {
		w.failed = w.builder.add(stored, members, ids)
	}
	if w.failed == nil && w.builder.full() {
		w.failed = w.finish()
	}
	return w.failed
}

// finish installs the last pack. The caller syncs the folder.
func (w *series) finish() error {
	defer w.discard()
	if w.builder == nil || w.failed != nil {
		return w.failed
	}
	w.names = append(w.names, w.builder.name)
	return w.builder.install(w.store)
}

func (w *series) discard() {
	if w.builder != nil {
		w.builder.discard()
		w.builder = nil
	}
}
