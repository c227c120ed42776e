package tracking

import (
	"context"
	"strings"

	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/refs"
)

// Record logs where a remote's label is, or for the zero target that it has gone.
func Record(ctx context.Context, l *ledger.Ledger, b *pack.Batch, remote, label, message string, to refs.Target) (refs.Move, error) {
	r := ledger.Request{Ref: refs.Tracking(remote, label), Message: message, Exempt: true}
	return l.Move(ctx, b, r, func(head refs.Target) (refs.Target, refs.Op, error) {
		if to.IsZero() {
			return to, refs.Delete, nil
		}
		forwards, err := l.Graph(ctx).IsAncestor(head.Revision(), to.Revision())
		if !forwards {
			return to, refs.Force, err
		}
		return to, refs.Push, err
	})
}

// Prune deletes a remote's tracking labels, except those for the labels given.
func Prune(ctx context.Context, l *ledger.Ledger, b *pack.Batch, remote string, except []refs.Entry) ([]refs.Move, error) {
	kept := map[string]bool{}
	for _, e := range except {
		kept[e.Ref.Name] = true
	}
	heads, err := l.Refs.List(ctx, refs.Remotes)
	if err != nil {
		return nil, err
	}
	var moves []refs.Move
	for _, e := range heads {
		label, isOfRemote := strings.CutPrefix(e.Ref.Name, remote+"/")
		if !isOfRemote || kept[label] || e.To.IsZero() {
			continue
		}
		m, err := Record(ctx, l, b, remote, label, "Prune", refs.Target{})
		if err != nil {
			return nil, err
		}
		moves = append(moves, m)
	}
	return moves, nil
}
