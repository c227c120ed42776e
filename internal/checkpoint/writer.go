package checkpoint

import (
	"cmp"
	"context"
	"encoding/json"
	"math"

	"github.com/snap/snap/internal/attrtree"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/rawjson"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
)

// Writer takes the checkpoints of one workspace. Until it is closed, nothing is deleted from the store.
type Writer struct {
	store     *Store
	workspace string
	Batch     *pack.Batch

	last      Checkpoint     // The newest that the workspace has, which the next is compared with.
	gitFolder rawjson.String // The one outside the directory that it holds, if any.

}

// Begin starts writing, and makes the store if need be. The caller must close the writer.
func (s *Store) Begin(ctx context.Context, workspace string) (*Writer, error) {
	if err := s.create(); err != nil {
		return nil, err
	}
	if err := s.openPacks(); err != nil {
		return nil, err
	}
	b, err := s.packs.Begin(ctx)
	if err != nil {
		return nil, err
	}
	w := &Writer{store: s, workspace: workspace, Batch: b}
	if err := w.findLast(); err != nil {
		b.Close()
		return nil, err
	}
	return w, nil
}

// findLast reads the log back only as far as the workspace's newest action. A workspace's first checkpoint reads
// all of it, since nothing else proves that there is none: the workspace's folder holds only caches.
func (w *Writer) findLast() error {
	a, err := w.store.Find(w.workspace, func(a Action) bool { return a.Kind != Displaced })
	w.last = cmp.Or(a.After, a.Before)
	if a.Continued { // A crash kept the rest from being logged.
		w.last = a.Before
	}
	w.gitFolder = a.GitFolder
	return err
}

// Close drops what was not recorded.
func (w *Writer) Close() { w.Batch.Close() }

// Over reads the objects of both stores, and writes only to the private one.
func (w *Writer) Over(main objects.Reader) objects.ReadWriter {
	return overMain{bothStores: bothStores{privateReader: w.Batch, main: main}, Writer: w.Batch}
}

type overMain struct {
	bothStores
	objects.Writer
}

// IsFirst reports whether the workspace has no checkpoint yet.
func (w *Writer) IsFirst() bool { return w.last.IsZero() }

// Last is the workspace's newest checkpoint, or zero.
func (w *Writer) Last() Checkpoint { return w.last }

// LastGitFolder is the git folder outside the directory that [Writer.Last] holds, or "".
func (w *Writer) LastGitFolder() rawjson.String { return w.gitFolder }

// Record makes an action's checkpoints durable, and logs it in place of any earlier record of it.
func (w *Writer) Record(ctx context.Context, a Action) error { return w.RecordFor(ctx, w.workspace, a) }

// RecordFor is [Writer.Record] for an action that is to be found from another workspace.
func (w *Writer) RecordFor(ctx context.Context, workspace string, a Action) error {
	if err := w.Batch.Sync(); err != nil {
		return err
	}
	w.store.Folder.Disk.Point("checkpoint-stored")
	a.Workspace = workspace
	return w.store.log.Append(ctx, func(last []byte) ([]byte, error) {
		earlier, _ := decodeAction(last) // There may be none.
		a.Oldest = a.At
		if !earlier.Oldest.IsZero() {
			a.Oldest = earlier.Oldest
		}
		a.TrimAt = 0
		if a.run() != "" && a.run() == earlier.run() {
			a.TrimAt = earlier.TrimAt
		}
		return json.Marshal(a)
	})
}

// Source is a directory to take a checkpoint of.
type Source struct {
	Dir workdir.Dir
	// Tracked is the snapshot that was just taken of it, and Main reads that. If it is zero, every file is saved here.
	Tracked objects.Snapshot
	Main    objects.Reader
	// Paths is all that is looked at, unless it is nil.
	Paths []string
}

// Taken is a checkpoint, and what went into it.
type Taken struct {
	Checkpoint
	Files   int
	Bytes   int64
	Unsaved []workdir.Skipped
}

// Take stores a checkpoint for an action. It lasts only if a record names it.
func (w *Writer) Take(ctx context.Context, a Action, src Source) (Taken, error) {
	c, err := w.store.newCapture(w.Batch, w.workspace, src, string(a.GitFolder))
	if err != nil {
		return Taken{}, err
	}
	if has, _ := w.Batch.Has(objects.KindTree, w.last.Tree); has && !w.store.packs.Damaged() {
		c.previous, _ = attrtree.Read(w.Batch, w.last.Tree) // Without it, each file is looked for in the store.
	}

	var held int64
	run := cmp.Or(rawjson.String(a.run()), w.last.Run)
	startsRun := w.last.Run == "" || run != w.last.Run
	if !startsRun {
		held = w.last.Held
	}
	c.admission.knownIsFree = !startsRun
	c.admission.room = w.store.Budget() - held

	written := w.Batch.Written()
	taken, err := c.withinBudget(ctx, w.last.Full)
	if err != nil {
		return Taken{}, err
	}
	if !startsRun { // A large file that changes a little at each step must not use up the run's room.
		added := w.Batch.Written() - written + attrtree.RowCost*int64(len(c.admission.fresh))
		taken.Held = held + min(taken.Held, added)
	}
	taken.Run = run
	if a.Kind != Displaced {
		w.last = taken.Checkpoint
		w.gitFolder = a.GitFolder

	}
	return taken, nil
}

// Look is a checkpoint that is only compared with others. Its trees go to scratch, but no content does, and knows no budget.
func (s *Store) Look(ctx context.Context, scratch objects.ReadWriter, workspace, gitFolder string, src Source) (Checkpoint, error) {
	c, err := s.newCapture(scratch, workspace, src, gitFolder)
	if err != nil {
		return Checkpoint{}, err
	}
	c.hashOnly = true
	c.admission.room = math.MaxInt64
	c.admission.maxNew = math.MaxInt64
	taken, err := c.scan(ctx)
	return taken.Checkpoint, err
}
