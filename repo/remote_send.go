package repo

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// sendAttempts bounds how often a push starts again because gc swept the remote meanwhile.
const sendAttempts = 4

// sender is one attempt at a push. Its batches keep gc from what it relies on, at both ends.
// It asks the remote for refs only, since an object's look-up may cost a request.
type sender struct {
	remote      Remote
	from, to    *Store
	here, there *pack.Batch
}

// sending opens a remote, or a location that has no name, and makes the attempts.
func (s *Store) sending(ctx context.Context, remote string, create bool, attempt func(*sender) error) (err error) {
	x := &sender{remote: newRemote("", remote), from: s}
	if !hasScheme(remote) && !filepath.IsAbs(remote) {
		if x.remote, err = s.Remote(ctx, remote); err != nil {
			return err
		}
	}
	if x.to, err = s.openRemote(ctx, x.remote, create); err != nil {
		return err
	}
	defer x.to.Close()
	if x.here, err = s.beginWrite(ctx); err != nil {
		return err
	}
	defer x.here.Close()
	for range sendAttempts {
		if x.there, err = x.to.beginWrite(ctx); err != nil {
			return err
		}
		err = attempt(x)
		x.there.Close()
		if !errors.Is(err, refs.ErrCollected) {
			return err
		}
	}
	return refuse(errors.Join(ErrBusy, err), "gc kept sweeping %s during the push", x.remote.Location).try("push again once it has finished")
}

// send uploads what targets need. The remote is known to hold head.
func (x *sender) send(ctx context.Context, head refs.Target, targets ...refs.Target) error {
	if len(targets) == 0 {
		return nil
	}
	if err := x.here.Sync(); err != nil { // It may hold the commit that was made for a bare CA id.
		return err
	}
	x.there.SetWithholding(false) // The policy has been asked, so an interrupted push may keep what it has sent.
	common, err := x.common(ctx)
	if err == nil {
		_, err = transfer(ctx, x.from, x.to, x.there, "pushing", targets, append(common, head))
	}
	return err
}

// common lists what the remote's logs say that it holds. A tracking label is no
// proof of that, since the remote may have expired what it once had.
func (x *sender) common(ctx context.Context) (common []refs.Target, err error) {
	labels, err := x.to.refs.List(ctx, refs.Labels)
	if err != nil {
		return nil, err
	}
	for _, e := range labels {
		at, err := x.lastKnown(ctx, e)
		if err != nil {
			return nil, err
		}
		common = append(common, at)
	}
	if len(labels) == 0 { // A store that is used only for pinning has nothing but results.
		last, err := x.to.refs.Head(ctx, results)
		return []refs.Target{last.To}, err
	}
	return common, nil
}

// lastKnown is the newest commit in the log of a remote's label that this store has too.
// It looks past the head only for a label that has been seen before.
func (x *sender) lastKnown(ctx context.Context, head refs.Entry) (refs.Target, error) {
	known := func(e refs.Entry) (refs.Target, error) {
		for _, t := range held(e) {
			if has, err := x.from.packs.Has(objects.KindCommit, t.ID); has || err != nil {
				return t, err
			}
		}
		return refs.Target{}, nil
	}
	if at, err := known(head); err != nil || !at.IsZero() || x.remote.Name == "" {
		return at, err
	}
	if seen, err := x.from.refs.Head(ctx, trackingRef(x.remote.Name, head.Ref.Name)); err != nil || seen.To.IsZero() {
		return refs.Target{}, err
	}
	for e, err := range x.to.refs.Log(ctx, head.Ref) {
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
func (x *sender) track(ctx context.Context, m Move) {
	if x.remote.Name == "" || m.Label == "" || m.Repeated {
		return
	}
	if _, err := x.from.track(context.WithoutCancel(ctx), x.here, x.remote.Name, m.Label, "Push", m.To.target()); err != nil {
		x.from.options.Warn(fmt.Sprintf("the push landed, but %s/%s could not follow it: %v", x.remote.Name, m.Label, err))
	}
}
