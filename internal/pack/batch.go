package pack

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/objects"
)

// A block is closed once it holds this much. Trees are read one here and one
// there, and are mostly ids that do not compress, so their blocks are smaller.
const (
	chunkBlockSize = 256 << 10
	otherBlockSize = 32 << 10
)

var errClosed = errors.New("the batch is closed")

// Batch writes objects to a store, and implements [objects.ReadWriter].
//
// From Begin to Close it shares the writers' lock, which gc needs exclusively before it
// deletes anything. So an object that a batch found, and chose not to write, is
// still there when its caller moves a label, provided that comes before Close.
type Batch struct {
	written  atomic.Int64
	ctx      context.Context // of its reads and uploads
	fetching context.Context // of the requests of a lazy clone
	refused  atomic.Pointer[map[objects.ID]bool]
	store    *Store
	lock     *disk.Lock

	mu       sync.Mutex
	pending  map[objects.ID]pendingObject // not yet in an installed pack
	withheld []*builder                   // full packs that wait for Sync; changed under both locks
	chunks   lane
	others   lane
	err      error // the first failure, after which nothing succeeds

	epoch     uint64 // see [Batch.Epoch]
	doubtful  bool
	unchecked atomic.Int64 // how much more may be written without asking whether it is there
	packSize  int64

	writing     sync.Mutex // taken before mu
	builder     *builder
	installed   bool
	withholding bool

	mayHurry    bool
	quick       atomic.Bool // It is hurrying.
	contentSize int64       // of the blocks that it has written
}

type pendingObject struct {
	block   *openBlock
	ordinal uint16
	kind    objects.Kind
}

// openBlock is a block in memory until it is written, and then a place in the pack being built.
type openBlock struct {
	*workBlock
	file *file
	at   extent
}

// workBlock is the reusable memory of a block being filled.
type workBlock struct {
	block
	ids    []objects.ID
	stored []byte
}

var workBlocks = sync.Pool{New: func() any { return new(workBlock) }}

// Begin starts a batch, which the caller must close. ctx bounds the wait for gc, and all of the
// batch's requests to a remote. A batch in a folder goes on working after ctx has ended.
func (s *Store) Begin(ctx context.Context) (*Batch, error) {
	gate, err := s.folder.Disk.WaitShared(ctx, s.folder.Lock(layout.GateLock), gcHolder)
	if err != nil {
		return nil, err
	}
	defer gate.Release()
	return s.Join(ctx)
}

// Join is Begin for work that another open batch is waiting on, which gc must not hold back.
func (s *Store) Join(ctx context.Context) (*Batch, error) {
	lock, err := s.folder.Disk.WaitShared(ctx, s.folder.Lock(layout.WritersLock), gcHolder)
	if err != nil {
		return nil, err
	}
	if err := s.backend.refresh(ctx); err != nil {
		lock.Release()
		return nil, err
	}
	s.Sweep()

	l := s.current.Load()
	b := &Batch{
		ctx:      s.backend.ioContext(ctx),
		fetching: ctx,
		store:    s,
		lock:     lock,
		pending:  map[objects.ID]pendingObject{},
		epoch:    l.sweeps,
		doubtful: l.anyLeaving,
		packSize: s.traits.firstPackSize,
	}
	b.unchecked.Store(s.traits.uncheckedBytes)
	b.chunks.batch = b
	b.others.batch = b
	if err := b.loadRefused(ctx); err != nil {
		lock.Release()
		return nil, err
	}
	return b, nil
}

// Put implements [objects.Writer].
func (b *Batch) Put(kind objects.Kind, data []byte) (objects.ID, error) {
	return b.chunks.Put(kind, data)
}

// Lane implements [objects.Writer].
func (b *Batch) Lane() objects.Lane { return &lane{batch: b} }

// lane fills one block of chunks at a time. Other kinds share the batch's own
// lane, so that walking trees never decompresses file content.
type lane struct {
	batch *Batch
	open  *openBlock
}

func (l *lane) Lane() objects.Lane { return l.batch.Lane() }

func (l *lane) Put(kind objects.Kind, data []byte) (objects.ID, error) {
	if len(data) > objects.MaxSize {
		return objects.ID{}, fmt.Errorf("a %s of %d bytes is over the limit of %d", kind, len(data), objects.MaxSize)
	}
	b := l.batch
	id := objects.Sum(kind, data)
	if err := b.CheckAllowed(id); err != nil {
		return id, err
	}
	if !b.skipsCheck(len(data)) {
		found, err := b.store.contains(b.ctx, b.store.current.Load(), kind, id, stayingPacks)
		if found || err != nil {
			return id, err
		}
	}
	limit := chunkBlockSize
	if kind != objects.KindChunk {
		l = &b.others
		limit = otherBlockSize
	}

	b.mu.Lock()
	_, pending := b.pending[id]
	if pending || b.err != nil {
		defer b.mu.Unlock()
		return id, b.err
	}
	if f, _, err := b.findWithheld(kind, id); f != nil || err != nil {
		b.mu.Unlock()
		return id, err
	}
	if l.open == nil {
		l.open = &openBlock{workBlock: workBlocks.Get().(*workBlock)}
	}
	open := l.open
	b.pending[id] = pendingObject{block: open, ordinal: uint16(len(open.ids)), kind: kind}
	open.add(kind, data)
	open.ids = append(open.ids, id)
	if len(open.content) < limit && len(open.ids) < maxBlockObjects {
		b.mu.Unlock()
		return id, nil
	}
	l.open = nil
	b.mu.Unlock()
	return id, b.write(open)
}

