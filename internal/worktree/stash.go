package worktree

import (
	"cmp"
	"context"
	"fmt"

	"github.com/snap/snap/internal/dirstate"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/stash"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

// Stashes is the directory's list.
func (d *Dir) Stashes() stash.List { return stash.List{Ledger: d.Ledger, Workspace: d.ID()} }

// Stash sets aside the uncommitted changes, or those to some paths. With none, the stash that it returns is zero.
func (tx *Tx) Stash(ctx context.Context, message string, paths []string) (objects.Revision, Update, error) {
	if tx.Base.IsZero() {
		return objects.Revision{}, Update{}, fault.New(fault.ErrNotFound, "there is no commit to go back to yet").Try(nextstep.CommitFirst)
	}
	base, err := objects.ReadCommit(tx.Batch, tx.Base.Commit)
	if err != nil {
		return objects.Revision{}, Update{}, err
	}
	edited, r, err := tx.planStash(ctx, paths)
	if err != nil || edited.ID() == tx.Base.CA {
		return objects.Revision{}, Update{Label: tx.Label, From: tx.Base, To: tx.Base}, err
	}
	label := cmp.Or(tx.Label, "no label")
	if message == "" {
		message = fmt.Sprintf("WIP on %s: %s %s", label, tx.Base.Short(), words.Title(base.Message))
	} else {
		message = fmt.Sprintf("On %s: %s", label, message)
	}
	var stashed objects.Revision
	r.Prepare = func() (err error) {
		stashed, err = tx.addStash(ctx, edited, tx.Base, message)
		return err
	}
	u, err := tx.Apply(ctx, r)
	return stashed, u, err
}

// planStash returns the base with the edits that are to be set aside, and the rewrite that takes them out of the files.
func (tx *Tx) planStash(ctx context.Context, paths []string) (edited objects.Snapshot, r Rewrite, err error) {
	base, err := objects.SnapshotOf(tx.Batch, tx.Base)
	if err != nil {
		return edited, r, err
	}
	now, err := tx.captureReadable(ctx)
	if err != nil {
		return edited, r, err
	}
	r = Rewrite{What: "stashing", Present: now, Target: base, Next: tx.State.Position, Committed: trees.IsWhole(paths)}
	if !trees.IsWhole(paths) {
		if err := trees.RequirePaths(tx.Batch, paths, base, now); err != nil {
			return edited, r, err
		}
		r.Target, err = trees.Splice(tx.Batch, now, base, paths)
		if err != nil {
			return edited, r, err
		}
		now, err = trees.Splice(tx.Batch, base, now, paths)
		if err != nil {
			return edited, r, err
		}
	}
	edited, err = withoutNewlyIgnored(tx.Batch, base, now, r.Target) // Those stay on disk.
	return edited, r, err
}

func (tx *Tx) addStash(ctx context.Context, files objects.Snapshot, base objects.Revision, message string) (objects.Revision, error) {
	stashed, err := tx.Ledger.NewCommit(tx.Batch, files, objects.Commit{Message: message}, base)
	if err != nil {
		return objects.Revision{}, err
	}
	if err := tx.Ledger.Keep(ctx, tx.Batch, words.Title(message), stashed); err != nil { // It can then be found once it is dropped.
		return objects.Revision{}, err
	}
	return stashed, tx.dir.Stashes().Push(ctx, tx.Batch, stashed.Commit)
}

// Unstash merges a stash into the present files. With drop it then goes from the list, once any conflicts have been settled.
func (tx *Tx) Unstash(ctx context.Context, stashed graph.Commit, drop bool, rules merge.Options) (Update, []merge.Conflict, error) {
	parent, err := tx.Ledger.Graph(ctx).FirstParent(stashed.Commit)
	if err != nil {
		return Update{}, nil, err
	}
	from, to, err := objects.SnapshotsOf(tx.Batch, parent, stashed.Revision())
	if err != nil {
		return Update{}, nil, err
	}
	rules.Directories = true
	r, result, err := tx.Lay(ctx, "applying the stash", from, to, rules)
	if err != nil {
		return Update{}, nil, err
	}
	if len(result.Conflicts) > 0 {
		r.Next.Merge = &dirstate.PendingMerge{Kind: dirstate.Stash, BeforeBase: tx.Base}
		if drop {
			r.Next.Merge.Picked = stashed.ID
		}
		u, err := tx.StopForConflicts(ctx, r, result)
		return u, result.Conflicts, err
	}
	u, err := tx.Apply(ctx, r)
	if err != nil || !drop {
		return u, nil, err
	}
	return u, nil, tx.dir.Stashes().Drop(context.WithoutCancel(ctx), tx.Batch, stashed.ID)
}

// ContinueUnstash ends a [Tx.Unstash] whose conflicts have been settled. The files stay uncommitted.
func (tx *Tx) ContinueUnstash(ctx context.Context) error {
	pending := tx.State.Merge
	if pending == nil || pending.Kind != dirstate.Stash {
		return fault.New(fault.ErrNotFound, "no stash is being applied").Try(nextstep.ListStashes)
	}
	now, err := tx.captureReadable(ctx)
	if err != nil {
		return err
	}
	if err := pending.CheckSettled(tx.Batch, now, false); err != nil {
		return err
	}
	if err := tx.SetPosition(ctx, tx.At(tx.Base)); err != nil || pending.Picked.IsZero() {
		return err
	}
	return tx.dir.Stashes().Drop(ctx, tx.Batch, pending.Picked)
}
