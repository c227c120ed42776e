package ledger

import (
	"context"
	"slices"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/repeats"
	"github.com/snap/snap/internal/report"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// Resolved is a revision, and how it was reached.
type Resolved struct {
	objects.Revision
	Label  string // Set if it was named as a label's head and nothing more.
	Logged bool   // It was reached from a log, so the store holds it whole.
}

// labelledCommits lists commits whose history is known to be whole.
func (l *Ledger) labelledCommits(ctx context.Context) ([]objects.ID, error) {
	labels, err := l.EveryLabel(ctx)
	heads := make([]objects.ID, len(labels))
	for i, label := range labels {
		heads[i] = label.To.ID
	}
	return heads, err
}

// RequireWhole fails with [fault.ErrNotFound] unless the store holds all that to refers to.
// known is a revision that is whole and probably near, or zero.
func (l *Ledger) RequireWhole(ctx context.Context, known objects.Revision, to Resolved) error {
	if to.Logged {
		return nil
	}
	err := l.checkWhole(ctx, known, to.Revision)
	if fault.Is[*objects.MissingError](err) {
		return fault.New(fault.ErrNotFound, "the store does not hold all of %s: %v", to.Short(), err).Advise("commit those files again")
	}
	return err
}

func (l *Ledger) checkWhole(ctx context.Context, known, at objects.Revision) error {
	g := l.Graph(ctx).Over(l.Objects(ctx).Trusting())
	if at.Commit.IsZero() {
		return graph.CheckSnapshot(g.Objects(), at, known)
	}
	c, err := g.Read(at.Commit)
	if err != nil {
		return err
	}
	whole := []objects.ID{known.Commit}
	if !slices.Equal(c.Parents, whole) {
		whole, err = l.labelledCommits(ctx)
		if err != nil {
			return err
		}
	}
	return g.CheckWhole(g.Objects(), whole, []refs.Target{refs.TargetOf(at)}, func() {})
}

// CheckReceived fails unless r holds all that came from elsewhere for these targets.
// The commits must be in the store's packs.
func (l *Ledger) CheckReceived(ctx context.Context, r objects.Reader, targets ...refs.Target) error {
	whole, err := l.labelledCommits(ctx)
	if err != nil {
		return err
	}
	if l.Packs.IsLazy() {
		r = l.Objects(ctx).Trusting()
	}
	checked := func() { l.Report.Progress(report.Progress{Task: "checking", Commits: 1}) }
	return l.Graph(ctx).CheckWhole(r, whole, targets, checked)
}

// CheckRepeats refuses a change from other history that repeats folders past the limit. what names it.
//
// The limits are on what can make paths out of nothing: copies, merges and what a client sends.
// Capturing a directory has none, since its paths all exist and work must always be saved.
func CheckRepeats(r objects.Reader, what string, from, to objects.Snapshot) error {
	return repeats.CheckReceived(r, what, repeats.Pair{From: from.Files, To: to.Files})
}

// CheckPushedRepeats is [CheckRepeats] for each commit that a whole target brings and no label has.
func (l *Ledger) CheckPushedRepeats(ctx context.Context, target refs.Target) error {
	g := l.Graph(ctx)
	tip, err := graph.Peel(g.Objects(), target.Kind, target.ID)
	if err != nil || tip.Kind != objects.KindCommit {
		return err
	}
	known, err := l.labelledCommits(ctx)
	if err != nil {
		return err
	}
	for c, err := range g.Walk(graph.Range{Tips: []objects.ID{tip.ID}, Hidden: known}) {
		if err != nil {
			return err
		}
		parent, err := g.FirstParent(c.Commit)
		if err != nil {
			return err
		}
		from, to, err := objects.SnapshotsOf(g.Objects(), parent, c.Revision())
		if err != nil {
			return err
		}
		if err := CheckRepeats(g.Objects(), "commit "+c.ID.Short(), from, to); err != nil {
			return err
		}
	}
	return nil
}
