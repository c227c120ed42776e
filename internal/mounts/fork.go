package mounts

import (
	"context"

	"github.com/snap/snap/internal/checkpoint"
	"github.com/snap/snap/internal/fork"
	"github.com/snap/snap/internal/stage"
	"github.com/snap/snap/objects"
)

// addPrivate has the stage of a fork serve the private files of the checkpoint that it was made from.
func (m *Mount) addPrivate(ctx context.Context, c *stage.Config) error {
	if m.fork == nil || m.fork.Private.IsZero() {
		return nil
	}
	m.checkpoints = m.env.Checkpoints()
	main := c.Store
	both, err := m.checkpoints.Reader(ctx, main)
	if err != nil {
		return err
	}
	private, err := m.checkpoints.Reader(ctx, objects.NewOverlay(nil))
	if err != nil {
		return err
	}
	view, err := checkpoint.NewView(both, checkpoint.Checkpoint{Tree: m.fork.Private})
	if err != nil {
		return err
	}
	c.Store = both
	c.Private = &stage.Private{
		Files: view.Files.Root.ID,
		Holds: func(tree objects.ID) bool {
			has, _ := private.Has(objects.KindTree, tree) // Reading it reports any failure.
			return has
		},
		Relink: fork.Links{Origin: string(m.fork.OriginPath), Root: m.Dir}.Target,
	}
	return nil
}
