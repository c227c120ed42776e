package worktree

import (
	"context"
	"errors"
	"slices"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
)

// Capture stores the files as they are now, but for the private ones. o.Base defaults to the tracked snapshot.
func (tx *Tx) Capture(ctx context.Context, o workdir.Options) (_ workdir.Captured, err error) {
	if err := tx.confirmFirst(ctx); err != nil {
		return workdir.Captured{}, err
	}
	if o.Base == (objects.Snapshot{}) {
		o.Base, err = tx.State.Tracked(tx.Batch)
		if err != nil {
			return workdir.Captured{}, err
		}
	}
	if tx.State.Span != nil {
		o.Withhold, err = ReadPaths(tx.dir.folder.Ignored())
		if err != nil {
			return workdir.Captured{}, err
		}
	}
	o.Distrust = tx.Ledger.Packs.Damaged()
	o.Rules = tx.dir.Settings.Ignore
	return tx.dir.files("reading").Capture(ctx, tx.Batch, o)
}

// CommitEdits commits what the files hold as belonging to no run, ahead of the action that is named.
// The revision is zero if there were no edits.
func (tx *Tx) CommitEdits(ctx context.Context, action string) (workdir.Captured, objects.Revision, error) {
	now, err := tx.Capture(ctx, workdir.Options{Unlock: true})
	if err != nil {
		return workdir.Captured{}, objects.Revision{}, err
	}
	if err := WritePaths(tx.dir.folder.Disk, tx.dir.folder.Ignored(), now.Ignored); err != nil {
		return workdir.Captured{}, objects.Revision{}, err
	}
	published, err := tx.Commit(ctx, ledger.Proposal{Snapshot: now.Snapshot, Summary: ledger.EditsPrefix + action})
	if errors.Is(err, fault.ErrUnchanged) {
		return now, objects.Revision{}, nil
	}
	return now, published.To, err
}

// KeepPrivate adds paths to those that no automatic commit starts tracking.
func (tx *Tx) KeepPrivate(paths []string) error {
	names, err := ReadPaths(tx.dir.folder.Ignored())
	if err != nil {
		return err
	}
	names = append(names, paths...)
	slices.Sort(names)
	return WritePaths(tx.dir.folder.Disk, tx.dir.folder.Ignored(), slices.Compact(names))
}

// narrowPrivate replaces each private folder with the files that it holds now,
// so that a capture with NoIgnore takes in those that come later.
func (tx *Tx) narrowPrivate() error {
	names, err := ReadPaths(tx.dir.folder.Ignored())
	if err != nil {
		return err
	}
	return WritePaths(tx.dir.folder.Disk, tx.dir.folder.Ignored(), workdir.Leaves(tx.dir.root, names))
}
