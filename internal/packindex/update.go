package packindex

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/snap/snap/internal/disk"
)

const (
	// growth is how many times larger a run must be than all the newer ones, to be left out of their merge.
	growth = 16
	// writerEntries bounds the merge that a writer does on its way. Larger ones wait for [Index.Compact].
	writerEntries = 4 << 20
	maxRaces      = 8
	// orphanLife is how long a run that no head names may still belong to a change under way.
	orphanLife = time.Hour
)

// These are variables for the sake of tests.
var (
	inlineEntries int64 = 2048    // the most that the head holds
	sortEntries         = 1 << 20 // the most that are sorted in memory
)

// change is one change to the index, and the temporary files of the runs that it writes.
type change struct {
	*Index
	ctx      context.Context
	files    []*os.File
	uploaded []string
}

func (c *change) close() {
	for _, f := range c.files {
		_ = f.Close() // It has no name, so this deletes it.
	}
}

// write makes a run that only this change can read.
func (c *change) write(fill func(io.Writer) (runInfo, error)) (*run, error) {
	f, err := disk.Unnamed(c.Temp)
	if err != nil {
		return nil, err
	}
	c.files = append(c.files, f)
	info, err := fill(f)
	return &run{runInfo: info, source: localSource{f}}, err
}

func (c *change) merge(keep func(string) bool, runs ...*run) (*run, error) {
	return c.write(func(out io.Writer) (runInfo, error) { return merge(c.ctx, out, runs, keep) })
}

// sort makes runs of packs, in bounded memory.
func (c *change) sort(packs iter.Seq2[Contents, error]) (runs []*run, err error) {
	var group []Contents
	entries := 0
	flush := func() error {
		r, err := c.write(func(out io.Writer) (runInfo, error) { return writeRun(out, group) })
		runs = append(runs, r)
		group, entries = nil, 0
		return err
	}
	for p, err := range packs {
		if err != nil {
			return nil, err
		}
		group = append(group, p)
		entries += len(p.Keys)
		if entries < sortEntries {
			continue
		}
		if err := flush(); err != nil {
			return nil, err
		}
	}
	err = flush()
	return runs, err
}

func contentOf(r *run) *io.SectionReader {
	return io.NewSectionReader(r.source.(localSource).content, 0, r.Size)
}

func (c *change) upload(r *run) (runInfo, error) {
	info := r.runInfo
	info.Name = strings.ToLower(rand.Text())
	c.uploaded = append(c.uploaded, info.Name)
	return info, c.Home.Upload(c.ctx, info.Name, contentOf(r))
}

// commit replaces the head with what next makes of it, and removes the runs that it no longer names.
func (c *change) commit(next func(*View) (inline *run, runs []runInfo, err error)) error {
	v := c.latest.Load()
	for range maxRaces {
		inline, runs, err := next(v)
		if err == nil {
			err = c.setHead(v, inline, runs)
		}
		if !errors.Is(err, ErrRaced) && !errors.Is(err, ErrDamaged) {
			return err
		}
		now, readErr := c.Read(c.ctx)
		if readErr != nil {
			return readErr
		}
		if now == v {
			return err
		}
		v = now
	}
	return ErrRaced
}

func (c *change) setHead(old *View, inline *run, runs []runInfo) error {
	data, err := io.ReadAll(contentOf(inline))
	if err != nil {
		return err
	}
	content, err := json.Marshal(head{Format: format, Inline: inline.runInfo, Content: data, Runs: runs})
	if err != nil {
		return err
	}
	version, err := c.Home.SetHead(c.ctx, content, old.versionOrNone())
	if err != nil {
		return err
	}
	c.adopt(content, version)
	unnamed := c.uploaded
	for _, r := range old.runsOrNone() {
		unnamed = append(unnamed, r.Name)
	}
	for _, name := range unnamed {
		if !slices.ContainsFunc(runs, func(r runInfo) bool { return r.Name == name }) {
			_ = c.Home.Remove(c.ctx, name) // Compact removes what is left.
		}
	}
	return nil
}

