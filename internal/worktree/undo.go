package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/snap/snap/internal/checkpoint"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/gitundo"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/rawjson"
	"github.com/snap/snap/internal/undo"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

// Undo says which actions have their private changes taken back.
type Undo struct {
	What    string              // As in [Rewrite].
	Actions []checkpoint.Action // newest first
	Paths   []string
	// Again is how to ask for the same, to finish what a process kept it from doing.
	Again nextstep.Step
}

// Undone is the outcome of the private part of a revert. Package repo describes its fields.
type Undone struct {
	Action  string
	Changes []checkpoint.Change
	Merged  []string
	Left    []undo.Left
	Git     []GitUndone
	Expired []checkpoint.Action

	// A preview also has the edits that it would make, and a store with their content.
	Edits   []workdir.Edit
	Objects objects.ReadWriter
}

// GitUndone is what an undo did to one git folder.
type GitUndone struct {
	Folder string
	gitundo.Outcome
}

// DidSomething reports whether any path or git folder changed.
func (u Undone) DidSomething() bool {
	return len(u.Changes) > 0 || slices.ContainsFunc(u.Git, func(g GitUndone) bool { return len(g.Done) > 0 })
}

// Revert takes back the private changes of u's actions, after tracked has done the rest. tracked may be nil.
// The whole is an action with checkpoints of its own, so it can be undone in turn.
//
// Between the two checkpoints the state names the action, so that the next transaction finishes it after a crash.
func (tx *Tx) Revert(ctx context.Context, u Undo, tracked func() error) (Undone, error) {
	a, err := tx.beginRevert(ctx, u, tracked != nil)
	if err != nil {
		return Undone{}, err
	}
	var outcome error
	if tracked != nil {
		outcome = tracked()
	}
	if outcome != nil && !fault.Is[*merge.ConflictError](outcome) && !errors.Is(outcome, fault.ErrIncomplete) {
		if tx.State.Intent == nil { // No file was touched.
			outcome = errors.Join(outcome, tx.abandonRevert(ctx, a))
		}
		return Undone{}, outcome
	}

	undone, err := tx.finishRevert(ctx, a, u.Actions, false)
	if err != nil {
		return undone, err
	}
	if outcome == nil {
		outcome = undone.incomplete(u.Again)
	}
	return undone, outcome
}

// beginRevert saves the directory. If it cannot, the action is zero and only the tracked part will be done.
func (tx *Tx) beginRevert(ctx context.Context, u Undo, commits bool) (checkpoint.Action, error) {
	if !tx.dir.takesCheckpoints() {
		return checkpoint.Action{}, nil
	}
	a := tx.dir.newAction(checkpoint.Revert, u.What, tx.Base)
	a.Commits = commits
	u.describe(&a)
	// The state names it before the log does, so that no crash leaves it open with nothing to end it.
	if err := tx.setUndoing(ctx, a.ID); err != nil {
		return checkpoint.Action{}, err
	}
	err := tx.beginAnyway(ctx, &a)
	if err == nil {
		return a, nil
	}
	if !commits || ctx.Err() != nil {
		return checkpoint.Action{}, errors.Join(err, tx.setUndoing(ctx, ""))
	}
	tx.warnNoCheckpoint(err)
	return checkpoint.Action{}, tx.setUndoing(ctx, "")
}

// abandonRevert ends a revert that touched no file, as an action that did nothing.
// Left open, it would never expire, and would hide the action before it from the next undo.
func (tx *Tx) abandonRevert(ctx context.Context, a checkpoint.Action) error {
	ctx = context.WithoutCancel(ctx)
	if a.ID != "" {
		a.After = a.Before
		a.Commits = false
		a.Undoes = nil
		if w, err := tx.openWriter(ctx); err == nil {
			_ = w.Record(ctx, a) // If it stays open, no file is the worse.
		}
	}
	return tx.setUndoing(ctx, "")
}

// describe makes a the action that carries u out.
func (u Undo) describe(a *checkpoint.Action) {
	for _, path := range u.Paths {
		a.Paths = append(a.Paths, rawjson.String(path))
	}
	for _, undone := range u.Actions {
		a.Undoes = append(a.Undoes, undone.ID)
		a.Uncommitted = a.Uncommitted || undone.Uncommitted
		a.GitFolder = cmp.Or(undone.GitFolder, a.GitFolder)
	}
}

// beginAnyway begins an action on files that may have uncommitted changes. Their snapshot
// goes to the main store, unless the policy forbids that.
func (tx *Tx) beginAnyway(ctx context.Context, a *checkpoint.Action) error {
	a.Uncommitted = a.Uncommitted || tx.mayCommit(ctx, objects.ID{}) != nil
	now, err := tx.captureDurably(ctx, *a)
	if err != nil {
		return err
	}
	_, err = tx.beginAction(ctx, a, now)
	return err
}

// captureDurably captures the files for a checkpoint of a, whose snapshot no commit may hold.
func (tx *Tx) captureDurably(ctx context.Context, a checkpoint.Action) (workdir.Captured, error) {
	now, err := tx.Capture(ctx, workdir.Options{Unlock: true})
	if err != nil || a.Uncommitted {
		return now, err
	}
	if _, err := objects.WriteSnapshot(tx.Batch, now.Snapshot); err != nil {
		return workdir.Captured{}, err
	}
	return now, tx.Batch.Sync()
}

