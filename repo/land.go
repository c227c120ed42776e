package repo

import (
	"cmp"
	"context"
	"fmt"

	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// Land advances a label to a commit that was built on its head at from. If the label has
// moved on, the two are merged first, as often as it takes. A [*ConflictError] leaves the label
// where it was, and so does a [*RejectedError] if it has since been reset past from, or deleted.
func (s *Store) Land(ctx context.Context, rev, label string, from Revision, o MergeOptions) (Move, error) {
	commit, err := s.ReadCommit(ctx, rev)
	if err != nil {
		return Move{}, err
	}
	if label, err = s.labelOrCurrent(ctx, label); err != nil {
		return Move{}, err
	}
	b, err := s.beginWrite(ctx)
	if err != nil {
		return Move{}, err
	}
	defer b.Close()
	work := commit.Revision()
	if err := s.checkWhole(ctx, Revision{}, resolved{Revision: work}); err != nil {
		return Move{}, err
	}
	r := request{ref: labelRef(label), message: subject(commit.Message)}
	return s.move(ctx, b, r, func(target refs.Target) (refs.Target, Op, error) {
		head := revisionOf(target)
		if kept, err := s.isAncestor(from, head); err != nil || !kept {
			return target, refs.Push, cmp.Or(err, error(&RejectedError{
				Label: label, Current: head, Kept: work, reason: "has been reset or deleted since this work began",
				hint: fmt.Sprintf("the result is kept; `snap merge %s` brings it in, with the commits that were taken away", work.Short()),
			}))
		}
		if ahead, err := s.isAncestor(head, work); err != nil || ahead {
			return work.target(), refs.Push, err
		}
		if landed, err := s.isAncestor(work, head); err != nil || landed {
			return target, refs.Push, err
		}
		result, err := s.mergeRevisions(ctx, b, head, work, o)
		if err == nil && len(result.Conflicts) > 0 {
			err = &ConflictError{
				Conflicts: result.Conflicts,
				message:   fmt.Sprintf("label %q has moved, and %s conflicts with it in %s", label, work.Short(), some(conflictPaths(result.Conflicts))),
				hint:      fmt.Sprintf("the result is kept; on that label, `snap merge %s` brings it in with markers", work.Short()),
			}
		}
		if err != nil {
			return work.target(), refs.Push, err
		}
		message := cmp.Or(o.Message, fmt.Sprintf("Merge %s into %s", work.Short(), label))
		merged, err := s.newCommit(b, result.Snapshot, objects.Commit{Message: message}, head, work)
		return merged.target(), refs.Push, err
	})
}
