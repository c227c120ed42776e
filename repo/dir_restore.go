package repo

import (
	"context"
	"slices"

	"github.com/snap/snap/internal/hunks"
	"github.com/snap/snap/internal/revision"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
)

// Restore puts paths back as they are in rev, or in the base for "". Files under
// them that rev lacks are deleted, once saved; ignored files stay.
func (d *Dir) Restore(ctx context.Context, rev string, paths []string) (Update, error) {
	if err := trees.CheckPaths(paths...); err != nil {
		return Update{}, err
	}
	tx, err := d.tree.Begin(ctx)
	if err != nil {
		return Update{}, err
	}
	defer tx.End()
	source, err := d.store.Snapshot(ctx, rev)
	if err != nil {
		return Update{}, err
	}
	r, err := tx.Replace(ctx, "restoring from "+revision.Abbreviate(rev), objects.Snapshot{})
	if err != nil {
		return Update{}, err
	}
	if err := trees.RequirePaths(tx.Batch, paths, source.content, r.Present); err != nil {
		return Update{}, err
	}
	r.Target, err = trees.Splice(tx.Batch, r.Present, source.content, paths)
	if err != nil {
		return Update{}, err
	}
	r.Next = tx.State.Position
	r.Next.Merge = r.Next.Merge.SettledAt(paths, false)
	r.Unread = slices.DeleteFunc(r.Unread, func(s workdir.Skipped) bool {
		return !slices.ContainsFunc(paths, func(p string) bool { return objects.Within(s.Path, p) || objects.Within(p, s.Path) })
	})
	return updateOf(tx.Apply(ctx, r))
}

// RestoreParts takes back some of the changes that [Dir.Status] showed against rev. It fails with [ErrDirty] if such a file has changed since.
func (d *Dir) RestoreParts(ctx context.Context, rev string, picks []Pick) (Update, error) {
	tx, err := d.tree.Begin(ctx)
	if err != nil {
		return Update{}, err
	}
	defer tx.End()
	source, err := d.store.Snapshot(ctx, rev)
	if err != nil {
		return Update{}, err
	}
	r, err := tx.Replace(ctx, "restoring from "+revision.Abbreviate(rev), objects.Snapshot{})
	if err != nil {
		return Update{}, err
	}
	r.Target, err = hunks.Drop(tx.Batch, source.content, r.Present, picksOf(picks))
	if err != nil {
		return Update{}, err
	}
	r.Next = tx.State.Position
	r.Unread = nil
	return updateOf(tx.Apply(ctx, r))
}