// skipsCheck reports whether an object may be written without asking whether the store has it, and counts it if so.
func (b *Batch) skipsCheck(size int) bool {
	const leastCharge = 8 << 10
	return b.unchecked.Load() > 0 && b.unchecked.Add(-int64(max(size, leastCharge))) >= 0
}

func (l *lane) Close() error {
	l.batch.mu.Lock()
	open := l.open
	l.open = nil
	l.batch.mu.Unlock()
	if open == nil {
		return nil
	}
	return l.batch.write(open)
}

// write compresses a block on the caller's goroutine and appends it to the pack.
func (b *Batch) write(open *openBlock) error {
	work := open.workBlock
	with := compress
	if b.quick.Load() {
		with = compressQuickly
	}
	work.stored = work.encode(work.stored, with)
	return b.modify(func() (err error) {
		if b.builder == nil {
			prefix := ""
			if b.quick.Load() {
				prefix = quickPrefix
			}
			if b.builder, err = b.store.newBuilder(prefix); err != nil {
				return err
			}
		}
		b.written.Add(int64(len(work.stored)))
		b.builder.isHuge = b.written.Load() > 2*disk.Huge
		b.contentSize += int64(len(work.content))
		at := extent{uint32(b.builder.end), uint32(len(work.stored))}
		if err := b.builder.add(work.stored, work.members, work.ids); err != nil {
			return err
		}
		b.mu.Lock()
		*open = openBlock{file: b.builder.file, at: at}
		b.mu.Unlock()
		work.members = work.members[:0]
		work.content = work.content[:0]
		work.ids = work.ids[:0]
		workBlocks.Put(work)
		if b.builder.full() || b.builder.end >= b.packSize {
			b.packSize = min(2*b.packSize, maxPackSize)
			if b.mayHurry {
				if err := b.considerHurrying(); err != nil {
					return err
				}
			}
			if b.withholding {
				return b.withhold()
			}
			return b.install()
		}
		return nil
	})
}

// modify runs one change to the pack on disk, unless an earlier one failed.
func (b *Batch) modify(change func() error) error {
	b.writing.Lock()
	defer b.writing.Unlock()
	if b.err != nil {
		return b.err
	}
	err := change()
	if err != nil {
		b.mu.Lock()
		b.err = err
		b.mu.Unlock()
	}
	return err
}

func (b *Batch) install() error {
	if err := b.builder.install(b.ctx); err != nil {
		return err
	}
	b.mu.Lock()
	for _, r := range b.builder.index {
		delete(b.pending, r.id)
	}
	b.mu.Unlock()
	err := b.builder.temp.Close()
	b.builder = nil
	b.installed = true
	return err
}

// Get implements [objects.Reader].
func (b *Batch) Get(kind objects.Kind, id objects.ID) ([]byte, error) {
	data, err := b.getHeld(kind, id)
	return b.store.orFetch(b.fetching, kind, id, data, err)
}

func (b *Batch) getHeld(kind objects.Kind, id objects.ID) ([]byte, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch p := b.pending[id]; {
	case p.kind != kind:
		f, r, err := b.findWithheld(kind, id)
		if err != nil {
			return nil, err
		}
		if f != nil {
			return b.store.read(b.ctx, f, r)
		}
		b.mu.Unlock()
		defer b.mu.Lock()
		return b.store.get(b.ctx, kind, id)
	case p.block.workBlock != nil:
		return slices.Clone(p.block.object(int(p.ordinal))), nil
	default: // Holding mu keeps the temporary file open.
		return b.store.read(b.ctx, p.block.file, record{id: id, extent: p.block.at, ordinal: p.ordinal, kind: kind})
	}
}

// Has implements [objects.Reader].
func (b *Batch) Has(kind objects.Kind, id objects.ID) (bool, error) {
	b.mu.Lock()
	found := b.pending[id].kind == kind
	withheld, _, err := b.findWithheld(kind, id)
	b.mu.Unlock()
	if err != nil {
		return false, err
	}
	if found || withheld != nil {
		return true, nil
	}
	if b.store.traits.relistOnMiss {
		return b.store.has(b.ctx, kind, id)
	}
	return b.store.contains(b.ctx, b.store.current.Load(), kind, id, allPacks)
}

// Position is [Reader.Position].
func (b *Batch) Position(kind objects.Kind, id objects.ID) uint64 {
	return b.store.position(b.ctx, kind, id)
}

// IsRemote is [Store.IsRemote].
func (b *Batch) IsRemote() bool { return b.store.IsRemote() }

// Sync makes durable everything that was put, once its lanes are closed. The batch stays open.
func (b *Batch) Sync() error {
	if err := errors.Join(b.chunks.Close(), b.others.Close()); err != nil {
		return b.modify(func() error { return err })
	}
	return b.modify(func() error {
		if err := b.publishWithheld(); err != nil {
			return err
		}
		if b.builder != nil {
			if err := b.install(); err != nil {
				return err
			}
		}

		// Even with nothing written, this batch may rely on a pack that another
		// process has named and not yet made durable.
		return b.store.backend.sync(b.ctx)
	})
}

// Close drops what was not synced and rolls up small packs. It may be called twice, and after the batch's context has ended.
func (b *Batch) Close() {
	err := b.modify(func() error { return errClosed })
	if errors.Is(err, errClosed) && b.installed {
		_ = b.store.rollUp(b.ctx) // The packs are as good as before, and the next batch tries again.
	}
	if b.builder != nil {
		b.builder.discard()
	}
	b.mu.Lock()
	for _, full := range b.withheld {
		full.discard()
	}
	b.withheld = nil
	b.mu.Unlock()
	b.builder = nil
	b.installed = false
	b.lock.Release()
}

// Written is how many bytes the batch has added to packs, after compression.
func (b *Batch) Written() int64 { return b.written.Load() }
