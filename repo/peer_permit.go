package repo

import (
	"context"
	"errors"

	"github.com/snap/snap/internal/peer"
	"github.com/snap/snap/internal/policy"
	"github.com/snap/snap/refs"
)

// guardedServer is the server that this store is reached through, if that has a policy, and otherwise nil.
func (s *Store) guardedServer() *peer.Client {
	if server, served := s.refs.(*peer.Client); served && server.HasPolicy() {
		return server
	}
	return nil
}

// hasPolicy reports whether a move can be denied, here or by the store's server.
func (s *Store) hasPolicy() bool { return len(s.guards) > 0 || s.guardedServer() != nil }

func (h host) HasPolicy() bool { return h.store.hasPolicy() }

func (h host) Permit(ctx context.Context, q peer.Question) error {
	switch op := policy.Op(q.Op); op {
	case policy.Push, policy.Reset, policy.Label:
		return h.store.permit(ctx, op, q.Label, q.CA, q.Force)
	case "":
		return h.mayPushSomewhere(ctx)
	default:
		return refuse(ErrInvalid, "%.40q is not a kind of move", q.Op).try("it is push, reset or label")
	}
}

// mayPushSomewhere answers for an upload that comes before any move is known, as a mount's staged files do.
func (h host) mayPushSomewhere(ctx context.Context) error {
	s := h.store
	denial := s.permit(ctx, policy.Push, "", ID{}, false)
	if !errors.Is(denial, errSaidNo) {
		return denial
	}
	heads, err := s.refs.List(ctx, refs.Labels)
	if err != nil {
		return err
	}
	labels := []string{DefaultLabel}
	for _, e := range heads {
		labels = append(labels, e.Ref.Name)
	}
	for _, label := range labels {
		if err := s.permit(ctx, policy.Push, label, ID{}, false); !errors.Is(err, errSaidNo) {
			return err
		}
	}
	return denial
}
