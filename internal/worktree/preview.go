package worktree

import (
	"context"

	"github.com/snap/snap/internal/checkpoint"
	"github.com/snap/snap/internal/undo"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
)

// Look returns the directory as it is now, for comparison with checkpoints, and a reader of them all. It stores
// nothing, so a file's content can be read only if some checkpoint has it, or else from the disk.
func (d *Dir) Look(ctx context.Context, s *checkpoint.Store, gitFolder string, whole bool) (checkpoint.View, objects.ReadWriter, error) {
	state, err := d.LoadForReading(ctx)
	if err != nil {
		return checkpoint.View{}, nil, err
	}
	stored, err := s.Reader(context.WithoutCancel(ctx), d.Ledger.Objects(context.WithoutCancel(ctx)))
	if err != nil {
		return checkpoint.View{}, nil, err
	}

	hashed := objects.NewHasher(stored)
	tracked, err := state.Tracked(hashed)
	if err != nil {
		return checkpoint.View{}, nil, err
	}
	kept, err := ReadPaths(d.folder.Ignored())
	if err != nil {
		return checkpoint.View{}, nil, err
	}
	now, err := d.Hash(ctx, hashed, workdir.Options{Base: tracked, Withhold: kept})
	if err != nil {
		return checkpoint.View{}, nil, err
	}
	if _, err := objects.WriteSnapshot(hashed, now.Snapshot); err != nil {
		return checkpoint.View{}, nil, err
	}
	scratch := objects.NewOverlay(hashed)
	c, err := s.Look(ctx, scratch, d.ID(), gitFolder, d.source(scratch, now, whole))
	if err != nil {
		return checkpoint.View{}, nil, err
	}
	view, err := checkpoint.NewView(scratch, c)
	return view, scratch, err
}

// PreviewRevert works out the private part of a revert, and changes nothing.
func (d *Dir) PreviewRevert(ctx context.Context, s *checkpoint.Store, u Undo) (Undone, error) {
	var undone Undone
	if len(u.Actions) == 0 || !d.takesCheckpoints() {
		return Undone{Expired: mattering(u.Actions)}, nil
	}
	var own checkpoint.Action
	u.describe(&own)
	now, scratch, err := d.Look(ctx, s, string(own.GitFolder), own.Uncommitted)
	if err != nil {
		return Undone{}, err
	}
	steps, err := stepsOf(scratch, u.Actions, own, &undone)
	if err != nil {
		return Undone{}, err
	}
	request := undo.Request{Steps: steps, Start: now, Now: now, Paths: u.Paths, Store: scratch, Preview: true}
	plan, err := d.planAroundWriters(request)
	if err != nil {
		return Undone{}, err
	}
	undone.addPlan(plan)
	undone.Edits = plan.Edits
	undone.Objects = scratch

	stretches, err := undo.GitSteps(steps, u.Paths)
	if err != nil {
		return Undone{}, err
	}
	for _, g := range stretches {
		outcome, err := g.Undo(ctx, undo.GitTarget{Dir: d.realFiles("reading"), Now: now, Store: scratch, DryRun: true})
		if err != nil {
			return Undone{}, err
		}
		undone.addGit(g.Folder, outcome)
	}
	return undone, nil
}
