package worktree

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/snap/snap/internal/checkpoint"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/gitcli"
	"github.com/snap/snap/internal/home"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/rawjson"
	"github.com/snap/snap/internal/stage"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
)

// Checkpoints opens the store's private store. The caller must close it.
func (env Env) Checkpoints() *checkpoint.Store {
	l := env.Ledger
	return checkpoint.Open(checkpoint.Config{
		Folder:   env.Home.PrivateStore(l.Folder),
		Owner:    l.Folder.Path,
		Settings: env.Settings.Private,
		Report:   l.Report,
		Now:      l.Now,
	})
}

// isUnmounted reports whether the files are a stage that nothing serves, so that no path leads to them.
func (d *Dir) isUnmounted() bool {
	_, unmounted := d.mount.(*stage.Tree)
	return unmounted
}

// takesCheckpoints reports whether the directory's private files are to be saved, and can be.
func (d *Dir) takesCheckpoints() bool {
	return d.Settings.Private.Enabled && !d.throwaway && !d.isUnmounted()
}

// realFiles is the directory as any program sees it, even if it is a mount.
func (d *Dir) realFiles(task string) workdir.Dir {
	files := PlainFiles(d.root, task, *d.Settings, d.Ledger.Report)
	files.Disk = d.folder.Disk
	if d.IsMount() {
		files.TrustTimes = true
	} else {
		files.Clock = workdir.ClockPath(d.root)
		files.Own = d.ownFolders()
		d.useWatcher(files)
	}
	return *files
}

// source describes the directory for a checkpoint, given its latest capture. With whole, the checkpoint needs no snapshot.
func (d *Dir) source(main objects.Reader, now workdir.Captured, whole bool) checkpoint.Source {
	src := checkpoint.Source{Dir: d.realFiles("saving private files"), Main: main}
	if whole {
		return src
	}
	src.Tracked = now.Snapshot
	if d.IsMount() { // Its stage knows where the private files are, which spares a walk through the whole mount.
		src.Paths = append([]string{}, slices.Concat(now.Ignored, now.Withheld, now.Unseen)...)
	}
	return src
}

// newAction describes an action that is about to begin here. One that is no span gets an id of its own.
func (d *Dir) newAction(kind checkpoint.Kind, name string, base objects.Revision) checkpoint.Action {
	a := checkpoint.Action{ID: home.NewID(), Kind: kind, Name: rawjson.String(name), At: d.Ledger.Now(), Base: base.Commit}
	if checkout, found := gitcli.Find(d.root); found && !home.IsInside(checkout.CommonDir, d.root) {
		a.GitFolder = rawjson.String(checkout.CommonDir)
	}
	return a
}

// Checkpoints is the private store, which is open until the transaction ends.
func (tx *Tx) Checkpoints() *checkpoint.Store {
	if tx.checkpoints == nil {
		tx.checkpoints = tx.dir.Checkpoints()
	}
	return tx.checkpoints
}

func (tx *Tx) openWriter(ctx context.Context) (*checkpoint.Writer, error) {
	if tx.writer != nil {
		return tx.writer, nil
	}
	w, err := tx.Checkpoints().Begin(ctx, tx.dir.ID())
	tx.writer = w
	return w, err
}

// closeWriter drops any checkpoint that was not recorded, and frees its room.
func (tx *Tx) closeWriter() {
	if tx.writer != nil {
		tx.writer.Close()
		tx.writer = nil
	}
}

// closeCheckpoints keeps the private store within its bounds. What it holds expires even while no more is added.
func (tx *Tx) closeCheckpoints() {
	wasUsed := tx.checkpoints != nil
	wasWritten := tx.writer != nil // A writer that fails is closed, and has been warned of.
	tx.closeWriter()
	store := tx.Checkpoints()
	defer store.Close()
	tx.checkpoints = nil
	trim := store.TrimIfOld
	if wasUsed {
		trim = store.TrimIfDue
	}
	if err := trim(context.Background()); err != nil && wasWritten {
		tx.Ledger.Report.Suggest(nextstep.Do(nextstep.CheckStore), "old checkpoints could not be dropped: %v", err)
	}
}

