package transfer

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/revision"
	"github.com/snap/snap/internal/tracking"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// Push is one revision on its way to a remote's label.
type Push struct {
	Rule ledger.PushRule
	To   ledger.Resolved
	// Former lists where the remote's label has been seen. The push must not bring back what it has dropped since.
	Former []objects.ID

	// These two decide the advice after a rejection.
	HasExpected  bool
	CurrentLabel string
}

// Push sends a revision, and moves the remote's label under that store's policy.
func (s *Sender) Push(ctx context.Context, p Push) (Moved, error) {
	r := p.Rule.Request
	// A push that is denied uploads nothing.
	if err := s.remote.Ledger.Gate.MayMove(ctx, r, p.To.CA); err != nil {
		return Moved{}, err
	}
	m, err := s.remote.Ledger.Move(ctx, s.there, r, func(head refs.Target) (refs.Target, refs.Op, error) {
		commit, op, err := s.decide(ctx, p, head)
		if err != nil {
			return refs.TargetOf(p.To.Revision), "", err
		}
		return refs.TargetOf(commit), op, nil
	})
	if err != nil {
		return Moved{}, err
	}
	if !r.DryRun {
		s.track(ctx, m)
	}
	return Moved{Move: m, Remote: s.remote.Title()}, nil
}

// decide applies the rule of a push to the remote's head, and uploads the commit that it gives.
func (s *Sender) decide(ctx context.Context, p Push, head refs.Target) (objects.Revision, refs.Op, error) {
	if p.To.Commit.IsZero() && p.Rule.Request.Ref != refs.Results && !head.IsZero() {
		// A bare CA id becomes a commit on top of the head.
		if _, err := receive(ctx, s.local, s.here, s.remote, head); err != nil {
			return objects.Revision{}, "", err
		}
	}
	commit, op, err := s.local.PushTarget(ctx, s.here, p.Rule, head.Revision(), p.To)
	if err != nil {
		return objects.Revision{}, "", s.explain(err, p)
	}
	if err := s.checkDropped(ctx, p, head.Revision()); err != nil {
		return objects.Revision{}, "", err
	}
	grafts, err := s.local.Grafts.Replacements(ctx)
	if err != nil {
		return objects.Revision{}, "", err
	}
	if p.Rule.Request.DryRun || refs.TargetOf(commit) == head && !grafts.AnyJoined() { // With a graft, history may have grown at its root.
		return commit, op, nil
	}
	return commit, op, s.upload(ctx, head, refs.TargetOf(commit))
}

// explain says how to get past a rejection by a remote's label.
func (s *Sender) explain(err error, p Push) error {
	e, rejected := errors.AsType[*refs.RejectedError](err)
	if !rejected {
		return err
	}
	do := func(plain, expecting nextstep.Action, args ...string) nextstep.Step {
		if p.HasExpected {
			return nextstep.Do(expecting, append(args, e.Current.Commit.String())...)
		}
		return nextstep.Do(plain, args...)
	}
	step := fault.NextStep(e)
	switch {
	case e.Current.IsZero(), p.To.Commit.IsZero() && !p.HasExpected:
	case s.remote.Name == "":
		step = do(nextstep.AddRemoteThenPull, nextstep.AddRemoteThenPullExpecting)
	case p.To.Label != "" && p.To.Label != p.CurrentLabel:
		step = do(nextstep.SwitchPullThenPush, nextstep.SwitchPullThenPushExpecting, p.To.Label, s.remote.Name, e.Label)
	default:
		step = do(nextstep.PullRemoteThenPush, nextstep.PullRemoteThenPushExpecting, s.remote.Name, e.Label)
	}
	return refs.Reword(e, "on "+s.remote.Title()+" ", step)
}

