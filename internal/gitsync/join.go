package gitsync

import (
	"context"

	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/worktree"
	"github.com/snap/snap/objects"
)

// In a checkout that snap follows, a label and its branch tell of the same work in different commits. That is no divergence.

// addsOnlyGits reports whether all that a label has beyond its branch is snap's record of what git did.
func addsOnlyGits(g graph.Graph, label, branch objects.ID) (bool, error) {
	for c, err := range g.Walk(graph.Range{Tips: []objects.ID{label}, Hidden: []objects.ID{branch}}) {
		if err != nil || !ledger.IsGits(c.Commit) {
			return false, err
		}
	}
	return true, nil
}

// joinCheckedOut joins the imported branch that git has checked out to its label, if the directory is at that label's head.
func joinCheckedOut(ctx context.Context, tree *worktree.Dir, r *Ref) error {
	tx, err := tree.Begin(ctx)
	if err != nil {
		return err
	}
	defer tx.End()
	head, err := tree.Ledger.LabelHead(ctx, r.Name)
	if err != nil || tx.Label != r.Name || tx.Base != head || tx.State.Merge != nil {
		return err
	}
	joined, err := tx.JoinGit(ctx, r.Revision, r.Git)
	if joined && err == nil {
		r.Outcome = Joined
	}
	return err
}
