package worktree

import (
	"context"
	"errors"
	"slices"

	"github.com/snap/snap/internal/attrtree"
	"github.com/snap/snap/internal/checkpoint"
	"github.com/snap/snap/internal/gitundo"
	"github.com/snap/snap/internal/undo"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
)

// privateWork is the carrying out of an action that writes private files.
type privateWork struct {
	tx       *Tx
	action   checkpoint.Action // It has its first checkpoint.
	resuming bool

	store    objects.ReadWriter
	captured workdir.Captured
	now      checkpoint.View // All of it is saved.
	undone   Undone
}

// carryOut takes back the private changes of actions, and ends its own action.
func (w *privateWork) carryOut(ctx context.Context, actions []checkpoint.Action) (err error) {
	w.undone.Action = w.action.ShortID()
	w.store, err = w.tx.reader(ctx)
	if err != nil {
		return err
	}
	steps, err := stepsOf(w.store, actions, w.action, &w.undone)
	if err != nil {
		return err
	}
	start, err := checkpoint.NewView(w.store, w.action.Before)
	if err != nil {
		return err
	}
	if w.resuming {
		if err := w.clearUp(steps); err != nil {
			return err
		}
	}
	if err := w.look(ctx); err != nil {
		return err
	}

	request := undo.Request{Steps: steps, Start: start, Now: w.now, Paths: pathsOf(w.action), Store: w.store, Resuming: w.resuming}
	plan, err := w.tx.dir.planAroundWriters(request)
	if err != nil {
		return err
	}
	w.undone.addPlan(plan)
	if err := w.write(ctx, plan.Edits); err != nil {
		return err
	}
	if err := w.undoGit(ctx, steps, len(plan.Edits) > 0); err != nil {
		return err
	}

	if w.undone.DidSomething() {
		// Once the action has ended nothing would write them again, so they must outlast a power cut.
		if err := workdir.Flush(w.tx.dir.root); err != nil {
			return err
		}
	}
	if w.undone.DidSomething() || len(plan.Edits) > 0 {
		w.captured, err = w.tx.captureDurably(ctx, w.action)
		if err != nil {
			return err
		}
	}
	_, err = w.tx.endAction(ctx, &w.action, w.captured)
	return err
}

func pathsOf(a checkpoint.Action) []string {
	var paths []string
	for _, path := range a.Paths {
		paths = append(paths, string(path))
	}
	return paths
}

// stepsOf opens the actions that own is to take back. Those that have no checkpoints are noted in undone.
func stepsOf(r objects.Reader, actions []checkpoint.Action, own checkpoint.Action, undone *Undone) ([]checkpoint.Step, error) {
	var steps []checkpoint.Step
	for _, a := range actions {
		if a.Expired || a.IsOpen() {
			if a.IsOpen() || a.Summary.Matters() {
				undone.Expired = append(undone.Expired, a)
			}
			continue
		}
		step, err := checkpoint.NewStep(r, a)
		if missing, ok := errors.AsType[*objects.MissingError](err); ok && missing.Kind == objects.KindSnapshot {
			undone.Expired = append(undone.Expired, a) // Another user's gc knows nothing of this one's checkpoints.
			continue
		}
		if err != nil {
			return nil, err
		}
		if a.GitFolder != own.GitFolder { // Nothing has saved that folder as it is now.
			step.From.Git = step.To.Git
		}
		steps = append(steps, step)
	}
	return steps, nil
}

// look saves the directory as it is now.
func (w *privateWork) look(ctx context.Context) (err error) {
	w.captured, err = w.tx.captureDurably(ctx, w.action)
	if err != nil {
		return err
	}
	taken, err := w.tx.take(ctx, w.action, w.captured)
	if err != nil {
		return err
	}
	if w.resuming { // The files may have been edited since the crash, and no action has them so.
		found := w.tx.dir.newAction(checkpoint.Displaced, "finishing an interrupted command", w.tx.Base)
		found.GitFolder = w.action.GitFolder
		found.Before = taken.Checkpoint
		found.After = taken.Checkpoint
		if err := w.tx.writer.Record(ctx, found); err != nil {
			return err
		}
	}
	if err := w.tx.writer.Batch.Sync(); err != nil {
		return err
	}
	w.now, err = checkpoint.NewView(w.store, taken.Checkpoint)
	return err
}

