package repo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/peer"
	"github.com/snap/snap/internal/policy"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// Peer is what package server offers to other snaps. It is no part of the SDK.
func (s *Store) Peer() peer.Host { return host{s} }

// host trusts a client in nothing but its choice of move, and puts that to the policy.
type host struct{ store *Store }

func (h host) Horizon(ctx context.Context) (time.Time, error) { return h.store.refs.Horizon(ctx) }

// mayRead asks about a label or tag by name, and about any other log as the whole store.
func (h host) mayRead(ctx context.Context, ref refs.Ref) error {
	if err := ref.Space.Check(); err != nil {
		return invalid(err)
	}
	if ref.Space != refs.Labels && ref.Space != refs.Tags {
		ref.Name = ""
	}
	return h.store.mayPull(ctx, ref.Name)
}

func (h host) List(ctx context.Context, space refs.Space) (heads []refs.Entry, err error) {
	if err := h.mayRead(ctx, refs.Ref{Space: space}); err != nil {
		return nil, err
	}
	ctx = h.store.askOnce(ctx)
	all, err := h.store.refs.List(ctx, space)
	for _, e := range all {
		if err := h.mayRead(ctx, e.Ref); err == nil {
			heads = append(heads, e)
		} else if !errors.Is(err, errSaidNo) {
			return nil, err
		}
	}
	return heads, err
}

func (h host) Log(ctx context.Context, ref refs.Ref) iter.Seq2[refs.Entry, error] {
	if err := h.mayRead(ctx, ref); err != nil {
		return func(yield func(refs.Entry, error) bool) { yield(refs.Entry{}, err) }
	}
	return h.store.refs.Log(ctx, ref)
}

func (h host) Receipt(ctx context.Context, requestID string) (refs.Entry, bool, error) {
	e, found, err := h.store.refs.Receipt(ctx, requestID)
	if found {
		err = h.mayRead(ctx, e.Ref)
	}
	return e, found, err
}

// question is what the policy is asked about e. The client's claim stands only where
// that command could have made the entry, and force is set if it would have needed it.
func (h host) question(ctx context.Context, b *pack.Batch, e refs.Entry, why peer.Claim) (op policy.Op, force bool) {
	op, force = policy.Op(why.Op), why.Force || e.Op == refs.Force
	switch {
	case len(h.store.guards) == 0, e.Ref.Space == refs.System:
	case e.Ref.Space == refs.Tags, e.Op == refs.Delete:
		return policy.Label, force
	case op == policy.Label:
		return op, force || !e.From.IsZero()
	case op == policy.Reset, e.Op == refs.Reset:
		_, err := h.store.resetTarget(ctx, b, revisionOf(e.From), resolved{Revision: revisionOf(e.To)}, ResetOptions{Label: e.Ref.Name})
		return policy.Reset, force || err != nil
	}
	return policy.Push, force
}

func (h host) Append(ctx context.Context, e refs.Entry, why peer.Claim) error {
	s := h.store
	b, err := s.beginWrite(ctx)
	if err != nil {
		return err
	}
	defer b.Close()
	r := request{ref: e.Ref, message: e.Message, id: e.RequestID, workspace: e.Workspace, digest: &e.Intent}
	r.op, r.force = h.question(ctx, b, e, why)
	m, err := s.move(ctx, b, r, func(head refs.Target) (refs.Target, Op, error) {
		if head != e.From && e.Ref.Space != refs.System {
			return e.To, e.Op, refs.ErrRaced
		}
		if !head.IsZero() && e.Op == refs.Create {
			e.Op = refs.Push
		}
		err := s.checkTargets(ctx, s.packs, e.To)
		if err == nil {
			err = s.checkPushedRepeats(ctx, e.To)
		}
		if err == nil && e.Ref == graftLog {
			err = h.checkGraft(ctx, e)
		}
		if is[*objects.MissingError](err) {
			return e.To, e.Op, fmt.Errorf("%w: %w", refs.ErrCollected, err)
		} else if isDamage(err) {
			return e.To, e.Op, invalid(err)
		}
		return e.To, e.Op, err
	})
	if e.Ref == graftLog {
		s.grafts.forget()
	}
	if errors.Is(err, errGraftKnown) {
		return nil
	}
	if m.Repeated {
		return refs.ErrRaced // The client then finds the first outcome.
	}
	return err
}

// checkGraft judges an entry for the log of grafts.
func (h host) checkGraft(ctx context.Context, e refs.Entry) error {
	cut, err := objects.ParseID(e.Message)
	if err != nil || e.To.Kind != objects.KindCommit {
		return refuse(ErrInvalid, "a graft must name a commit in its message, and lead to a commit")
	}
	return h.store.checkNewGraft(ctx, h.store.packs, cut, e.To.ID)
}

func (h host) Packs(ctx context.Context) ([]pack.Info, error) {
	if err := h.store.mayReadAll(ctx); err != nil {
		return nil, err
	}
	return h.store.packs.Infos()
}

func (h host) Pack(ctx context.Context, name string) (*io.SectionReader, error) {
	if err := h.store.mayReadAll(ctx); err != nil {
		return nil, err
	}
	return h.store.packs.Bytes(name)
}

func (h host) Receive(ctx context.Context, name string, content io.Reader) error {
	b, err := h.store.beginWrite(ctx)
	if err != nil {
		return err
	}
	defer b.Close()
	if err = b.Receive(ctx, name, content); errors.Is(err, pack.ErrUnsound) {
		return invalid(err)
	}
	return cmp.Or(err, b.Sync())
}
