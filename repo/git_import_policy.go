package repo

import (
	"context"
	"errors"

	"github.com/snap/snap/internal/gitbridge"
	"github.com/snap/snap/internal/policy"
	"github.com/snap/snap/objects"
)

// importRequest is the move that importing r makes.
func importRequest(r GitRef, o GitOptions) request {
	req := request{ref: r.ref(), force: o.Force || !o.Lease.IsZero()}
	if r.Tag {
		req.op = policy.Label
	}
	return req
}

// refuseDenied marks the refs of list that the policy denies, so that nothing of them is stored.
// The policy is told each CA id, which only converting can give, so this converts into a batch that it discards.
func (s *Store) refuseDenied(ctx context.Context, git *gitbridge.Repository, list []GitRef, o GitOptions) (denials []error, err error) {
	if !s.hasPolicy() {
		return nil, nil
	}
	b, err := s.beginWrite(ctx)
	if err != nil {
		return nil, err
	}
	defer b.Close()
	ids := s.gitIDs()
	defer ids.Close()
	im := &gitbridge.Importer{
		Source: git, Store: b, IDs: ids, Progress: s.bytesProgress("checking"),
		Done:    func() error { return nil },
		History: func(id ID) (objects.Commit, error) { return s.commitIn(b, id) },
		Graft:   func(_, _ ID) error { return nil },
	}
	targets, _, err := s.convertGit(ctx, im, list, false)
	if err != nil {
		return nil, err
	}
	for i, r := range list {
		req := importRequest(r, o)
		if req.check() != nil {
			continue // The import gives the reason.
		}
		head, err := s.refs.Head(ctx, req.ref)
		if err != nil {
			return nil, err
		}
		if head.To == targets[i] {
			continue
		}
		err = s.mayMove(ctx, req, targets[i].Snapshot)
		if errors.Is(err, ErrDenied) {
			list[i].Outcome, list[i].Reason = RefRefused, err.Error()
			denials = append(denials, err)
		} else if err != nil {
			return nil, err
		}
	}
	return denials, nil
}