func (tx *Tx) setUndoing(ctx context.Context, id string) error {
	if tx.State.Undoing == id {
		return nil
	}
	tx.State.Undoing = id
	return tx.dir.save(context.WithoutCancel(ctx), tx.State)
}

// finishRevert does the private part of the revert a, and ends it.
func (tx *Tx) finishRevert(ctx context.Context, a checkpoint.Action, actions []checkpoint.Action, resuming bool) (Undone, error) {
	if a.ID == "" {
		return Undone{Expired: mattering(actions)}, nil
	}
	if tx.Base.Commit != a.Base {
		a.Commit = tx.Base.Commit
	}
	w := &privateWork{tx: tx, action: a, resuming: resuming}
	err := w.carryOut(ctx, actions)
	if len(w.undone.Git) > 0 {
		tx.noteGit(ctx)
	}
	if ctx.Err() != nil {
		return w.undone, fmt.Errorf("%s stopped partway, and the next command here will finish it: %w", a.Name, ctx.Err())
	}
	// Even a failure ends it, since to try again would fail the same way and stop every command here.
	_ = tx.setUndoing(ctx, "") // The tracked part has landed. If this is not recorded, the next command comes here again.
	switch {
	case err == nil:
	case len(mattering(actions)) == 0: // Only its own checkpoint is lost.
		tx.warnNoCheckpoint(err)
	default:
		return w.undone, fault.New(errors.Join(fault.ErrIncomplete, err), "%s could not put the private files back: %v", a.Name, err).Try(nextstep.CheckStore)
	}
	return w.undone, nil
}

func mattering(actions []checkpoint.Action) []checkpoint.Action {
	return slices.DeleteFunc(slices.Clone(actions), func(a checkpoint.Action) bool { return !a.Summary.Matters() })
}

// incomplete is the error for the files that could not be written, or nil if there are none.
func (u Undone) incomplete(again nextstep.Step) error {
	var names []string
	for _, left := range u.Left {
		if left.Busy {
			names = append(names, fmt.Sprintf("%q (%s)", left.Path, left.Reason))
		}
	}
	if len(names) == 0 {
		return nil
	}
	return fault.New(fault.ErrIncomplete, "the rest is done, but not %s", words.Some(names)).Then(again)
}

// resumeRevert finishes the private part of a revert that was cut short.
func (tx *Tx) resumeRevert(ctx context.Context) error {
	if tx.State.Undoing == "" || tx.dir.isUnmounted() {
		return nil
	}
	a, err := tx.action(tx.State.Undoing)
	if err != nil {
		return tx.giveUpRevert(ctx, err)
	}
	if !a.IsOpen() || a.ID == "" {
		return tx.setUndoing(ctx, "")
	}
	if a.Commits && tx.Base.Commit == a.Base && tx.State.Merge == nil { // Its tracked part never began.
		return tx.abandonRevert(ctx, a)
	}
	actions, err := tx.Checkpoints().Select(tx.dir.ID(), func(other checkpoint.Action) bool { return slices.Contains(a.Undoes, other.ID) })
	if err != nil {
		return tx.giveUpRevert(ctx, err)
	}

	undone, err := tx.finishRevert(ctx, a, actions, true)
	if err != nil && !errors.Is(err, fault.ErrIncomplete) {
		return err
	}
	note := fmt.Sprintf("%s was interrupted, and has now been finished", a.Name)
	var left []string
	for _, l := range undone.Left {
		left = append(left, l.Path)
	}
	if len(left) > 0 {
		note += ", but for " + checkpoint.NamePaths(left)
	}
	if err != nil {
		note = err.Error()
	}
	tx.Ledger.Report.Warn(note)
	return nil
}

// giveUpRevert forgets an interrupted revert whose actions cannot be read, as that must not stop every command here.
func (tx *Tx) giveUpRevert(ctx context.Context, cause error) error {
	tx.Ledger.Report.Suggest(nextstep.Do(nextstep.CheckStore), "a revert was interrupted, and its private files cannot be put back: %v", cause)
	return tx.setUndoing(ctx, "")
}

// RestorePrivate makes the private files at paths as they are in a checkpoint, whatever has happened to them since.
func (tx *Tx) RestorePrivate(ctx context.Context, what string, source checkpoint.Action, from checkpoint.Checkpoint, paths []string) (Undone, error) {
	if !tx.dir.takesCheckpoints() {
		return Undone{}, fault.New(fault.ErrInvalid, "checkpoints are turned off, so the files that this replaces could not be saved").
			Advise("set private.enabled to true")
	}
	a := tx.dir.newAction(checkpoint.Restore, what, tx.Base)
	Undo{Paths: paths}.describe(&a)
	a.GitFolder = ""
	a.Uncommitted = source.Uncommitted && from.Snapshot.IsZero()
	if err := tx.beginAnyway(ctx, &a); err != nil {
		return Undone{}, err
	}

	// It is the undoing of all that has happened since.
	since := checkpoint.Action{ID: source.ID, Before: from, After: a.Before, Uncommitted: a.Uncommitted}
	w := &privateWork{tx: tx, action: a}
	if err := w.carryOut(ctx, []checkpoint.Action{since}); err != nil {
		return Undone{}, err
	}
	return w.undone, w.undone.incomplete(nextstep.Say("put that right, and try again"))
}
