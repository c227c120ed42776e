package worktree

import (
	"cmp"
	"context"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/objects"
)

// Amend replaces the base with a commit of a snapshot that the files already hold. An empty message keeps the old one.
func (tx *Tx) Amend(ctx context.Context, files objects.Snapshot, message string) (ledger.Published, error) {
	if tx.Base.IsZero() {
		return ledger.Published{}, fault.New(fault.ErrNotFound, "there is no commit to amend yet").Try(nextstep.CommitFirst)
	}
	if tx.State.Merge != nil {
		return ledger.Published{}, tx.RequireNoMerge()
	}
	old, err := objects.ReadCommit(tx.Batch, tx.Base.Commit)
	if err != nil {
		return ledger.Published{}, err
	}
	old.Message = cmp.Or(ledger.PersonsMessage(message), old.Message)
	if files.ID() != old.Snapshot && (old.Span != nil || ledger.IsGits(old)) { // Undoing the run must not take a person's edits.
		if old.Span != nil {
			tx.Ledger.Report.Warnf("the commit now holds your edits too, so it is no longer part of the run %q", old.Span.Run)
		}
		old.Span = nil
		old.Author = tx.Ledger.Signature()
	}
	parents := make([]objects.Revision, len(old.Parents))
	for i, id := range old.Parents {
		parents[i].Commit = id
	}
	commit, err := tx.Ledger.NewCopy(tx.Batch, files, old, parents...)
	if err != nil {
		return ledger.Published{}, err
	}
	tally, err := tx.tallyFromParent(ctx, old, files)
	if err != nil {
		return ledger.Published{}, err
	}
	move, err := tx.Rewrite(ctx, old.Message, commit)
	if err != nil {
		return ledger.Published{}, err
	}
	return ledger.Published{Move: move, Tally: tally}, tx.SetPosition(ctx, tx.At(commit))
}

func (tx *Tx) tallyFromParent(ctx context.Context, c objects.Commit, files objects.Snapshot) (objects.Tally, error) {
	parent, err := tx.Ledger.Graph(ctx).FirstParent(c)
	if err != nil {
		return objects.Tally{}, err
	}
	before, err := objects.SnapshotOf(tx.Batch, parent)
	if err != nil {
		return objects.Tally{}, err
	}
	changes, err := objects.Diff(tx.Batch, before.Files, files.Files)
	return objects.Count(objects.Tally{}, changes...), err
}
