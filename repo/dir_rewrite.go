package repo

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

// Update is the outcome of anything that may overwrite files.
type Update struct {
	Label    string   // the current label afterwards
	From, To Revision // what the files were staged on, before and after
	Changes  []Change // the files that changed on disk, in path order
	Tally    Tally    // of Changes
	// Saved holds the files as they were, if they had uncommitted changes. Restoring
	// the root from it, or else from From, brings them back.
	Saved    Revision
	Replaced []string // ignored files that were in the way, which only Saved holds
	Skipped  []Skipped
	// Neighbours lists the paths merged only because edits to neighbouring lines were both kept.
	Neighbours []string
}

// rewrite is a change to the files, the directory's position and perhaps its label.
type rewrite struct {
	what    string // the command, for the log
	present objects.Snapshot
	target  objects.Snapshot
	next    position
	prepare func() error // runs once the target is known to be whole; may be nil
	move    func() error // moves the current label; nil to leave it

	unread     []Skipped // what present may be wrong about
	neighbours []string  // of the merge that made target
}

// rewrite is the only way that working files are overwritten. Its order is what makes that safe:
//
//  1. Capture whatever the target would displace, ignored or not.
//  2. Read every object that will be needed, and see that no process is writing the files.
//  3. Log the present files, unless they are just the base.
//  4. Record the intent, and move the label.
//  5. Change the files, each only if it still holds what was saved.
//  6. Record the new position.
//
// A failure before 5 changes no file. After a crash, resume goes on from 4.
func (t *turn) rewrite(ctx context.Context, r rewrite) (u Update, err error) {
	u = Update{Label: string(r.next.Label), From: t.base, To: r.next.Base, Neighbours: r.neighbours}
	files := t.dir.files("writing")
	tracked, err := t.state.tracked(t.batch)
	if err != nil {
		return Update{}, err
	}
	if r.present, err = spare(t.batch, tracked, r.present, r.target); err != nil {
		return Update{}, err
	}
	obstacles, err := files.Obstacles(t.batch, r.present, r.target)
	if err != nil {
		return Update{}, err
	}
	var displaced []string
	if len(obstacles) > 0 {
		again, err := t.capture(ctx, workdir.Options{Base: r.present, Paths: obstacles, Force: obstacles, Unlock: true})
		if err != nil {
			return Update{}, err
		}
		if displaced, err = newLeaves(t.batch, r.present, again.Snapshot); err != nil {
			return Update{}, err
		}
		r.present = again.Snapshot
	}
	if err := workdir.Verify(ctx, t.batch, r.present, r.target); err != nil {
		return Update{}, err
	}
	outputs, err := t.protectOpenFiles(&r, tracked)
	if err != nil {
		return Update{}, err
	}
	if r.prepare != nil {
		if err := r.prepare(); err != nil {
			return Update{}, err
		}
	}
	planned, err := objects.Diff(t.batch, r.present.Files, r.target.Files)
	if err != nil {
		return Update{}, err
	}
	intent := &restoring{Next: r.next, MovesHead: r.move != nil && t.label != ""}
	if r.next.Merge != nil && r.next.Merge.Before.IsZero() {
		r.next.Merge.Before = r.present.ID()
	}
	if intent.From, err = objects.WriteSnapshot(t.batch, r.present); err != nil {
		return Update{}, err
	}
	if intent.To, err = objects.WriteSnapshot(t.batch, r.target); err != nil {
		return Update{}, err
	}
	if u.Saved, err = t.savePresent(ctx, r); err != nil {
		return Update{}, err
	}
	if err := t.batch.Sync(); err != nil {
		return Update{}, err
	}
	t.state.Restoring = intent
	if err := t.dir.save(ctx, t.state); err != nil {
		return Update{}, err
	}
	disk.Point("intent-recorded")
	if r.move != nil {
		if err := r.move(); is[*AmbiguousError](err) {
			return Update{}, err
		} else if err != nil {
			return Update{}, errors.Join(err, t.settle(ctx, t.state.position))
		}
		if err := t.confirmIntent(ctx); err != nil {
			return Update{}, err
		}
	}
	if len(displaced) > 0 && !u.Saved.IsZero() {
		u.Replaced = displaced
		t.store.options.Warn(fmt.Sprintf("%s replaces ignored files, which are saved in %s: %s", r.what, u.Saved.Short(), some(quoted(displaced))))
	}
	skipped, err := files.Apply(ctx, t.batch, r.present, r.target)
	if err != nil {
		return u, fmt.Errorf("%s stopped partway, and the next command here will finish it: %w", r.what, err)
	}
	disk.Point("files-restored")
	u.Changes = withoutSkipped(planned, skippedOf(skipped))
	u.Tally = tallyOf(u.Changes)
	u.Skipped = append(withUnread(skippedOf(skipped), r.unread), outputs...)
	if err := t.settle(ctx, r.next); err != nil && r.move == nil {
		return u, err
	} else if err != nil {
		// The label has moved and the files have followed, so to fail now would mislead.
		t.store.options.Warn(fmt.Sprintf("%s is done, but the next command here will have to record that: %v", r.what, err))
	}
	return u, errIncomplete(u.Skipped, "once that is put right, `snap restore PATH` writes them; until then they show as changes")
}

// withoutSkipped leaves out the changes at and beneath the paths that were not written.
func withoutSkipped(changes []Change, skipped []Skipped) []Change {
	unwritten := pathGroup{}
	for _, s := range skipped {
		unwritten.add(s.Path)
	}
	return slices.DeleteFunc(changes, func(c Change) bool { return unwritten.holds(c.Path) })
}

