package transfer

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/report"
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
	ctx         context.Context
	from, to    *ledger.Ledger
	source      *pack.Reader
	batch       *pack.Batch
	near        objects.Reader // The destination if that is local, else the source.
	task        string
	screen      *Screen // nil unless it is a push
	commitsOnly bool    // See [Remote.KeepsContent].

	copied map[objects.ID]bool // All but chunks, which would make memory grow with the data.
	window []objects.Part
	bytes  int64 // in window
	synced time.Time
}

func newCopier(ctx context.Context, from, to *ledger.Ledger, b *pack.Batch, task string) *copier {
	c := &copier{ctx: ctx, from: from, to: to, source: from.Objects(ctx), batch: b, near: b, task: task}
	c.copied = map[objects.ID]bool{}
	c.synced = time.Now()
	if b.IsRemote() {
		c.near = c.source
	}
	return c
}

func (c *copier) Has(kind objects.Kind, id objects.ID) (bool, error) { return c.source.Has(kind, id) }

func (c *copier) Get(kind objects.Kind, id objects.ID) ([]byte, error) {
	if c.source.IsRemote() && !c.batch.IsRemote() {
		if data, err := c.batch.Held().Get(kind, id); err == nil {
			return data, nil
		}
	}
	return c.source.Get(kind, id)
}

// parts reads an object that is not a chunk.
func (c *copier) parts(p objects.Part) ([]byte, []objects.Part, error) {
	if !graph.IsStored(p) {
		return nil, nil, nil
	}
	if err := c.ctx.Err(); err != nil {
		return nil, nil, err
	}
	return graph.ReadParts(c, p)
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

// copyAll copies p and all beneath it, in path order, short of any commit.
func (c *copier) copyAll(p objects.Part) error { return c.copyExcept(p, nil) }

func (c *copier) copyExcept(root objects.Part, held map[objects.ID]bool) error {
	return graph.Traverse(root, func(p objects.Part) ([]objects.Part, error) {
		switch {
		case !graph.IsStored(p), p.Kind == objects.KindCommit, held[p.ID], c.copied[p.ID], c.commitsOnly && p.Kind != objects.KindTag:
			return nil, nil
		case p.Kind == objects.KindChunk:
			return nil, c.queue(p)
		}
		return c.copyOne(p)
	}, nil)
}

func (c *copier) queue(chunk objects.Part) error {
	if !c.batch.IsRemote() {
		if has, err := c.batch.Has(chunk.Kind, chunk.ID); has || err != nil {
			return err
		}
	}
	c.window = append(c.window, chunk)
	c.bytes += chunk.Size
	if len(c.window) < windowChunks && c.bytes < windowBytes {
		return nil
	}
	return c.flush()
}

// flush copies the chunks that are waiting.
func (c *copier) flush() error {
	c.to.Report.Progress(report.Progress{Task: c.task, ExpectedBytes: c.bytes})
	window := c.window
	c.window = c.window[:0]
	c.bytes = 0
	workers := runtime.GOMAXPROCS(0)
	if c.source.IsRemote() {
		workers = max(workers, remoteReaders)
		positions := make(map[objects.ID]uint64, len(window))
		for _, p := range window {
			positions[p.ID] = c.source.Position(p.Kind, p.ID)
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
	if err := group.Wait(); err != nil {
		return err
	}
	if err := c.ctx.Err(); err != nil {
		return err
	}
	if c.batch.IsRemote() || time.Since(c.synced) < syncEvery {
		return nil
	}
	c.synced = time.Now()
	return c.batch.Sync()
}

func (c *copier) copyChunks(ctx context.Context, chunks []objects.Part) (err error) {
	lane := c.batch.Lane()
	defer func() {
		closeErr := lane.Close()
		if err == nil {
			err = closeErr
		}
	}()
	for _, chunk := range chunks {
		if err := ctx.Err(); err != nil {
			return err
		}
		data, err := c.source.Get(objects.KindChunk, chunk.ID)
		if err != nil {
			return err
		}
		if _, err := lane.Put(objects.KindChunk, data); err != nil {
			return err
		}
		c.to.Report.Progress(report.Progress{Task: c.task, Bytes: int64(len(data))})
	}
	return nil
}
