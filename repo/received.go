package repo

import (
	"context"
	"fmt"

	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// checkTargets is checkWhole for what comes from elsewhere, and so is trusted in nothing. It reads
// through r, but the commits must be in the store's packs. What a label leads to is not looked at again.
func (s *Store) checkTargets(ctx context.Context, r objects.Reader, targets ...refs.Target) error {
	seen, w := map[ID]bool{}, s.newWalk(ctx, nil)
	var tips []ID
	for _, t := range targets {
		if t.IsZero() {
			continue
		}
		at, err := checkTags(r, objects.Part{Kind: t.Kind, ID: t.ID}, seen)
		if err != nil {
			return err
		}
		if at.Kind != objects.KindCommit {
			continue
		}
		if c, err := objects.ReadCommit(r, at.ID); err != nil {
			return err
		} else if c.Snapshot != t.Snapshot {
			return &objects.CorruptError{Kind: at.Kind, ID: at.ID, Reason: "its snapshot is not the one that the log names"}
		}
		tips = append(tips, at.ID)
	}
	labels, err := s.everyLabel(ctx)
	if err != nil {
		return err
	}
	for _, label := range labels {
		if !label.To.IsZero() {
			w.hide(label.To.ID)
		}
	}
	for listed, err := range w.from(tips...) {
		if err != nil {
			return err
		}
		c, err := objects.ReadCommit(r, listed.ID) // As it is stored, not as a graft shows it.
		if err == nil {
			err = checkCommit(r, listed.ID, c)
		}
		if err == nil {
			err = checkParts(r, objects.Part{Kind: objects.KindTree, ID: c.Origin.Annex}, 0, seen)
		}
		if err != nil {
			return fmt.Errorf("commit %s: %w", listed.ID.Short(), err)
		}
		s.options.Progress(Progress{Task: "checking", Commits: 1})
	}
	return nil
}

// checkTags follows tags, checking all that they lead to but a commit, and returns where they end.
func checkTags(r objects.Reader, at objects.Part, seen map[ID]bool) (objects.Part, error) {
	for at.Kind == objects.KindTag {
		tag, err := objects.ReadTag(r, at.ID)
		if err == nil {
			err = checkParts(r, objects.Part{Kind: objects.KindTree, ID: tag.Origin.Annex}, 0, seen)
		}
		at = (objects.Part{Kind: tag.Kind, ID: tag.Target, Size: tag.Size})
		if err != nil {
			return at, err
		}
	}
	if at.Kind == objects.KindCommit {
		return at, nil
	}
	return at, checkParts(r, at, 0, seen)
}

// checkParts fails unless r has p and all beneath it.
func checkParts(r objects.Reader, p objects.Part, depth int, seen map[ID]bool) error {
	if p.ID.IsZero() || objects.Implicit(p.ID) || seen[p.ID] {
		return nil
	}
	seen[p.ID] = true
	if depth > 32*objects.MaxDepth {
		return &objects.CorruptError{Kind: p.Kind, ID: p.ID, Reason: "it is nested too deeply"}
	}
	data, err := r.Get(p.Kind, p.ID)
	if err != nil {
		return err
	}
	parts, err := objects.Parts(p.Kind, p.ID, data)
	for i := 0; i < len(parts) && err == nil; i++ {
		err = checkParts(r, parts[i], depth+1, seen)
	}
	return err
}
