package repo

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/objects"
)

const (
	// Chunks wait in a window of bounded size, and a worker takes a stretch of it at a time.
	windowChunks  = 1 << 14
	windowBytes   = 128 << 20
	stretchBytes  = 4 << 20
	remoteReaders = 8
	syncEvery     = 3 * time.Second
)

// copier is one transfer. As an [objects.Reader] it reads from whichever end is nearer.
type copier struct {
	ctx      context.Context
	from, to *Store
	batch    *pack.Batch
	near     objects.Reader // the destination if that is local, else the source
	task     string
	progress func(Progress)

	copied map[ID]bool // all but chunks, which would make memory grow with the data
	window []objects.Part
	bytes  int64 // in window
	synced time.Time
}

func newCopier(ctx context.Context, from, to *Store, b *pack.Batch, task string) *copier {
	c := &copier{
		ctx: ctx, from: from, to: to, batch: b, near: b, task: task, progress: to.options.Progress,
		copied: map[ID]bool{}, synced: time.Now(),
	}
	if to.packs.IsRemote() {
		c.near = from.packs
	}
	return c
}

func (c *copier) Has(kind objects.Kind, id ID) (bool, error) {
	return c.from.packs.Has(kind, id)
}

func (c *copier) Get(kind objects.Kind, id ID) ([]byte, error) {
	if c.from.packs.IsRemote() && !c.to.packs.IsRemote() {
		if data, err := c.batch.Get(kind, id); err == nil {
			return data, nil
		}
	}
	return c.from.packs.Get(kind, id)
}

// parts reads an object that is not a chunk.
func (c *copier) parts(p objects.Part) (data []byte, parts []objects.Part, err error) {
	if objects.Implicit(p.ID) {
		return nil, nil, nil
	}
	if data, err = c.Get(p.Kind, p.ID); err == nil {
		parts, err = objects.Parts(p.Kind, p.ID, data)
	}
	return data, parts, cmp.Or(c.ctx.Err(), err)
}

// copyOne copies an object that is not a chunk, and leaves its parts to the caller. The
// destination may have it already, but that says nothing of its parts.
func (c *copier) copyOne(p objects.Part) ([]objects.Part, error) {
	data, parts, err := c.parts(p)
	if err == nil && data != nil {
		_, err = c.batch.Put(p.Kind, data)
	}
	c.copied[p.ID] = true
	return parts, err
}

// copyAll copies p and all beneath it, in path order.
func (c *copier) copyAll(p objects.Part) error { return c.copyExcept(p, nil) }

func (c *copier) copyExcept(p objects.Part, held map[ID]bool) error {
	for stack := []objects.Part{p}; len(stack) > 0; {
		p, stack = stack[len(stack)-1], stack[:len(stack)-1]
		var parts []objects.Part
		var err error
		switch {
		case p.ID.IsZero(), objects.Implicit(p.ID), held[p.ID], c.copied[p.ID]:
		case p.Kind == objects.KindChunk:
			err = c.queue(p)
		default:
			parts, err = c.copyOne(p)
		}
		if err != nil {
			return err
		}
		slices.Reverse(parts)
		stack = append(stack, parts...)
	}
	return nil
}

func (c *copier) queue(chunk objects.Part) error {
	if !c.to.packs.IsRemote() {
		if has, err := c.batch.Has(chunk.Kind, chunk.ID); has || err != nil {
			return err
		}
	}
	c.window, c.bytes = append(c.window, chunk), c.bytes+chunk.Size
	if len(c.window) < windowChunks && c.bytes < windowBytes {
		return nil
	}
	return c.flush()
}

// flush copies the chunks that are waiting.
func (c *copier) flush() error {
	window, workers := c.window, runtime.GOMAXPROCS(0)
	c.progress(Progress{Task: c.task, ExpectedBytes: c.bytes})
	c.window, c.bytes = c.window[:0], 0
	if c.from.packs.IsRemote() {
		workers = max(workers, remoteReaders)
		positions := make(map[ID]uint64, len(window))
		for _, p := range window {
			positions[p.ID] = c.from.packs.Position(p.Kind, p.ID)
		}
		slices.SortStableFunc(window, func(a, b objects.Part) int { return cmp.Compare(positions[a.ID], positions[b.ID]) })
	}
	group, ctx := errgroup.WithContext(c.ctx)
	group.SetLimit(workers)
	for len(window) > 0 && ctx.Err() == nil {
		n := 0
		for size := int64(0); n < len(window) && size < stretchBytes; n++ {
			size += window[n].Size
		}
		stretch := window[:n]
		window = window[n:]
		group.Go(func() error { return c.copyChunks(ctx, stretch) })
	}
	if err := cmp.Or(group.Wait(), c.ctx.Err()); err != nil || c.to.packs.IsRemote() || time.Since(c.synced) < syncEvery {
		return err
	}
	c.synced = time.Now()
	return c.batch.Sync()
}

func (c *copier) copyChunks(ctx context.Context, chunks []objects.Part) (err error) {
	lane := c.batch.Lane()
	for i := 0; i < len(chunks) && err == nil; i++ {
		var data []byte
		if data, err = c.from.packs.Get(objects.KindChunk, chunks[i].ID); err == nil {
			_, err = lane.Put(objects.KindChunk, data)
			c.progress(Progress{Task: c.task, Bytes: int64(len(data))})
		}
		err = cmp.Or(err, ctx.Err())
	}
	return cmp.Or(err, lane.Close())
}
