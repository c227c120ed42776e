package worktree

import (
	"context"
	"errors"
	"slices"

	"github.com/snap/snap/internal/checkpoint"
	"github.com/snap/snap/internal/home"
	"github.com/snap/snap/internal/rawjson"
	"github.com/snap/snap/internal/words"
)

// recordActions takes the cut's checkpoint, and logs what each share changed. A failure only costs the undoing of private files.
// With uncommitted, the checkpoint holds the tracked files too.
func (c *cut) recordActions(ctx context.Context, uncommitted bool) {
	if !c.tx.dir.takesCheckpoints() {
		return
	}
	c.template.Uncommitted = uncommitted
	if err := c.takeAndRecord(ctx); err != nil {
		c.checkpoint = checkpoint.Checkpoint{}
		c.recorded.Private = checkpoint.Changes{}
		c.recorded.Checkpointed = false
		c.tx.closeWriter()
		c.tx.warnNoCheckpoint(err)
	}
}

var errNoEarlierCheckpoint = errors.New("the one from before this action is missing")

func (c *cut) takeAndRecord(ctx context.Context) error {
	tx := c.tx
	w, err := tx.openWriter(ctx)
	if err != nil {
		return err
	}
	if !c.open[len(c.open)-1].Checkpointed || w.Last().IsZero() { // It could not be taken, or an action has deleted it.
		return errNoEarlierCheckpoint
	}
	if c.template.Before.IsZero() {
		c.template.Before = w.Last()
	}
	c.template.GitFolder = w.LastGitFolder()
	whole := c.template
	whole.Run = rawjson.String(c.suspectedRun())
	taken, err := tx.take(ctx, whole, c.now)
	if err != nil {
		return err
	}
	c.checkpoint = taken.Checkpoint
	c.template.After = taken.Checkpoint
	c.actions = nil
	for _, s := range c.shares {
		if len(s.Owners) != 1 || !c.isEnding(s.Owners[0]) {
			if err := c.addPart(ctx, s); err != nil {
				return err
			}
		}
	}
	for _, open := range c.ending.spans.Writers() {
		if err := c.addEnd(ctx, open.ID()); err != nil {
			return err
		}
	}
	for i, a := range c.actions {
		a.Continued = i < len(c.actions)-1
		if err := w.Record(ctx, a); err != nil {
			return err
		}
	}
	tx.dir.folder.Disk.Point("action-ended")
	return nil
}

// describe gives an action the cut's checkpoints and a share's paths, and returns what it changed.
func (c *cut) describe(ctx context.Context, a *checkpoint.Action, s *share) (checkpoint.Changes, error) {
	if a.After.IsZero() { // Otherwise a process died after it had logged this end, which now goes further.
		a.Before = c.template.Before
	}
	a.After = c.template.After
	a.Base = c.template.Base
	a.Expired = false
	a.Uncommitted = c.template.Uncommitted
	if s == nil { // It has no share in this cut.
		a.Only = []rawjson.String{checkpoint.NoPath}
		return checkpoint.Changes{}, nil
	}
	a.Only = rawjson.Strings(s.Only)
	a.Except = rawjson.Strings(s.Except)
	a.Commits = s.commits && !a.Uncommitted
	a.GitWrote = c.template.GitWrote && s == c.rest()
	changes, err := c.tx.changesOf(ctx, *a)
	a.Summary = changes.Summary()
	return changes, err
}

// addPart adds a share that is no ending span's own, if it changed anything.
func (c *cut) addPart(ctx context.Context, s *share) error {
	a := c.template
	a.After = checkpoint.Checkpoint{}
	a.ID = home.NewID()
	a.Name = rawjson.String(words.Title(s.message))
	a.Doubt = s.doubt
	if s.span == nil {
		a.Kind = checkpoint.Unowned
	} else {
		a.Run = rawjson.String(s.span.Run)
		a.Span = s.span.ID
		a.Began = s.span.Start
	}
	if len(s.Owners) == 1 {
		a.Key = c.open.Find(s.Owners[0]).Key
	}
	changes, err := c.describe(ctx, &a, s)
	if err != nil || !a.Commits && len(changes.Files)+len(changes.Git) == 0 {
		return err
	}
	s.matters = a.Summary.Matters()
	if s.matters && slices.Contains(s.Owners, c.recorded.Span.ID) {
		c.recorded.Shared = true
	}
	c.actions = append(c.actions, a)
	return nil
}

// addEnd ends the action that a span began with.
func (c *cut) addEnd(ctx context.Context, id string) error {
	a, err := c.tx.action(id)
	if err != nil {
		return err
	}
	if a.ID == "" {
		return errNoEarlierCheckpoint
	}
	var own *share
	if i := slices.IndexFunc(c.shares, func(s *share) bool { return s.isOf(id) }); i >= 0 {
		own = c.shares[i]
	}
	changes, err := c.describe(ctx, &a, own)
	if err != nil {
		return err
	}
	if id == c.recorded.Span.ID {
		c.recorded.Private = changes
		c.recorded.Checkpointed = true
	}
	c.actions = append(c.actions, a)
	return nil
}
