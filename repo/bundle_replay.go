package repo

import (
	"errors"
	"fmt"

	"github.com/snap/snap/internal/policy"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// replayOf is the request that copies each entry of a log. Its intent is a digest of them
// all, so a head that bears it was left by a copy of this very log, and its Seq says how far that got.
func replayOf(log []refs.Entry) request {
	var digest ID
	for _, e := range log {
		digest = objects.Sum(objects.KindChunk, fmt.Append(nil, digest, e.At.UnixMilli(), e.To.ID))
	}
	r := request{ref: log[0].Ref, intent: []string{"bundle", digest.String()}}
	if r.ref.Space == refs.Tags {
		r.op = policy.Label
	}
	return r
}

// unreplayed is what is left of log to copy after head. It is nothing if the name has a history of its own.
func unreplayed(r request, head refs.Entry, log []refs.Entry) []refs.Entry {
	if head.Seq >= uint64(len(log)) || head.Seq > 0 && head.Intent != r.entry().Intent {
		return nil
	}
	return log[head.Seq:]
}

var errOvertaken = errors.New("another move came first")

// name brings one label or tag in.
func (im *unbundler) name(log []refs.Entry) (outcome RefOutcome, err error) {
	r, target := replayOf(log), log[len(log)-1].To
	for outcome = RefUnchanged; ; outcome = RefCreated {
		head, err := im.refs.Head(im.ctx, r.ref)
		if err != nil {
			return "", err
		}
		rest := unreplayed(r, head, log)
		if len(rest) == 0 && head.To == target {
			return outcome, nil
		} else if len(rest) == 0 {
			return im.advance(request{ref: r.ref, op: r.op, force: im.force, message: "Import from a bundle"}, target)
		}
		err = im.copyEntry(r, rest[0], func() error {
			if now, err := im.refs.Head(im.ctx, r.ref); err != nil || now.Seq == head.Seq {
				return err
			}
			return errOvertaken
		})
		if err != nil && !errors.Is(err, errOvertaken) {
			return "", err
		}
	}
}

// copyEntry logs e as it was first made, provided that still has no objection.
func (im *unbundler) copyEntry(r request, e refs.Entry, still func() error) error {
	r.message, r.original = e.Message, &e
	_, err := im.move(im.ctx, im.batch, r, func(refs.Target) (refs.Target, Op, error) { return e.To, e.Op, still() })
	return err
}

func (im *unbundler) advance(r request, target refs.Target) (outcome RefOutcome, err error) {
	_, err = im.move(im.ctx, im.batch, r, func(head refs.Target) (_ refs.Target, _ Op, err error) {
		outcome, err = advanceOutcome(head.ID, target.ID, r.ref.Space == refs.Tags, r.force, func(a, of ID) (bool, error) {
			return merge.IsAncestor(im.readCommit, a, of)
		})
		switch {
		case outcome == RefForced:
			return target, refs.Force, err
		case outcome.moves():
			return target, refs.Push, err
		}
		return head, refs.Push, err
	})
	return outcome, err
}
