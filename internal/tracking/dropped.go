package tracking

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// Dropped describes the dropped commits in one history.
type Dropped struct {
	Count   int
	Newest  objects.Revision
	OwnWork int // The commits of that history which the remote's label never had.
}

func (d Dropped) String() string {
	if d.Count == 1 {
		return "commit " + d.Newest.Short()
	}
	return fmt.Sprintf("%d commits, up to %s", d.Count, d.Newest.Short())
}

// FormerHeads lists where a tracking label is, and where it was before each move that was not forwards.
// A label that was deleted and made again starts afresh.
func FormerHeads(ctx context.Context, store refs.Store, tracking refs.Ref) ([]objects.ID, error) {
	var heads []objects.ID
	for e, err := range store.Log(ctx, tracking) {
		if err != nil {
			return nil, err
		}
		if e.Op == refs.Delete {
			break
		}
		if len(heads) == 0 {
			heads = append(heads, e.To.ID)
		}
		if e.Op == refs.Force && !e.From.IsZero() {
			heads = append(heads, e.From.ID)
		}
	}
	return heads, nil
}

// FindDropped looks in the history of ours for commits that one of former leads to, and theirs does not.
func FindDropped(g graph.Graph, ours, theirs objects.ID, former []objects.ID) (Dropped, error) {
	if !slices.ContainsFunc(former, func(id objects.ID) bool { return id != theirs }) {
		return Dropped{}, nil
	}
	own := map[objects.ID]bool{}
	for c, err := range g.Walk(graph.Range{Tips: []objects.ID{ours}, Hidden: append([]objects.ID{theirs}, former...)}) {
		if err != nil {
			return Dropped{}, err
		}
		own[c.ID] = true
	}
	found := Dropped{OwnWork: len(own)}
	for c, err := range g.Walk(graph.Range{Tips: []objects.ID{ours}, Hidden: []objects.ID{theirs}}) {
		if err != nil {
			return Dropped{}, err
		}
		if own[c.ID] {
			continue
		}
		if found.Count == 0 {
			found.Newest = c.Revision()
		}
		found.Count++
	}
	return found, nil
}

// DroppedFrom is [FindDropped] for a label's head and its tracking label, as last fetched.
func DroppedFrom(ctx context.Context, l *ledger.Ledger, tracking refs.Ref, ours objects.Revision) (Dropped, error) {
	former, err := FormerHeads(ctx, l.Refs, tracking)
	if err != nil || len(former) == 0 {
		return Dropped{}, err
	}
	return FindDropped(l.Graph(ctx), ours.Commit, former[0], former)
}

// StillNeeded lists the tracking labels whose logs must not expire yet,
// since the label here still has commits that they show to be dropped.
func StillNeeded(ctx context.Context, l *ledger.Ledger) ([]refs.Ref, error) {
	if l.Packs.IsRemote() {
		return nil, nil
	}
	heads, err := l.Refs.List(ctx, refs.Remotes)
	if err != nil {
		return nil, err
	}
	var needed []refs.Ref
	for _, e := range heads {
		_, label, _ := strings.Cut(e.Ref.Name, "/")
		ours, err := l.LabelHead(ctx, label)
		if err != nil {
			return nil, err
		}
		found, err := DroppedFrom(ctx, l, e.Ref, ours)
		if err != nil && !graph.IsDamage(err) { // Marking reports damage, or passes over it when forced.
			return nil, err
		}
		if found.Count > 0 {
			needed = append(needed, e.Ref)
		}
	}
	return needed, nil
}
