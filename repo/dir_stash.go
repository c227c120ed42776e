package repo

import (
	"context"
	"fmt"
	"slices"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/trees"
)

// StashOptions tunes [Dir.Stash].
type StashOptions struct {
	Message string
	Paths   []string // set aside only the changes to these
}

// Stash sets the uncommitted changes aside, new files included, as the revision stash@{0}. Private files stay.
// With no changes it fails with [ErrUnchanged].
func (d *Dir) Stash(ctx context.Context, o StashOptions) (Revision, Update, error) {
	if err := trees.CheckPaths(o.Paths...); err != nil {
		return Revision{}, Update{}, err
	}
	tx, err := d.tree.Begin(ctx)
	if err != nil {
		return Revision{}, Update{}, err
	}
	defer tx.End()
	if tx.State.Merge != nil {
		return Revision{}, Update{}, tx.RequireNoMerge()
	}
	stashed, changed, err := tx.Stash(ctx, o.Message, o.Paths)
	if err == nil && stashed.IsZero() {
		err = fault.New(ErrUnchanged, "there are no changes to stash").Try(nextstep.ListStashes)
	}
	u, err := updateOf(changed, err)
	return stashed, u, err
}

// Stashes lists the directory's stashes, newest first. The parent of each is the commit that it was made on.
func (d *Dir) Stashes(ctx context.Context) ([]Commit, error) {
	ids, err := d.tree.Stashes().All(ctx)
	if err != nil {
		return nil, err
	}
	stashes := make([]Commit, len(ids))
	for i := range ids {
		stashes[i], err = d.store.ReadCommit(ctx, StashName(i))
		if err != nil {
			return nil, err
		}
	}
	return stashes, nil
}

// StashName is the revision of the stash that n others were made after.
func StashName(n int) string { return fmt.Sprintf("stash@{%d}", n) }

// UnstashOptions tunes [Dir.Unstash].
type UnstashOptions struct {
	Drop   bool // take it off the list, once any conflicts have been settled
	Prefer Side // Theirs is the stash
	Strict bool
}

// Unstash merges the changes of a stash into the files, and commits nothing. Conflicts
// return a [*ConflictError]; [Dir.ContinueUnstash] or [Dir.AbortMerge] ends it.
func (d *Dir) Unstash(ctx context.Context, rev string, o UnstashOptions) (MergeUpdate, error) {
	tx, err := d.tree.Begin(ctx)
	if err != nil {
		return MergeUpdate{}, err
	}
	defer tx.End()
	if tx.State.Merge != nil {
		return MergeUpdate{}, tx.RequireNoMerge()
	}
	stashed, err := d.store.names.Commit(ctx, rev)
	if err != nil {
		return MergeUpdate{}, err
	}
	u, conflicts, err := tx.Unstash(ctx, stashed, o.Drop, d.tree.MergeRules(o.Prefer, o.Strict))
	return mergeUpdateOf(MergeApplied, conflicts, u, err)
}

// ContinueUnstash ends a [Dir.Unstash] whose conflicts have been settled.
func (d *Dir) ContinueUnstash(ctx context.Context) error {
	tx, err := d.tree.Begin(ctx)
	if err != nil {
		return err
	}
	defer tx.End()
	return tx.ContinueUnstash(ctx)
}

// DropStash takes a stash off the list. Its id works until gc.retention has passed.
func (d *Dir) DropStash(ctx context.Context, rev string) (Commit, error) {
	tx, err := d.tree.Begin(ctx)
	if err != nil {
		return Commit{}, err
	}
	defer tx.End()
	c, err := d.store.ReadCommit(ctx, rev)
	if err != nil {
		return Commit{}, err
	}
	all, err := d.tree.Stashes().All(ctx)
	if err != nil {
		return Commit{}, err
	}
	if !slices.Contains(all, c.ID) {
		return Commit{}, fault.New(ErrNotFound, "%s is not a stash of this directory", c.ID.Short()).Try(nextstep.ListStashes)
	}
	return c, d.tree.Stashes().Drop(ctx, tx.Batch, c.ID)
}