// take stores a checkpoint for an action, given the directory's latest capture.
func (tx *Tx) take(ctx context.Context, a checkpoint.Action, now workdir.Captured) (checkpoint.Taken, error) {
	w, err := tx.openWriter(ctx)
	if err != nil {
		return checkpoint.Taken{}, err
	}
	if !a.Uncommitted {
		if _, err := objects.WriteSnapshot(tx.Batch, now.Snapshot); err != nil {
			return checkpoint.Taken{}, err
		}
	}
	return w.Take(ctx, a, tx.dir.source(tx.Batch, now, a.Uncommitted))
}

// reader reads the objects of both stores, with all that the transaction has added.
func (tx *Tx) reader(ctx context.Context) (objects.ReadWriter, error) {
	w, err := tx.openWriter(ctx)
	if err != nil {
		return nil, err
	}
	return w.Over(tx.Batch), nil
}

// beginAction takes the checkpoint from before an action, and logs the action as open.
func (tx *Tx) beginAction(ctx context.Context, a *checkpoint.Action, now workdir.Captured) (checkpoint.Taken, error) {
	w, err := tx.openWriter(ctx)
	if err != nil {
		return checkpoint.Taken{}, err
	}
	isFirst := w.IsFirst()
	taken, err := tx.take(ctx, *a, now)
	if err == nil {
		a.Before = taken.Checkpoint
		err = w.Record(ctx, *a)
	}
	if err != nil {
		tx.closeWriter()
		return checkpoint.Taken{}, err
	}
	tx.dir.folder.Disk.Point("action-begun")
	if isFirst && taken.Files > 0 {
		tx.noteFirst(taken)
	} else if unsaved := checkpoint.NameUnsaved(taken.Unsaved); unsaved != "" && a.Kind == checkpoint.Span {
		tx.Ledger.Report.Warn("these cannot be saved, so changes to them cannot be undone: " + unsaved)
	}
	return taken, nil
}

func (tx *Tx) noteFirst(taken checkpoint.Taken) {
	r := tx.Ledger.Report
	kept := fmt.Sprintf("keeping %s (%s) on this machine for %s, so that undo covers them",
		words.Count(taken.Files, "private file"), words.Size(taken.Bytes), words.Days(tx.dir.Settings.Private.Retention))
	if unsaved := checkpoint.NameUnsaved(taken.Unsaved); unsaved != "" {
		r.Warnf("%s, but not %s", kept, unsaved)
	} else {
		r.Notef("%s", kept)
	}
}

// endAction takes the checkpoint from after an action, logs it, and returns what changed.
func (tx *Tx) endAction(ctx context.Context, a *checkpoint.Action, now workdir.Captured) (_ checkpoint.Changes, err error) {
	defer func() {
		if err != nil {
			tx.closeWriter()
		}
	}()
	taken, err := tx.take(ctx, *a, now)
	if err != nil {
		return checkpoint.Changes{}, err
	}
	a.After = taken.Checkpoint
	changes, err := tx.changesOf(ctx, *a)
	if err != nil {
		return checkpoint.Changes{}, err
	}
	a.Summary = changes.Summary()
	if err := tx.writer.Record(ctx, *a); err != nil {
		return checkpoint.Changes{}, err
	}
	tx.dir.folder.Disk.Point("action-ended")
	return changes, nil
}

// changesOf compares the two checkpoints of an action.
func (tx *Tx) changesOf(ctx context.Context, a checkpoint.Action) (checkpoint.Changes, error) {
	if a.Before.Tree == a.After.Tree && !a.Uncommitted {
		return checkpoint.Changes{}, nil
	}
	r, err := tx.reader(ctx)
	if err != nil {
		return checkpoint.Changes{}, err
	}
	step, err := checkpoint.NewStep(r, a)
	if err != nil {
		return checkpoint.Changes{}, err
	}
	return step.Changes()
}

// action returns the action of this directory that has an id, or the zero Action.
func (tx *Tx) action(id string) (checkpoint.Action, error) {
	return tx.Checkpoints().Find(tx.dir.ID(), func(a checkpoint.Action) bool { return a.ID == id })
}

// warnNoCheckpoint tells of a failure of the private store, which never stops a run or a commit.
func (tx *Tx) warnNoCheckpoint(err error) {
	const format = "no checkpoint could be taken, so changes to private files cannot be undone: %v"
	if errors.Is(err, fault.ErrDamaged) {
		tx.Ledger.Report.Suggest(nextstep.Do(nextstep.Repair), format, err)
	} else {
		tx.Ledger.Report.Warnf(format, err)
	}
}