// planAroundWriters plans an undo that leaves alone the files which some process is writing.
func (d *Dir) planAroundWriters(r undo.Request) (undo.PrivatePlan, error) {
	r.Open = Opener(r.Store, d.root)
	plan, err := undo.Private(r)
	if err != nil {
		return undo.PrivatePlan{}, err
	}
	found, err := d.findWriters(plan.Guarded)
	if err != nil || len(found) == 0 || d.ReplaceOpenFiles {
		return plan, err
	}
	r.Busy = map[string]string{}
	for _, w := range found {
		r.Busy[w.Path] = w.Process()
	}
	return undo.Private(r)
}

// clearUp deletes the temporary files that a killed attempt may have left.
func (w *privateWork) clearUp(steps []checkpoint.Step) error {
	var replaced []string
	for _, step := range steps {
		err := attrtree.Compare(step.From.Files, step.To.Files, step.Uncommitted, func(c attrtree.Change) error {
			if c.From.IsSavedLeaf() {
				replaced = append(replaced, c.Path)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	files := w.tx.dir.realFiles("writing")
	return files.RemoveTemporariesOf(replaced)
}

// write carries out edits, once it has read all that they replace from the store.
func (w *privateWork) write(ctx context.Context, edits []workdir.Edit) error {
	if len(edits) == 0 {
		return nil
	}
	if err := workdir.VerifyReplaced(ctx, w.store, edits); err != nil {
		return err
	}
	var private []string
	for _, e := range edits {
		holdsNothing := !e.To.IsDir() || e.To.ID == objects.EmptyTree()
		isKnown := e.From.Class == attrtree.Private && e.From.Type == e.To.Type
		if !isKnown && e.To.Class == attrtree.Private && holdsNothing && !w.action.Uncommitted {
			private = append(private, e.Path)
		}
	}
	// The rule that kept them out of history may have gone since.
	if err := w.tx.KeepPrivate(private); err != nil {
		return err
	}

	files := w.tx.dir.realFiles("writing")
	failed, err := files.ApplyEdits(ctx, w.store, edits)
	w.tx.dir.folder.Disk.Point("private-restored")
	unwritten := PathsOf(failed)
	w.undone.Changes = slices.DeleteFunc(w.undone.Changes, func(c checkpoint.Change) bool { return unwritten.Holds(c.Path) })
	for _, s := range failed {
		w.undone.Left = append(w.undone.Left, undo.Left{Path: s.Path, Reason: s.Reason, Busy: true})
	}
	return err
}

func (w *privateWork) undoGit(ctx context.Context, steps []checkpoint.Step, edited bool) error {
	stretches, err := undo.GitSteps(steps, pathsOf(w.action))
	if err != nil {
		return err
	}
	for i, g := range stretches {
		if edited || i > 0 {
			if err := w.look(ctx); err != nil {
				return err
			}
		}
		target := undo.GitTarget{Dir: w.tx.dir.realFiles("writing"), Now: w.now, Store: w.store, Resuming: w.resuming}
		outcome, err := g.Undo(ctx, target)
		w.undone.addGit(g.Folder, outcome)
		if err != nil {
			return err
		}
	}
	return nil
}

func (u *Undone) addPlan(plan undo.PrivatePlan) {
	u.Changes = plan.Changes
	u.Merged = plan.Merged
	u.Left = plan.Left
}

func (u *Undone) addGit(folder string, outcome gitundo.Outcome) {
	if len(outcome.Done)+len(outcome.Left) > 0 {
		u.Git = append(u.Git, GitUndone{Folder: folder, Outcome: outcome})
	}
}
