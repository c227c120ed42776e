package worktree

import (
	"context"

	"github.com/snap/snap/internal/gitfollow"
	"github.com/snap/snap/internal/gitmoves"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/objects"
)

// RecordConversions follows an import that has put the directory on git's commit head. Where git's filters,
// line ends or a sparse checkout make the files on disk differ from that commit, it records that as git's.
func (tx *Tx) RecordConversions(ctx context.Context, head string) error {
	checkout, found := gitmoves.Find(tx.dir.root)
	if !found || !tx.dir.Settings.FollowGit {
		return nil
	}
	f := &follower{tx: tx, checkout: checkout}
	return f.recordFirst(ctx, head)
}

// JoinGit makes imported, which is git's commit head and is checked out, a parent of the label's next commit.
// That commit is git's, and holds whatever agrees with head. It reports false, and does nothing, outside a checkout.
func (tx *Tx) JoinGit(ctx context.Context, imported objects.Revision, head string) (bool, error) {
	checkout, found := gitmoves.Find(tx.dir.root)
	if !found {
		return false, nil
	}
	f := &follower{tx: tx, checkout: checkout}
	request, err := f.look(ctx)
	if err != nil {
		return false, err
	}
	steps, err := gitfollow.PlanFirst(ctx, request, head)
	if err != nil {
		return false, err
	}
	_, files, err := f.onBase(steps[0].Snapshot)
	if err != nil {
		return false, err
	}
	work := ledger.GitWork{Title: "Join git's history", Head: head}
	commit, err := tx.Ledger.NewGitCommit(tx.Batch, files, work, tx.Base, imported)
	if err != nil {
		return false, err
	}
	return true, tx.commitInPlace(ctx, commit, work.Title)
}
