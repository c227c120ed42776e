package transfer

import (
	"context"
	"errors"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/tracking"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// sendAttempts bounds how often a push starts again because gc swept the remote meanwhile.
const sendAttempts = 4

// Sender is one attempt at a push. Its batches keep gc from what it relies on, at both ends.
// It asks the remote for refs only, since an object's look-up may cost a request.
type Sender struct {
	local       *ledger.Ledger
	remote      Remote
	here, there *pack.Batch
}

// Send calls attempt with a sender to the remote, and again if gc there gets in its way.
func Send(ctx context.Context, l *ledger.Ledger, r Remote, attempt func(*Sender) error) error {
	here, err := l.Begin(ctx)
	if err != nil {
		return err
	}
	defer here.Close()
	var collected error
	for range sendAttempts {
		there, err := r.Ledger.Begin(ctx)
		if err != nil {
			return err
		}
		err = attempt(&Sender{local: l, remote: r, here: here, there: there})
		there.Close()
		if !errors.Is(err, refs.ErrCollected) {
			return err
		}
		collected = err
	}
	return fault.New(errors.Join(fault.ErrBusy, collected), "gc kept sweeping %s during the push", r.Location).Advise("push again once it has finished")
}

// Remote is where the sender pushes to.
func (s *Sender) Remote() Remote { return s.remote }

// upload sends what targets need. The remote is known to hold head.
func (s *Sender) upload(ctx context.Context, head refs.Target, targets ...refs.Target) error {
	if len(targets) == 0 {
		return nil
	}
	// It may hold the commit that was made for a bare CA id.
	if err := s.here.Sync(); err != nil {
		return err
	}
	s.there.SetWithholding(false) // The policy has been asked, so an interrupted push may keep what it has sent.
	common, err := s.common(ctx)
	if err != nil {
		return err
	}
	c := newCopier(ctx, s.local, s.remote.Ledger, s.there, "pushing")
	c.screen = &s.remote.Screen
	_, err = c.run(targets, append(common, head))
	return err
}

// common lists what the remote's logs say that it holds. A tracking label is no
// proof of that, since the remote may have expired what it once had.
func (s *Sender) common(ctx context.Context) ([]refs.Target, error) {
	theirs := s.remote.Ledger.Refs
	labels, err := theirs.List(ctx, refs.Labels)
	if err != nil {
		return nil, err
	}
	if len(labels) == 0 { // A store that is used only for pinning has nothing but results.
		last, err := theirs.Head(ctx, refs.Results)
		return []refs.Target{last.To}, err
	}
	common := make([]refs.Target, len(labels))
	for i, e := range labels {
		common[i], err = s.lastKnown(ctx, e)
		if err != nil {
			return nil, err
		}
	}
	return common, nil
}

// lastKnown is the newest commit in the log of a remote's label that this store has too.
// It looks past the head only for a label that has been seen before.
func (s *Sender) lastKnown(ctx context.Context, head refs.Entry) (refs.Target, error) {
	known := func(e refs.Entry) (refs.Target, error) {
		for _, t := range e.Held() {
			if has, err := s.local.Objects(ctx).Has(objects.KindCommit, t.ID); has || err != nil {
				return t, err
			}
		}
		return refs.Target{}, nil
	}
	at, err := known(head)
	if err != nil || !at.IsZero() || s.remote.Name == "" {
		return at, err
	}
	seen, err := s.local.Refs.Head(ctx, refs.Tracking(s.remote.Name, head.Ref.Name))
	if err != nil || seen.To.IsZero() {
		return refs.Target{}, err
	}
	for e, err := range s.remote.Ledger.Refs.Log(ctx, head.Ref) {
		if err != nil {
			return refs.Target{}, err
		}
		if at, err := known(e); err != nil || !at.IsZero() {
			return at, err
		}
	}
	return refs.Target{}, nil
}

// track follows a label that the push moved. The push stands even if this fails.
func (s *Sender) track(ctx context.Context, m refs.Move) {
	if s.remote.Name == "" || m.Label == "" || m.Repeated {
		return
	}
	_, err := tracking.Record(context.WithoutCancel(ctx), s.local, s.here, s.remote.Name, m.Label, "Push", refs.TargetOf(m.To))
	if err != nil {
		s.local.Report.Warnf("the push landed, but %s/%s could not follow it: %v", s.remote.Name, m.Label, err)
	}
}
