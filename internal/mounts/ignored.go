package mounts

import (
	"context"
	"errors"
	"slices"

	"github.com/snap/snap/internal/dirstate"
	"github.com/snap/snap/internal/ignore"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/internal/worktree"
	"github.com/snap/snap/objects"
)

// Ignored files outlast a mount, but the next mount at that path may show a revision that
// lacks their rules. So uncommitted rules stay with them, and their paths are remembered.

// captureToSave captures the files for a commit that nobody asked for. A private path counts as ignored, even if its rule has gone.
func (m *Mount) captureToSave(ctx context.Context, tx *worktree.Tx) (workdir.Captured, error) {
	now, err := tx.Capture(ctx, workdir.Options{})
	now.Ignored = append(now.Ignored, now.Withheld...)
	slices.Sort(now.Ignored)
	return now, err
}

// leaveOnly puts the mount at next, with no changes but the uncommitted ignore files above its
// ignored paths. It returns the commit that holds the changes which it had, if there were any.
func (m *Mount) leaveOnly(ctx context.Context, tx *worktree.Tx, what string, now workdir.Captured, next dirstate.Position) (objects.Revision, error) {
	base, clean, err := objects.SnapshotsOf(tx.Batch, tx.Base, next.Base)
	if err != nil {
		return objects.Revision{}, err
	}
	rules, err := uncommittedRules(tx.Batch, now, base, clean)
	if err != nil {
		return objects.Revision{}, err
	}
	r := worktree.Rewrite{What: what, Present: now.Snapshot, Target: clean, Next: next}
	if len(rules) > 0 {
		if r.Target, err = trees.Splice(tx.Batch, clean, now.Snapshot, rules); err != nil {
			return objects.Revision{}, err
		}
	}
	if r.Target == r.Present && next.Base == tx.Base {
		// No file is overwritten, but the rules are unpublished changes too.
		r.Target = clean
		saved, err := tx.SavePresent(ctx, r)
		if err != nil {
			return objects.Revision{}, err
		}
		return saved, tx.SetPosition(ctx, next)
	}
	u, err := tx.Apply(ctx, r)
	return u.Saved, err
}

// uncommittedRules lists the ignore files above now's ignored paths that differ from base's.
// It leaves out any that target has changed too, whose change must not be undone.
func uncommittedRules(r objects.Reader, now workdir.Captured, base, target objects.Snapshot) (rules []string, err error) {
	dirs := map[string]bool{}
	for _, path := range now.Ignored {
		for path != "" {
			path = objects.Parent(path)
			dirs[path] = true
		}
	}
	for dir := range dirs {
		for _, name := range ignore.FileNames {
			path := objects.Join(dir, name)
			present, presentErr := objects.Lookup(r, now.Snapshot.Files, path)
			committed, baseErr := objects.Lookup(r, base.Files, path)
			wanted, targetErr := objects.Lookup(r, target.Files, path)
			parent, parentErr := objects.Lookup(r, target.Files, dir)
			if err := errors.Join(presentErr, baseErr, targetErr, parentErr); err != nil {
				return nil, err
			}
			hasRoom := !parent.Exists() || parent.Type == objects.Dir
			if present.Type == objects.File && !present.Same(committed) && wanted.Same(committed) && hasRoom {
				rules = append(rules, path)
			}
		}
	}
	return rules, nil
}
