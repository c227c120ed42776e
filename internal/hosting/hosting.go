// Package hosting is the serving side of package peer: it offers a store to other snaps.
//
// It trusts a client in nothing but its choice of move, and puts that to the policy.
package hosting

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/peer"
	"github.com/snap/snap/internal/shelf"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// New offers a ledger's store.
func New(l *ledger.Ledger) peer.Host { return host{l} }

type host struct{ ledger *ledger.Ledger }

func (h host) Horizon(ctx context.Context) (time.Time, error) { return h.ledger.Refs.Horizon(ctx) }

// mayRead asks about a label or tag by name, and about any other log as the whole store.
func (h host) mayRead(ctx context.Context, ref refs.Ref) error {
	if err := ref.Space.Check(); err != nil {
		return fault.Invalid(err)
	}
	if ref.Space != refs.Labels && ref.Space != refs.Tags {
		return h.ledger.Gate.MayReadAll(ctx)
	}
	return h.ledger.Gate.MayPull(ctx, ref.Name)
}

func (h host) List(ctx context.Context, space refs.Space) ([]refs.Entry, error) {
	if err := h.mayRead(ctx, refs.Ref{Space: space}); err != nil {
		return nil, err
	}
	ctx = h.ledger.Gate.AskOnce(ctx)
	all, err := h.ledger.Refs.List(ctx, space)
	if err != nil {
		return nil, err
	}
	var heads []refs.Entry
	for _, e := range all {
		err := h.mayRead(ctx, e.Ref)
		if errors.Is(err, ledger.ErrSaidNo) {
			continue
		}
		if err != nil {
			return nil, err
		}
		heads = append(heads, e)
	}
	return heads, nil
}

func (h host) Log(ctx context.Context, ref refs.Ref) iter.Seq2[refs.Entry, error] {
	if err := h.mayRead(ctx, ref); err != nil {
		return func(yield func(refs.Entry, error) bool) { yield(refs.Entry{}, err) }
	}
	return h.ledger.Refs.Log(ctx, ref)
}

func (h host) Receipt(ctx context.Context, requestID string) (refs.Entry, bool, error) {
	e, found, err := h.ledger.Refs.Receipt(ctx, requestID)
	if found {
		err = h.mayRead(ctx, e.Ref)
	}
	return e, found, err
}

// accessOf is what the policy is asked about e. The client's claim stands only where
// that command could have made the entry, and force is set if it would have needed it.
func (h host) accessOf(ctx context.Context, b *pack.Batch, e refs.Entry, claim peer.Claim) (access ledger.Access, force bool) {
	access = ledger.Access(claim.Op)
	force = claim.Force || e.Op == refs.Force
	switch {
	case !h.ledger.Gate.HasPolicy(), e.Ref.Space == refs.System:
	case e.Ref.Space == refs.Tags, e.Op == refs.Delete:
		return ledger.Label, force
	case access == ledger.Label:
		return access, force || !e.From.IsZero()
	case access == ledger.Reset, e.Op == refs.Reset:
		unforced := ledger.Request{Ref: refs.Label(e.Ref.Name)}
		_, err := h.ledger.ResetTarget(ctx, b, unforced, e.From.Revision(), ledger.Resolved{Revision: e.To.Revision()})
		return ledger.Reset, force || err != nil
	}
	return ledger.Push, force
}

func (h host) Append(ctx context.Context, e refs.Entry, claim peer.Claim) error {
	b, err := h.ledger.Begin(ctx)
	if err != nil {
		return err
	}
	defer b.Close()
	r := ledger.Request{Ref: e.Ref, Message: e.Message, ID: e.RequestID, Relayed: &e}
	r.Access, r.Force = h.accessOf(ctx, b, e, claim)
	m, err := h.ledger.Move(ctx, b, r, func(head refs.Target) (refs.Target, refs.Op, error) {
		if head != e.From && e.Ref.Space != refs.System {
			return e.To, e.Op, refs.ErrRaced
		}
		if !head.IsZero() && e.Op == refs.Create {
			e.Op = refs.Push
		}
		err := h.checkTarget(ctx, e)
		switch {
		case fault.Is[*objects.MissingError](err):
			err = fmt.Errorf("%w: %w", refs.ErrCollected, err)
		case graph.IsDamage(err):
			err = fault.Invalid(err)
		}
		return e.To, e.Op, err
	})
	if e.Ref == refs.Grafts {
		h.ledger.Grafts.Forget()
	}
	if errors.Is(err, graph.ErrGraftKnown) {
		return nil
	}
	if m.Repeated {
		return refs.ErrRaced // The client then finds the first outcome.
	}
	return err
}

