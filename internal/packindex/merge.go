package packindex

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"slices"
)

// Contents is a pack and what it holds.
type Contents struct {
	Pack
	Keys []Key
}

// runWriter writes a run whose entries come in order.
type runWriter struct {
	out   *bufio.Writer
	table table
	shard []byte
	info  runInfo
}

func newRunWriter(out io.Writer) *runWriter { return &runWriter{out: bufio.NewWriter(out)} }

func (w *runWriter) add(e entry) {
	if len(w.shard) == 0 {
		w.table.firsts = append(w.table.firsts, e.Prefix)
	}
	w.shard = e.appendTo(w.shard)
	w.info.Entries++
	if len(w.shard) == shardEntries*entrySize {
		w.endShard()
	}
}

func (w *runWriter) endShard() {
	if len(w.shard) > 0 {
		w.write(withChecksum(w.shard))
		w.shard = w.shard[:0]
	}
}

func (w *runWriter) write(data []byte) {
	_, _ = w.out.Write(data) // Flush reports it.
	w.info.Size += int64(len(data))
}

func (w *runWriter) finish() (runInfo, error) {
	w.endShard()
	w.write(w.table.encode())
	return w.info, w.out.Flush()
}

// writeRun writes the run that covers some packs.
func writeRun(out io.Writer, packs []Contents) (runInfo, error) {
	w := newRunWriter(out)
	var entries []entry
	for i, p := range packs {
		w.table.packs = append(w.table.packs, p.Pack)
		for _, key := range p.Keys {
			entries = append(entries, entry{Key: key, pack: uint32(i)})
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.Prefix, b.Prefix) })
	for _, e := range entries {
		w.add(e)
	}
	return w.finish()
}

// cursor reads through one of the runs that are being merged.
type cursor struct {
	run       *run
	positions []int // of its packs in the new table, or -1 for one that is left out
	shard     shard // what is left of the one being read
	next      int
	entry     entry
}

// advance reports false at the end of the run.
func (c *cursor) advance(ctx context.Context) (bool, error) {
	if len(c.shard) == 0 {
		if int64(c.next) == c.run.shards() {
			return false, nil
		}
		var err error
		if c.shard, err = c.run.shard(ctx, c.next); err != nil {
			return false, err
		}
		c.next++
	}
	c.entry = c.shard.at(0)
	c.shard = c.shard[entrySize:]
	if int(c.entry.pack) >= len(c.positions) {
		return false, ErrDamaged
	}
	return true, nil
}

// merge writes one run with all that the runs say of the packs to keep. It holds one shard of each at a time.
func merge(ctx context.Context, out io.Writer, runs []*run, keep func(name string) bool) (runInfo, error) {
	w := newRunWriter(out)
	covered := map[string]bool{}
	var cursors []*cursor
	for _, r := range runs {
		t, err := r.table(ctx)
		if err != nil {
			return runInfo{}, err
		}
		c := &cursor{run: r, positions: slices.Repeat([]int{-1}, len(t.packs))}
		for i, p := range t.packs {
			if keep(p.Name) && !covered[p.Name] {
				covered[p.Name] = true
				c.positions[i] = len(w.table.packs)
				w.table.packs = append(w.table.packs, p)
			}
		}
		more, err := c.advance(ctx)
		if err != nil {
			return runInfo{}, err
		}
		if more {
			cursors = append(cursors, c)
		}
	}
	for len(cursors) > 0 {
		c := slices.MinFunc(cursors, func(a, b *cursor) int { return cmp.Compare(a.entry.Prefix, b.entry.Prefix) })
		if position := c.positions[c.entry.pack]; position >= 0 {
			w.add(entry{Key: c.entry.Key, pack: uint32(position)})
		}
		more, err := c.advance(ctx)
		if err != nil {
			return runInfo{}, err
		}
		if !more {
			cursors = slices.DeleteFunc(cursors, func(other *cursor) bool { return other == c })
		}
	}
	return w.finish()
}
