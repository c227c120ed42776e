package gitsync

import (
	"context"

	"github.com/snap/snap/internal/config"
	"github.com/snap/snap/internal/gitbridge"
	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/home"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/internal/worktree"
	"github.com/snap/snap/objects"
)

// isCheckout reports whether a working directory, which may be nil, is git's too.
func isCheckout(tree *worktree.Dir, git *gitbridge.Repository) bool {
	if tree == nil || git.WorkTree == "" {
		return false
	}
	root, err := home.RealPath(git.WorkTree)
	return err == nil && root == tree.Root()
}

// adoptGitHead stages the files, as they are, on what git has checked out. It leaves
// alone a directory whose label has commits that git's HEAD lacks.
func adoptGitHead(ctx context.Context, tree *worktree.Dir, head gitHead) (bool, error) {
	tx, err := tree.Begin(ctx)
	if err != nil {
		return false, err
	}
	defer tx.End()
	l := tree.Ledger
	if head.Label != "" {
		if at, err := l.LabelHead(ctx, string(head.Label)); err != nil || at != head.Base {
			return false, err
		}
	}
	first := tx.Base.IsZero()
	if !first {
		if tx.State.Merge != nil || tx.State.Position == head.Position {
			return false, nil
		}
		mayLeave, err := losesNothing(l.Graph(ctx), tx.Base, head.Base)
		if err != nil || !mayLeave {
			return false, err
		}
	}
	if head.Label == "" {
		if err := l.Keep(ctx, tx.Batch, "git's detached HEAD", head.Base); err != nil {
			return false, err
		}
	}
	if err := tx.SetPosition(ctx, head.Position); err != nil {
		return false, err
	}
	if first {
		if err := seeAsGit(ctx, tree, head.Base); err != nil {
			return true, err
		}
	}
	return true, tx.RecordConversions(ctx, head.git)
}

// losesNothing reports whether a directory can go from base to git's head, and leave behind only commits of git's.
func losesNothing(g graph.Graph, base, head objects.Revision) (bool, error) {
	c, err := g.Read(base.Commit)
	if err != nil || c.Origin.Data != "" {
		return true, err
	}
	return addsOnlyGits(g, base.Commit, head.Commit)
}

// seeAsGit changes the store's settings where snap would otherwise see changes that git does not.
func seeAsGit(ctx context.Context, tree *worktree.Dir, at objects.Revision) error {
	l := tree.Ledger
	if tree.Settings.Modes == config.ModesExecutable {
		return nil
	}
	hashed := objects.NewHasher(l.Objects(ctx))
	base, err := objects.SnapshotOf(hashed, at)
	if err != nil {
		return err
	}
	now, err := tree.Hash(ctx, hashed, workdir.Options{Base: base})
	if err != nil {
		return err
	}
	var differs string
	err = objects.Compare(hashed, base.Files, now.Snapshot.Files, func(c objects.Change) error {
		if c.From.Type == c.To.Type && c.From.Mode != c.To.Mode && c.From.Mode == c.To.Mode.ExecutableOnly(c.To.Type) {
			differs = c.Path
		}
		return nil
	})
	if err != nil || differs == "" {
		return err
	}
	tree.Settings.Modes = config.ModesExecutable
	l.Report.Suggest(nextstep.Do(nextstep.UnsetModes), "git does not see the permissions of %s, so snap now records only the executable bit", differs)
	return config.Set(ctx, l.Folder.Config(), "core.modes", config.ModesExecutable)
}