// confirmIntent makes the intent count when its move changed nothing, and so was not logged.
func (t *turn) confirmIntent(ctx context.Context) error {
	state, err := t.dir.load(ctx)
	if err != nil || !state.Restoring.MovesHead {
		return err
	}
	state.Restoring.MovesHead = false
	return t.dir.save(ctx, state)
}

func errIncomplete(skipped []Skipped, hint string) error {
	if failed := failures(skipped); len(failed) > 0 {
		return refuse(ErrIncomplete, "cannot write %s", some(failed)).try("%s", hint)
	}
	return nil
}

func (t *turn) savePresent(ctx context.Context, r rewrite) (Revision, error) {
	base, err := t.base.snapshot(t.batch)
	untouched := r.present.Files == r.target.Files && r.present.Links == r.target.Links && r.next.Base == t.base
	if err != nil || r.present == base || untouched {
		return Revision{}, err
	}
	message := savedPrefix + r.what
	saved, err := t.store.newCommit(t.batch, r.present, objects.Commit{Message: message}, t.base)
	if err == nil {
		_, err = t.store.keep(ctx, t.batch, request{message: subject(message)}, saved)
	}
	return saved, err
}

// carry returns the present files, and to with their uncommitted changes laid on
// it. If those clash it refuses, for a clash in unsaved work is no one's to settle but its author's.
func (t *turn) carry(ctx context.Context, what string, to objects.Snapshot) (rewrite, error) {
	r, result, err := t.rebase(ctx, what, to, MergeOptions{})
	if err == nil && len(result.Conflicts) > 0 {
		err = refuse(ErrDirty, "%s would clash with uncommitted changes to %s", what, some(conflictPaths(result.Conflicts))).
			try("`snap commit` them first, or drop them with `snap restore PATH`")
	}
	return r, err
}

// rebase is carry that leaves conflicts to its caller.
func (t *turn) rebase(ctx context.Context, what string, to objects.Snapshot, o MergeOptions) (rewrite, merge.Result, error) {
	base, err := t.base.snapshot(t.batch)
	if err != nil {
		return rewrite{}, merge.Result{}, err
	}
	now, err := t.capture(ctx, workdir.Options{Unlock: true})
	if err != nil {
		return rewrite{}, merge.Result{}, err
	}
	rules := t.store.mergeRules(o)
	rules.Revert = t.reverting
	result, err := merge.Snapshots(t.batch, &base, now.Snapshot, to, rules)
	return rewrite{what: what, present: now.Snapshot, target: result.Snapshot, neighbours: result.Neighbours}, result, err
}

// replace returns the present files, and to in place of them.
func (t *turn) replace(ctx context.Context, what string, to objects.Snapshot) (rewrite, error) {
	now, err := t.capture(ctx, workdir.Options{Unlock: true})
	unread := slices.DeleteFunc(skippedOf(now.Skipped), func(s Skipped) bool { return !s.Failed })
	return rewrite{what: what, present: now.Snapshot, target: to, unread: unread}, err
}

// withUnread adds the paths that were left alone only because they could not be read.
func withUnread(skipped, unread []Skipped) []Skipped {
	named := map[string]bool{}
	for _, s := range skipped {
		named[s.Path] = true
	}
	for _, s := range unread {
		if !named[s.Path] {
			skipped = append(skipped, s)
		}
	}
	return skipped
}

// resume finishes a rewrite that was cut short.
func (t *turn) resume(ctx context.Context) error {
	intent := t.state.Restoring
	if intent == nil {
		return nil
	}
	if intent.MovesHead { // It never did, so no file was touched.
		return t.settle(ctx, t.state.position)
	}
	from, to, err := snapshots(t.batch, Revision{CA: intent.From}, Revision{CA: intent.To})
	if err != nil {
		return err
	}
	if files, onDisk := t.dir.files("writing").(*workdir.Dir); onDisk {
		if err := files.RemoveTemporaries(t.batch, from, to); err != nil {
			return err
		}
	}
	now, err := t.capture(ctx, workdir.Options{Base: from, Unlock: true})
	if err != nil {
		return err
	}
	r := rewrite{what: "finishing an interrupted command", present: now.Snapshot, next: intent.Next}
	if r.target, err = remainder(t.batch, from, now.Snapshot, to); err != nil {
		return err
	}
	u, err := t.rewrite(ctx, r)
	if err != nil && !errors.Is(err, ErrIncomplete) {
		return err
	}
	note := "an earlier command was interrupted while writing files, and has now been finished"
	if !u.Saved.IsZero() {
		note += "; the files as they stood are saved as " + u.Saved.Short()
	}
	if err != nil {
		note += "; " + err.Error()
	}
	t.store.options.Warn(note)
	return nil
}

// remainder is to, plus the edits that now has and that a half-done rewrite from from cannot explain.
func remainder(s objects.ReadWriter, from, now, to objects.Snapshot) (objects.Snapshot, error) {
	var edited []string
	err := objects.Compare(s, from.Files, now.Files, func(c Change) error {
		wanted, err := objects.Lookup(s, to.Files, c.Path)
		switch {
		case err != nil:
			return err
		case c.To.Type == objects.Dir && (wanted.Type == objects.Dir || c.From.Type == objects.Dir):
			return nil
		// A file is replaced whole, but a new one may be half written, or lack its mode.
		case wanted.Same(c.From), c.To.Exists() && !c.To.Same(wanted) && (c.From.Type == c.To.Type || wanted.Type != c.To.Type || c.To.Size > wanted.Size):
			edited = append(edited, c.Path)
		}
		return objects.Skip
	})
	if err != nil {
		return to, err
	}
	return graft(s, to, now, edited)
}
