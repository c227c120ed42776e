package worktree

import (
	"context"
	"slices"

	"github.com/snap/snap/internal/attributes"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

// MergeRules are the store's rules for a merge, with a caller's choices.
func (env Env) MergeRules(prefer merge.Side, strict bool) merge.Options {
	return merge.Options{Prefer: prefer, Strict: strict || env.Settings.MergeStrict, Drivers: attributes.MergeDrivers, Warn: env.Ledger.Report.Warn}
}

// Replace plans to put the snapshot to in place of the present files.
func (tx *Tx) Replace(ctx context.Context, what string, to objects.Snapshot) (Rewrite, error) {
	now, err := tx.Capture(ctx, workdir.Options{Unlock: true})
	unread := slices.DeleteFunc(now.Skipped, func(s workdir.Skipped) bool { return !s.Failed })
	return Rewrite{What: what, Present: now.Snapshot, Target: to, Unread: unread}, err
}

// Rebase plans to take the files to the snapshot to, with their uncommitted changes laid on it.
// It leaves any conflicts to its caller.
func (tx *Tx) Rebase(ctx context.Context, what string, to objects.Snapshot, rules merge.Options) (Rewrite, merge.Result, error) {
	base, err := objects.SnapshotOf(tx.Batch, tx.Base)
	if err != nil {
		return Rewrite{}, merge.Result{}, err
	}
	now, err := tx.Capture(ctx, workdir.Options{Unlock: true})
	if err != nil {
		return Rewrite{}, merge.Result{}, err
	}
	result, err := merge.Snapshots(tx.Batch, &base, now.Snapshot, to, rules)
	return Rewrite{What: what, Present: now.Snapshot, Target: result.Snapshot, Neighbours: result.Neighbours}, result, err
}

// Carry is [Tx.Rebase] that refuses a conflict, since only its author can settle a clash in unsaved work.
func (tx *Tx) Carry(ctx context.Context, what string, to objects.Snapshot) (Rewrite, error) {
	return tx.carry(ctx, what, to, false)
}

// carry takes reverting, which keeps uncommitted insertions that touch the lines being undone.
func (tx *Tx) carry(ctx context.Context, what string, to objects.Snapshot, reverting bool) (Rewrite, error) {
	rules := tx.dir.MergeRules(merge.None, false)
	rules.Revert = reverting
	r, result, err := tx.Rebase(ctx, what, to, rules)
	if err != nil {
		return Rewrite{}, err
	}
	if len(result.Conflicts) > 0 {
		return Rewrite{}, fault.New(fault.ErrDirty, "%s would clash with uncommitted changes to %s", what, merge.NameConflicts(result.Conflicts)).
			Try(nextstep.CommitOrRestore)
	}
	return r, nil
}

// Lay plans to make the change from one snapshot to another in the present files, with no commit. It leaves any conflicts to its caller.
func (tx *Tx) Lay(ctx context.Context, what string, from, to objects.Snapshot, rules merge.Options) (Rewrite, merge.Result, error) {
	now, err := tx.Capture(ctx, workdir.Options{Unlock: true})
	if err != nil {
		return Rewrite{}, merge.Result{}, err
	}
	result, err := merge.Snapshots(tx.Batch, &from, now.Snapshot, to, rules)
	return Rewrite{What: what, Present: now.Snapshot, Target: result.Snapshot, Next: tx.State.Position, Neighbours: result.Neighbours}, result, err
}

// RequireNoObstacles refuses a rewrite that would displace a private file.
func (tx *Tx) RequireNoObstacles(r Rewrite) error {
	paths, err := tx.dir.files("writing").Obstacles(tx.Batch, r.Present, r.Target)
	if err != nil || len(paths) == 0 {
		return err
	}
	return fault.New(fault.ErrDirty, "%s would replace %s, which snap does not track", r.What, words.SomeQuoted(paths)).
		Advise("nothing was changed; move it away first")
}
