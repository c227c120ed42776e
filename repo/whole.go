package repo

import (
	"context"
	"fmt"

	"github.com/snap/snap/objects"
)

// checkWhole fails unless the store holds all that to refers to. An id alone
// proves nothing: a killed writer or gc can leave an object without its parts.
// Whatever a log names is whole, so only the rest is looked at; known is one such revision.
func (s *Store) checkWhole(ctx context.Context, known Revision, to resolved) (err error) {
	defer func() {
		if is[*objects.MissingError](err) {
			err = refuse(ErrNotFound, "the store does not hold all of %s: %v", to.Short(), err).try("commit those files again")
		}
	}()
	if to.logged {
		return nil
	}
	if to.Commit.IsZero() {
		return s.checkSnapshot(to.Revision, known)
	}
	c, err := s.readCommit(to.Commit)
	if err != nil {
		return err
	}
	if len(c.Parents) == 1 && c.Parents[0] == known.Commit {
		return s.checkSnapshot(to.Revision, known)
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
	for c, err := range w.from(to.Commit) {
		if err != nil {
			return err
		}
		parent, err := s.firstParent(c.Commit)
		if err == nil {
			err = s.checkSnapshot(c.Revision(), parent)
		}
		if err != nil {
			return fmt.Errorf("commit %s: %w", c.ID.Short(), err)
		}
	}
	return nil
}

func (s *Store) checkSnapshot(r, whole Revision) error {
	from, to, err := snapshots(s.packs, whole, r)
	if err != nil {
		return err
	}
	return objects.CheckSnapshot(s.packs, to, from)
}

func snapshots(r objects.Reader, a, b Revision) (first, second objects.Snapshot, err error) {
	if first, err = a.snapshot(r); err == nil {
		second, err = b.snapshot(r)
	}
	return first, second, err
}
