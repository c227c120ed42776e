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

// liveObject is an object on its way to a new pack.
type liveObject struct {
	id objects.ID
	Use
}

var thoroughEncoder = sync.OnceValue(func() *zstd.Encoder {
	return must(zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBetterCompression), zstd.WithEncoderCRC(false),
		zstd.WithEncoderConcurrency(repackers())))
})

func compressThoroughly(content, out []byte) ([]byte, byte) {
	return thoroughEncoder().EncodeAll(content, out), codecZstd
}

func repackers() int { return min(runtime.GOMAXPROCS(0), 8) }

// repack writes objects afresh. Recent ones go in the order of a walk, in blocks of
// the usual size. The rest go in large blocks, with the versions of each path side by side.
func (s *Store) repack(ctx context.Context, all []liveObject, progress func(int64)) error {
	var recent, old []liveObject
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
type endsBlock func(block []liveObject, size int, next liveObject) bool

func endsRecentBlock(_ []liveObject, size int, next liveObject) bool {
	return size >= chunkBlockSize || next.Kind != objects.KindChunk && size >= otherBlockSize
}

// Only a block's first version of a path costs its full size, so a block is cut
// between paths, or after enough versions to share that cost.
func endsHistoryBlock(block []liveObject, size int, next liveObject) bool {
	const (
		least    = 256 << 10
		most     = 8 << 20
		versions = 96
	)
	n := len(block)
	return size >= most || size >= least && (next.Path != block[n-1].Path || n >= versions)
}

func (s *Store) writeBlocks(ctx context.Context, prefix string, all []liveObject, ends endsBlock, progress func(int64)) error {
	slices.SortFunc(all, func(a, b liveObject) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Path, b.Path), cmp.Compare(a.Order, b.Order))
	})
	out := &series{store: s, prefix: prefix}
	defer out.discard()

	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(repackers())
	for len(all) > 0 && groupCtx.Err() == nil {
		members, size := nextBlock(all, ends)
		all = all[len(members):]
		group.Go(func() error {
			b := block{content: make([]byte, 0, size)}
			ids := make([]objects.ID, len(members))
			for i, p := range members {
				data, err := s.get(groupCtx, p.Kind, p.id)
				if err != nil {
					return err
				}
				ids[i] = p.id
				b.add(p.Kind, data)
			}
			progress(int64(size))
			return out.add(ctx, b.encode(nil, compressThoroughly), b.members, ids)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return out.finish(ctx)
}

// nextBlock returns the first of all that make up one block, and their size.
func nextBlock(all []liveObject, ends endsBlock) (members []liveObject, size int) {
	n := 1
	size = int(all[0].Size)
	for n < min(len(all), maxBlockObjects) && all[n].Kind == all[0].Kind && !ends(all[:n], size, all[n]) {
		size += int(all[n].Size)
		n++
	}
	return all[:n], size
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

// add indexes the members of a block under ids, leaving out any whose id is zero. After a failure it adds nothing more.
func (w *series) add(ctx context.Context, stored []byte, members []member, ids []objects.ID) (err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.failed != nil {
		return w.failed
	}
	defer func() { w.failed = err }()

	if w.builder == nil {
		w.builder, err = w.store.newBuilder(w.prefix)
		if err != nil {
			return err
		}
	}
	if err := w.builder.add(stored, members, ids); err != nil {
		return err
	}
	if w.builder.full() {
		return w.finish(ctx)
	}
	return nil
}

// finish installs the last pack. The caller syncs the folder.
func (w *series) finish(ctx context.Context) error {
	defer w.discard()
	if w.builder == nil || w.failed != nil {
		return w.failed
	}
	w.names = append(w.names, w.builder.name)
	return w.builder.install(ctx)
}

func (w *series) discard() {
	if w.builder != nil {
		w.builder.discard()
		w.builder = nil
	}
}
