package checkpoint

import (
	"context"
	"errors"

	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/objects"
)

// weigh returns, for each action, the stored bytes that no action before it in the list has.
func (s *Store) weigh(ctx context.Context, actions []Action) ([]int64, error) {
	r := s.packs.Reader(ctx)
	live := s.packs.NewLive()
	defer live.Close()
	for i, a := range actions {
		if err := mark(ctx, r, live, a, uint32(i)); err != nil {
			return nil, err
		}
	}
	packs, err := r.List()
	if err != nil {
		return nil, err
	}
	sizes := make([]int64, len(actions))
	_, err = packs.Survey(ctx, live, false, func(use pack.Use, stored int64) { sizes[use.Owner] += stored })
	return sizes, err
}

// mark adds an action's objects to live. It passes over damage, which must not stop the store from shrinking.
func mark(ctx context.Context, r objects.Reader, live pack.Live, a Action, owner uint32) error {
	enter := func(p objects.Part) ([]objects.Part, error) {
		if marked, err := live.Has(p.ID); marked || err != nil {
			return nil, err
		}
		use := pack.Use{Kind: p.Kind, Size: uint32(p.Size), Owner: owner, Recent: true}
		if p.Kind == objects.KindChunk {
			return nil, live.Add(p.ID, use)
		}
		data, parts, err := graph.ReadParts(r, p)
		if graph.IsDamage(err) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		use.Size = uint32(len(data))
		return parts, errors.Join(live.Add(p.ID, use), ctx.Err())
	}
	for _, c := range a.Checkpoints() {
		if err := graph.Traverse(objects.Part{Kind: objects.KindTree, ID: c.Tree}, enter, nil); err != nil {
			return err
		}
	}
	return nil
}

type collectOptions struct {
	repack       bool
	all          bool // As in [TrimOptions].
	leaveNothing bool // As in [pack.Listing].
}

// collect deletes what no action leads to. Unless it may repack, it takes only whole packs, which needs no free space.
func (s *Store) collect(ctx context.Context, o collectOptions) error {
	r := s.packs.Reader(ctx)
	packs, err := r.List()
	if err != nil {
		return err
	}
	live := s.packs.NewLive()
	defer live.Close()
	catchUp := func() error {
		for a, err := range s.Actions("") {
			if err != nil {
				return err
			}
			if err := mark(ctx, r, live, a, 0); err != nil {
				return err
			}
		}
		return nil
	}
	if err := catchUp(); err != nil {
		return err
	}
	packs.LeaveNothing = o.leaveNothing
	survey, err := packs.Survey(ctx, live, o.all, func(pack.Use, int64) {})
	if err != nil {
		return err
	}
	collector := pack.Collector{
		Store:    s.packs,
		Live:     live,
		CatchUp:  catchUp,
		Forget:   func() error { return nil },
		Waiting:  func() {},
		Progress: s.Report.Bytes("trimming checkpoints"),
		Lenient:  true,
	}
	if err := collector.FreeDead(ctx, &survey); err != nil || !o.repack {
		return err
	}
	return collector.Repack(ctx, &survey)
}