func (v *View) runsOrNone() []*run {
	if v == nil {
		return nil
	}
	return v.runs
}

func infosOf(runs []*run) (infos []runInfo) {
	for _, r := range runs {
		infos = append(infos, r.runInfo)
	}
	return infos
}

// Update adds some packs, and forgets others where that is cheap. It makes the index if there is none.
func (x *Index) Update(ctx context.Context, added iter.Seq2[Contents, error], gone []string) error {
	c := &change{Index: x, ctx: ctx}
	defer c.close()
	fresh, err := c.sort(added)
	if err != nil {
		return err
	}
	keep := func(name string) bool { return !slices.Contains(gone, name) }
	return c.commit(func(v *View) (*run, []runInfo, error) {
		newest := slices.Clone(fresh)
		if v != nil {
			if v.damaged {
				return nil, nil, ErrDamaged
			}
			newest = append(newest, v.inline)
		}
		inline, err := c.merge(keep, newest...)
		if err != nil || inline.Entries <= inlineEntries {
			return inline, infosOf(v.runsOrNone()), err
		}
		return c.spill(inline, v.runsOrNone(), keep)
	})
}

// spill moves the newest entries out of the head, into one run with those that are not much larger.
func (c *change) spill(newest *run, older []*run, keep func(string) bool) (inline *run, runs []runInfo, err error) {
	joined := []*run{newest}
	entries := newest.Entries
	for _, r := range older {
		if r.Entries >= growth*entries || r.Entries >= writerEntries {
			break
		}
		joined = append(joined, c.uncached(r.runInfo))
		entries += r.Entries
	}
	unjoined := older[len(joined)-1:]
	merged, err := c.merge(keep, joined...)
	if err != nil {
		return nil, nil, err
	}
	info, err := c.upload(merged)
	if err != nil {
		return nil, nil, err
	}
	inline, err = c.merge(keep)
	return inline, append([]runInfo{info}, infosOf(unjoined)...), err
}

// Compact makes one run of added and of what from says of the packs that are present. With a nil from, it
// starts afresh. Packs that were added to the index meanwhile stay in it.
func (x *Index) Compact(ctx context.Context, from *View, present func(name string) bool, added iter.Seq2[Contents, error]) error {
	c := &change{Index: x, ctx: ctx}
	defer c.close()
	parts, err := c.sort(added)
	if err != nil {
		return err
	}
	var before map[string]bool
	if from != nil {
		if before, err = from.Covered(ctx); err != nil {
			return err
		}
		parts = append(parts, from.inline)
	}
	for _, r := range from.runsOrNone() {
		parts = append(parts, x.uncached(r.runInfo))
	}
	merged, err := c.merge(present, parts...)
	if err != nil {
		return err
	}
	info, err := c.upload(merged)
	if err != nil {
		return err
	}
	isLater := func(name string) bool { return !before[name] && !present(name) }
	err = c.commit(func(v *View) (*run, []runInfo, error) {
		if from == nil || v == nil || v.damaged {
			inline, err := c.merge(isLater)
			return inline, []runInfo{info}, err
		}
		later := slices.DeleteFunc(infosOf(v.runs), func(r runInfo) bool { return slices.Contains(infosOf(from.runs), r) })
		inline, err := c.merge(isLater, v.inline)
		return inline, append(later, info), err
	})
	if err != nil {
		return err
	}
	return x.removeOrphans(ctx)
}

// removeOrphans deletes the runs of changes that were killed, or lost every race.
func (x *Index) removeOrphans(ctx context.Context) error {
	made, err := x.Home.Runs(ctx)
	if err != nil {
		return err
	}
	for _, r := range x.latest.Load().runsOrNone() {
		delete(made, r.Name)
	}
	for name, at := range made {
		if time.Since(at) < orphanLife {
			continue
		}
		if err := x.Home.Remove(ctx, name); err != nil {
			return err
		}
	}
	return nil
}