// checkDropped rejects a push that would take a label from head back over commits that it has dropped.
func (s *Sender) checkDropped(ctx context.Context, p Push, head objects.Revision) error {
	if head.IsZero() {
		return nil
	}
	found, err := tracking.FindDropped(s.local.Graph(ctx), p.To.Commit, head.Commit, p.Former)
	if err != nil || found.Count == 0 {
		return err
	}
	label := p.Rule.Request.Ref.Name
	step := nextstep.Do(nextstep.RedoOrRestoreDropped, head.Commit.String())
	if s.remote.Name != "" && p.To.Label == label {
		step = nextstep.Do(nextstep.PullOrRestoreDropped, s.remote.Name, label, head.Commit.String())
	}
	return refs.Reject(label, head, fmt.Sprintf("on %s has dropped what this push would bring back: %s", s.remote.Title(), found), step)
}

// PushTags sends tags. Each move takes its message and its id from r.
func (s *Sender) PushTags(ctx context.Context, r ledger.Request, tags ...refs.Entry) ([]Moved, error) {
	for _, e := range tags {
		if err := s.remote.Ledger.Gate.MayMove(ctx, ledger.Request{Ref: e.Ref, Access: ledger.Label}, e.To.Snapshot); err != nil {
			return nil, err
		}
	}
	if !r.DryRun {
		if err := s.upload(ctx, refs.Target{}, targetsOf(tags)...); err != nil {
			return nil, err
		}
	}
	var moves []Moved
	for _, e := range tags {
		r.Ref = e.Ref
		m, err := copyTag(ctx, s.remote.Ledger, s.there, r, e.To)
		if err != nil {
			return moves, err
		}
		moves = append(moves, s.remote.moved(s.local.Graph(ctx), refs.Tags, m))
	}
	return moves, nil
}

// PushMissingTags sends every tag that the remote lacks. If some differ there, the rest still go, and the error is [fault.ErrExists].
func (s *Sender) PushMissingTags(ctx context.Context, dryRun bool) ([]Moved, error) {
	ours, err := s.local.Pullable(ctx, refs.Tags)
	if err != nil {
		return nil, err
	}
	theirs, err := s.remote.Ledger.Refs.List(ctx, refs.Tags)
	if err != nil {
		return nil, err
	}
	there := map[refs.Ref]refs.Target{}
	for _, e := range theirs {
		there[e.Ref] = e.To
	}
	var missing []refs.Entry
	var differing []string
	for _, e := range ours {
		if at := there[e.Ref]; at.IsZero() {
			missing = append(missing, e)
		} else if at != e.To {
			differing = append(differing, e.Ref.Name)
		}
	}
	moves, err := s.PushTags(ctx, ledger.Request{DryRun: dryRun}, missing...)
	if err == nil && len(differing) > 0 {
		return moves, errTagsDiffer(differing...)
	}
	return moves, err
}

// Delete deletes the remote's label that r names, or else its tag of that name. A zero expected suits any head.
func (s *Sender) Delete(ctx context.Context, r ledger.Request, expected objects.ID) (Moved, error) {
	name := r.Ref.Name
	theirs := s.remote.Ledger
	found, err := revision.FindOwnRef(ctx, theirs.Refs, name)
	if err != nil {
		return Moved{}, err
	}
	if found.To.IsZero() && r.ID != "" { // A repeat finds the name gone.
		found, _, err = theirs.Refs.Receipt(ctx, r.ID)
		if err != nil {
			return Moved{}, err
		}
	}
	if slices.Contains(revision.RefsCalled(name), found.Ref) {
		r.Ref = found.Ref
	}
	m, err := theirs.Move(ctx, s.there, ledger.Deletion(r), func(head refs.Target) (refs.Target, refs.Op, error) {
		if head.IsZero() {
			return refs.Target{}, "", fault.New(fault.ErrNotFound, "%s has no label or tag %q", s.remote.Title(), name).Try(nextstep.FetchLabels)
		}
		return refs.Target{}, refs.Delete, s.explain(ledger.CheckExpected(name, head.Revision(), expected), Push{HasExpected: true})
	})
	if err != nil {
		return Moved{}, err
	}
	if r.Ref.Space != refs.Tags && !r.DryRun {
		s.track(ctx, m)
	}
	return s.remote.moved(s.local.Graph(ctx), r.Ref.Space, m), nil
}
