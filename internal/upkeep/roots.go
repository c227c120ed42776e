package upkeep

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/snap/snap/internal/checkpoint"
	"github.com/snap/snap/internal/dirstate"
	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/stage"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// Keeper looks after one store.
type Keeper struct {
	Ledger      *ledger.Ledger
	Checkpoints *checkpoint.Store
	Retention   time.Duration // How long log entries last, unless a gc is told otherwise.
}

// root is an object that the store must hold whole.
type root struct {
	objects.Part
	current bool // A label or workspace is at it.
}

type rootList []root

func (l *rootList) add(kind objects.Kind, id objects.ID, current bool) {
	if p := (objects.Part{Kind: kind, ID: id}); graph.IsStored(p) {
		*l = append(*l, root{Part: p, current: current})
	}
}

func (l *rootList) addPosition(p dirstate.Position, current bool) {
	l.add(objects.KindCommit, p.Base.Commit, current)
	if s := p.Sequence; s != nil {
		l.add(objects.KindCommit, s.Original.Commit, false)
		l.add(objects.KindSnapshot, s.Before, false)
		for _, id := range s.Todo {
			l.add(objects.KindCommit, id, false)
		}
	}
	if m := p.Merge; m != nil {
		l.add(objects.KindCommit, m.Picked, false)
		l.add(objects.KindCommit, m.Theirs.Commit, false)
		l.add(objects.KindCommit, m.BeforeBase.Commit, false)
		l.add(objects.KindSnapshot, m.Staged, false)
		l.add(objects.KindSnapshot, m.Before, false)
		l.add(objects.KindSnapshot, m.Versions, false)
	}
}

// roots lists all that the logs and workspaces name, less what x would forget, and counts what it would.
// Whatever adds to that does so with a batch open.
func (k Keeper) roots(ctx context.Context, x refs.Expiry) (all rootList, expired int, err error) {
	l := k.Ledger
	for _, space := range [...]refs.Space{refs.Labels, refs.Tags, refs.System, refs.Remotes} {
		heads, err := l.Refs.List(ctx, space)
		if err != nil {
			return nil, 0, err
		}
		for _, head := range heads {
			l.Folder.Disk.Point("root-listed")
			n, err := all.addLog(l.Refs.Log(ctx, head.Ref), x)
			if err != nil {
				return nil, 0, err
			}
			expired += n
		}
	}
	err = l.Spans.Each(func(r ledger.SpanRecord) {
		if outlives(r, x) {
			all.add(objects.KindCommit, r.Commit, false)
		} else {
			expired++
		}
	})
	if err != nil {
		return nil, 0, err
	}
	workspaces, err := l.Folder.Workspaces()
	if err != nil {
		return nil, 0, err
	}
	for _, w := range workspaces {
		if err := all.addWorkspace(w, l.Report.Warn); err != nil {
			return nil, 0, err
		}
	}
	k.addCheckpoints(ctx, &all, x)
	return all, expired, nil
}

// addCheckpoints adds the snapshots that this user's checkpoints go with. Another user's gc does not know
// of them, so one may be gone. Nor must a damaged private store stop any work on the main one.
func (k Keeper) addCheckpoints(ctx context.Context, all *rootList, x refs.Expiry) {
	if k.Checkpoints == nil {
		return
	}
	snapshots, _ := k.Checkpoints.Snapshots(x.Until)
	for _, id := range snapshots {
		if found, _ := k.Ledger.Objects(ctx).Has(objects.KindSnapshot, id); found {
			all.add(objects.KindSnapshot, id, false)
		}
	}
}

func (l *rootList) addLog(log iter.Seq2[refs.Entry, error], x refs.Expiry) (expired int, err error) {
	isHead := true
	for e, err := range log {
		if err != nil {
			return 0, err
		}
		if e, kept := x.Apply(e, isHead); kept {
			for _, t := range e.Held() {
				l.add(t.Kind, t.ID, isHead && e.Ref.Space == refs.Labels && t == e.To)
			}
		} else {
			expired++
		}
		isHead = false
	}
	return expired, nil
}

func outlives(r ledger.SpanRecord, x refs.Expiry) bool {
	return x.Until.IsZero() || r.End.After(x.Until)
}

func (l *rootList) addWorkspace(w layout.Workspace, warn func(string)) error {
	state, found, err := dirstate.LogOf(w, warn).Read()
	if err != nil || !found {
		return err
	}
	l.addPosition(state.Position, true)
	if p := state.Previous; p != nil && p.Label == "" { // Going back to a label goes to its head.
		l.addPosition(*p, false)
	}
	if r := state.Intent; r != nil {
		l.add(objects.KindSnapshot, r.From, false)
		l.add(objects.KindSnapshot, r.To, false)
		l.addPosition(r.Next, false)
	}
	if f := state.Fork; f != nil {
		l.add(objects.KindCommit, f.Start.Commit, false)
	}
	if b := state.Bisect; b != nil {
		l.addPosition(b.Back, false)
		for _, id := range slices.Concat(b.Good, b.Skipped, []objects.ID{b.Bad}) {
			l.add(objects.KindCommit, id, false)
		}
	}
	for _, open := range state.Spans {
		l.add(objects.KindCommit, open.Earlier.Commit, false)
		l.add(objects.KindCommit, open.Committed.Commit, false)
	}
	staged, err := stage.Roots(w.Stage())
	for _, part := range staged {
		if graph.IsStored(part) {
			*l = append(*l, root{Part: part, current: true})
		}
	}
	return err
}