// checkTarget fails unless what e leads to is whole, within the limits, and for a graft, sound.
func (h host) checkTarget(ctx context.Context, e refs.Entry) error {
	stored := h.ledger.Objects(ctx)
	if err := h.ledger.CheckReceived(ctx, stored, e.To); err != nil {
		return err
	}
	if err := h.ledger.CheckPushedRepeats(ctx, e.To); err != nil {
		return err
	}
	if e.Ref != refs.Grafts {
		return nil
	}
	cut, err := objects.ParseID(e.Message)
	if err != nil || e.To.Kind != objects.KindCommit {
		return fault.New(fault.ErrInvalid, "a graft must name a commit in its message, and lead to a commit")
	}
	return h.ledger.CheckGraft(ctx, stored, cut, e.To.ID)
}

// mayReadPacks refuses a lazy clone too, whose packs would pass for those of a damaged store.
func (h host) mayReadPacks(ctx context.Context) error {
	if h.ledger.Packs.IsLazy() {
		return fault.New(fault.ErrInvalid, "this store is a lazy clone, which another snap cannot read").Try(nextstep.MakeWhole)
	}
	return h.ledger.Gate.MayReadAll(ctx)
}

func (h host) Packs(ctx context.Context) ([]pack.Info, error) {
	if err := h.mayReadPacks(ctx); err != nil {
		return nil, err
	}
	return h.ledger.Objects(ctx).Infos()
}

func (h host) Outline(ctx context.Context) (packs []pack.Info, whole bool, err error) {
	if err := h.mayReadPacks(ctx); err != nil {
		return nil, false, err
	}
	return h.ledger.Objects(ctx).Outline()
}

func (h host) Find(ctx context.Context, low, high objects.ID, kinds []objects.Kind) ([]pack.Info, error) {
	if err := h.mayReadPacks(ctx); err != nil {
		return nil, err
	}
	return h.ledger.Objects(ctx).Find(low, high, kinds)
}

func (h host) Shelf(ctx context.Context) (shelf.Shelf, error) {
	return h.ledger.Shelf, h.ledger.Gate.MayReadAll(ctx)
}

func (h host) Pack(ctx context.Context, name string) (*io.SectionReader, error) {
	if err := h.mayReadPacks(ctx); err != nil {
		return nil, err
	}
	return h.ledger.Objects(ctx).Bytes(name)
}

func (h host) Receive(ctx context.Context, name string, content io.Reader) error {
	b, err := h.ledger.Begin(ctx)
	if err != nil {
		return err
	}
	defer b.Close()
	err = b.Receive(ctx, name, content)
	if errors.Is(err, pack.ErrUnsound) {
		return fault.Invalid(err)
	}
	if err != nil {
		return err
	}
	return b.Sync()
}

func (h host) HasPolicy(ctx context.Context) bool { return h.ledger.Gate.MayDeny(ctx) }

func (h host) Permit(ctx context.Context, q peer.Question) error {
	switch access := ledger.Access(q.Op); access {
	case ledger.Push, ledger.Reset, ledger.Label:
		return h.ledger.Gate.Permit(ctx, ledger.Question{Access: access, Label: q.Label, CA: q.CA, Force: q.Force})
	case "":
		return h.mayPushSomewhere(ctx)
	default:
		return fault.New(fault.ErrInvalid, "%.40q is not a kind of move", q.Op).Advise("it is push, reset or label")
	}
}

// mayPushSomewhere answers for an upload that comes before any move is known, as a mount's staged files do.
func (h host) mayPushSomewhere(ctx context.Context) error {
	gate := h.ledger.Gate
	denial := gate.Permit(ctx, ledger.Question{Access: ledger.Push})
	if !errors.Is(denial, ledger.ErrSaidNo) {
		return denial
	}
	heads, err := h.ledger.Refs.List(ctx, refs.Labels)
	if err != nil {
		return err
	}
	labels := []string{refs.DefaultLabel}
	for _, e := range heads {
		labels = append(labels, e.Ref.Name)
	}
	for _, label := range labels {
		err := gate.Permit(ctx, ledger.Question{Access: ledger.Push, Label: label})
		if !errors.Is(err, ledger.ErrSaidNo) {
			return err
		}
	}
	return denial
}
