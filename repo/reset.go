package repo

import (
	"context"
	"fmt"

	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/policy"
	"github.com/snap/snap/refs"
)

// ResetOptions tunes [Store.Reset] and [Dir.Reset].
type ResetOptions struct {
	Label         string // the current one if empty
	AllowUnlogged bool   // take a target that the label has never been at or above
	Soft          bool   // for a Dir: leave the files as they are
	Message       string
	RequestID     string
}

func (o ResetOptions) request(rev string) request {
	return request{
		ref: labelRef(o.Label), message: o.Message, id: o.RequestID, op: policy.Reset, force: o.AllowUnlogged,
		intent: []string{"reset", rev, fmt.Sprint(o.AllowUnlogged)},
	}
}

// Reset moves a label to a revision in its reflog, or to a commit that is an
// ancestor of its head. What it moves past stays in the reflog. No file is touched.
func (s *Store) Reset(ctx context.Context, rev string, o ResetOptions) (m Move, err error) {
	if o.Label, err = s.labelOrCurrent(ctx, o.Label); err != nil {
		return Move{}, err
	}
	return s.moveTo(ctx, o.request(rev), rev, func(b *pack.Batch, head Revision, to resolved) (Revision, Op, error) {
		commit, err := s.resetTarget(ctx, b, head, to, o)
		return commit, refs.Reset, err
	})
}

func (s *Store) resetTarget(ctx context.Context, b *pack.Batch, head Revision, to resolved, o ResetOptions) (Revision, error) {
	if head.IsZero() {
		if last, err := s.refs.Head(ctx, labelRef(o.Label)); err != nil {
			return Revision{}, err
		} else if last.Seq == 0 && !o.AllowUnlogged {
			return Revision{}, errNoLabel(o.Label)
		}
	}
	if !to.Commit.IsZero() {
		if below, err := s.isAncestor(to.Revision, head); err != nil || below {
			return to.Revision, err
		}
	}
	if logged, err := s.findLogged(ctx, labelRef(o.Label), to.Revision); err != nil || !logged.IsZero() {
		return logged, err
	}
	if !o.AllowUnlogged {
		return Revision{}, refuse(ErrInvalid, "%s is not in the reflog of %q, nor a commit that its head descends from", to.Short(), o.Label).
			try("`snap reflog %s` lists where it has been; --allow-unlogged resets there anyway", o.Label)
	}
	return s.anyCommit(ctx, b, head, to, o.Message)
}
