package transfer

import (
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// withoutKnown returns the bundle's logs, less the results and spans that the store has.
func (in *unbundler) withoutKnown() (bundleLogs, error) {
	ours, err := in.ledger.Entries(in.ctx, refs.Results, 0)
	if err != nil {
		return bundleLogs{}, err
	}
	in.kept = map[objects.ID]bool{}
	for _, e := range ours {
		in.kept[e.To.ID] = true
	}
	logs := in.logs
	logs.results = nil
	for _, e := range slices.Backward(in.logs.results) { // Of one commit's entries, the newest keeps it longest.
		if !seenBefore(in.kept, e.To.ID) {
			logs.results = append(logs.results, e)
		}
	}
	slices.Reverse(logs.results)

	spans := map[objects.ID]bool{}
	isKnown := func(r ledger.SpanRecord) bool { return seenBefore(spans, objects.Sum(objects.KindChunk, r.Encode())) }
	if err := in.ledger.Spans.Each(func(r ledger.SpanRecord) { isKnown(r) }); err != nil {
		return bundleLogs{}, err
	}
	logs.spans = slices.DeleteFunc(slices.Clone(logs.spans), isKnown)
	return logs, nil
}

func seenBefore(seen map[objects.ID]bool, id objects.ID) bool {
	before := seen[id]
	seen[id] = true
	return before
}

// askPolicy puts every question that apply will, so that a denial comes before any change.
func (in *unbundler) askPolicy() error {
	gate := in.ledger.Gate
	if !gate.HasPolicy() {
		return nil
	}
	logs, err := in.withoutKnown()
	if err != nil {
		return err
	}
	asked := false
	ask := func(r ledger.Request, entries []refs.Entry) error {
		for _, e := range entries {
			asked = true
			if err := gate.MayMove(in.ctx, r, e.To.Snapshot); err != nil {
				return err
			}
		}
		return nil
	}
	for _, log := range logs.names {
		r := replayOf(log)
		head, err := in.ledger.Refs.Head(in.ctx, r.Ref)
		if err != nil {
			return err
		}
		rest := unreplayed(r, head, log)
		if last := log[len(log)-1:]; len(rest) == 0 && head.To != last[0].To {
			r.Force = in.force
			rest = last
		}
		if err := ask(r, rest); err != nil {
			return err
		}
	}
	grafts, err := in.newGrafts()
	if err != nil {
		return err
	}
	unlabelled := ledger.Request{Ref: refs.Results}
	if err := ask(unlabelled, logs.results); err != nil {
		return err
	}
	if !asked && len(logs.spans)+len(grafts) > 0 {
		return gate.MayMove(in.ctx, unlabelled, objects.ID{}) // They come with no move that could answer for them.
	}
	return nil
}

// apply writes logs that have been checked, and fills in the outcome for each name.
func (in *unbundler) apply(logs bundleLogs, names []BundleRef) error {
	// Grafts come first, since they decide what descends from what.
	grafts, err := in.newGrafts()
	if err != nil {
		return err
	}
	for _, g := range grafts {
		if err := in.ledger.Graft(in.ctx, in.batch, g.cut, g.replacement); err != nil {
			return err
		}
	}

	var group errgroup.Group
	group.SetLimit(ledger.ParallelMoves)
	group.Go(func() error {
		for _, r := range logs.spans {
			if err := in.ctx.Err(); err != nil {
				return err
			}
			if err := in.ledger.Spans.Add(in.ctx, r.Span, r.Commit); err != nil {
				return err
			}
		}
		return nil
	})
	group.Go(func() error {
		for _, e := range logs.results {
			if err := in.copyEntry(ledger.Request{Ref: refs.Results}, e, ledger.To(e.To, e.Op)); err != nil {
				return err
			}
		}
		return nil
	})
	for i, log := range logs.names {
		group.Go(func() (err error) {
			names[i].Outcome, err = in.applyName(log)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}

	for _, r := range names {
		if r.Outcome == ledger.Diverged && !r.Commit.IsZero() && !seenBefore(in.kept, r.Commit) {
			if err := in.ledger.Keep(in.ctx, in.batch, words.Title("a bundle's "+r.Name), r.Revision); err != nil {
				return err
			}
		}
	}
	return nil
}

// replayOf is the request that copies each entry of a log. Its intent is a digest of them
// all, so a head that bears it was left by a copy of this very log, and its Seq says how far that got.
func replayOf(log []refs.Entry) ledger.Request {
	var digest objects.ID
	for _, e := range log {
		digest = objects.Sum(objects.KindChunk, fmt.Append(nil, digest, e.At.UnixMilli(), e.To.ID))
	}
	r := ledger.Request{Ref: log[0].Ref, Intent: []string{"bundle", digest.String()}}
	if r.Ref.Space == refs.Tags {
		r.Access = ledger.Label
	}
	return r
}

// unreplayed is what is left of log to copy after head. It is nothing if the name has a history of its own.
func unreplayed(r ledger.Request, head refs.Entry, log []refs.Entry) []refs.Entry {
	if head.Seq >= uint64(len(log)) || head.Seq > 0 && head.Intent != r.Entry().Intent {
		return nil
	}
	return log[head.Seq:]
}

var errOvertaken = errors.New("another move came first")

// applyName brings one label or tag in: with its whole log if it is new here, and otherwise by one move.
func (in *unbundler) applyName(log []refs.Entry) (ledger.Outcome, error) {
	r := replayOf(log)
	target := log[len(log)-1].To
	for outcome := ledger.Unchanged; ; outcome = ledger.Created {
		head, err := in.ledger.Refs.Head(in.ctx, r.Ref)
		if err != nil {
			return "", err
		}
		rest := unreplayed(r, head, log)
		if len(rest) == 0 && head.To == target {
			return outcome, nil
		}
		if len(rest) == 0 {
			r = ledger.Request{Ref: r.Ref, Access: r.Access, Force: in.force, Message: "Import from a bundle"}
			return in.ledger.Advance(in.ctx, in.batch, r, target, func(objects.ID) bool { return in.force })
		}
		e := rest[0]
		err = in.copyEntry(r, e, func(refs.Target) (refs.Target, refs.Op, error) {
			now, err := in.ledger.Refs.Head(in.ctx, r.Ref)
			if err == nil && now.Seq != head.Seq {
				err = errOvertaken
			}
			return e.To, e.Op, err
		})
		if err != nil && !errors.Is(err, errOvertaken) {
			return "", err
		}
	}
}

// copyEntry logs e as it was first made.
func (in *unbundler) copyEntry(r ledger.Request, e refs.Entry, decide ledger.Decide) error {
	r.Message = e.Message
	r.Copied = &e
	_, err := in.ledger.Move(in.ctx, in.batch, r, decide)
	return err
}
