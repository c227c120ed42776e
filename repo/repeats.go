package repo

import (
	"context"
	"errors"

	"github.com/snap/snap/internal/repeats"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// Capturing a directory has no limit on repeated folders: its paths all exist, and work must always be saved.
// The limits are on what can make paths out of nothing: copies, merges and what a client sends.

// countCopy refuses to copy e if the workspace's copies would then be past their limit.
func (w *Workspace) countCopy(from string, e Entry) error {
	if w.copies == nil {
		w.copies = repeats.NewMeter(w.batch)
	}
	before := w.copies.Total
	if err := w.copies.Add(repeats.Pair{From: objects.EmptyTree(), To: e.Subtree()}); err != nil {
		return err
	}
	if err := w.copies.Check(repeats.Copied); err != nil {
		w.copies.Total = before
		return refuse(errors.Join(ErrInvalid, err), "cannot copy %q: %v", from, err).
			try("link to the folder with a symlink, or copy less of it in one commit")
	}
	return nil
}

// checkRepeats refuses a change from other history that repeats folders past the limit. what names it.
func checkRepeats(r objects.Reader, what string, from, to objects.Snapshot) error {
	meter := repeats.NewMeter(r)
	if err := meter.Add(repeats.Pair{From: from.Files, To: to.Files}); err != nil {
		return err
	}
	if err := meter.Check(repeats.Received); err != nil {
		return refuse(errors.Join(ErrInvalid, err), "%s is refused: %v", what, err).
			try("leave out the repeated folders, or add them a part at a time")
	}
	return nil
}

// checkPushedRepeats is checkRepeats for each commit that a whole target brings and no label has.
func (s *Store) checkPushedRepeats(ctx context.Context, target refs.Target) error {
	tip, err := checkTags(s.packs, objects.Part{Kind: target.Kind, ID: target.ID}, map[ID]bool{})
	if err != nil || tip.Kind != objects.KindCommit {
		return err
	}
	labels, err := s.everyLabel(ctx)
	if err != nil {
		return err
	}
	w := s.newWalk(ctx, nil)
	for _, label := range labels {
		if !label.To.IsZero() {
			w.hide(label.To.ID)
		}
	}
	for c, err := range w.from(tip.ID) {
		if err != nil {
			return err
		}
		parent, err := s.firstParent(c.Commit)
		if err != nil {
			return err
		}
		from, to, err := snapshots(s.packs, parent, c.Revision())
		if err != nil {
			return err
		}
		if err := checkRepeats(s.packs, "commit "+c.ID.Short(), from, to); err != nil {
			return err
		}
	}
	return nil
}
