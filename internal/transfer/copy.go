package transfer

import (
	"context"
	"maps"
	"slices"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/report"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// Copy copies what tips need from one store into a batch of another, and counts the commits.
// It leaves out what common leads to, which the destination must hold whole. A local destination
// then checks what it got. A remote one is never asked for an object. task names the work.
func Copy(ctx context.Context, from, to *ledger.Ledger, b *pack.Batch, task string, tips, common []refs.Target) (int, error) {
	return newCopier(ctx, from, to, b, task).run(tips, common)
}

func (c *copier) run(tips, common []refs.Target) (int, error) {
	ctx, to, b := c.ctx, c.to, c.batch
	commits, grafts, err := c.plan(tips, common)
	if err == nil && c.screen != nil {
		err = c.screen.check(ctx, c.from.Graph(ctx), commits)
	}
	if err == nil {
		err = c.copyCommits(commits)
	}
	if to.Packs.IsRemote() {
		if err != nil {
			return 0, err
		}
	} else {
		// What has come is kept even after a failure, for the next attempt to build on.
		syncErr := b.Sync()
		if err != nil {
			return 0, err
		}
		if syncErr != nil {
			return 0, syncErr
		}
		if err := c.check(slices.AppendSeq(slices.Clone(tips), maps.Values(grafts))); err != nil {
			return 0, err
		}
	}
	for _, cut := range slices.SortedFunc(maps.Keys(grafts), objects.ID.Compare) {
		if err := to.Graft(ctx, b, cut, grafts[cut].ID); err != nil {
			return 0, err
		}
	}
	return len(commits), nil
}

// check fails unless what has come is whole. A lazy clone has hashed each commit, and leaves the rest until it is read.
func (c *copier) check(tips []refs.Target) error {
	if c.commitsOnly {
		return nil
	}
	return c.to.CheckReceived(c.ctx, c.batch, tips...)
}

// plan copies the tags among tips. It lists the commits to copy, parents first, and the replacement to log for each cut.
func (c *copier) plan(tips, common []refs.Target) ([]graph.Commit, map[objects.ID]refs.Target, error) {
	var wanted, held []objects.ID
	for _, t := range tips {
		if err := c.copyAll(objects.Part{Kind: t.Kind, ID: t.ID}); err != nil {
			return nil, nil, err
		}
		at, err := graph.Peel(c, t.Kind, t.ID)
		if err != nil {
			return nil, nil, err
		}
		if at.Kind == objects.KindCommit {
			wanted = append(wanted, at.ID)
		}
	}
	for _, t := range common {
		// A tag that cannot be read hides nothing.
		if at, _ := graph.Peel(c.near, t.Kind, t.ID); at.Kind == objects.KindCommit {
			held = append(held, at.ID)
		}
	}
	theirs, err := c.from.Grafts.Replacements(c.ctx)
	if err != nil {
		return nil, nil, err
	}
	var ours graph.Replacements
	if len(theirs) > 0 {
		ours, err = c.to.Grafts.Replacements(c.ctx)
		if err != nil {
			return nil, nil, err
		}
	}
	held = slices.AppendSeq(held, maps.Values(ours))

	// A replacement leads to more history, which may have cuts of its own.
	var commits []graph.Commit
	grafts := map[objects.ID]refs.Target{}
	cuts := ours.Cuts()
	for first := true; ; first = false {
		before := len(wanted)
		for _, cut := range cuts {
			offered := theirs[cut]
			if offered.IsZero() || offered == ours[cut] || !grafts[cut].IsZero() {
				continue
			}
			target, err := c.betterReplacement(offered, ours[cut])
			if err != nil {
				return nil, nil, err
			}
			if !target.IsZero() {
				grafts[cut] = target
				wanted = append(wanted, offered)
			}
		}
		if !first && len(wanted) == before {
			return commits, grafts, nil
		}
		commits, err = graph.Between(c.ctx, c, c.near, wanted, held)
		if err != nil {
			return nil, nil, err
		}
		cuts = nil
		for _, commit := range commits {
			if commit.Shallow {
				cuts = append(cuts, commit.ID)
			}
		}
	}
}

// betterReplacement is the source's replacement for a cut, unless the destination's present one knows as many parents.
func (c *copier) betterReplacement(offeredID, presentID objects.ID) (refs.Target, error) {
	offered, err := objects.ReadCommit(c, offeredID)
	if err != nil {
		return refs.Target{}, err
	}
	if !presentID.IsZero() {
		present, err := objects.ReadCommit(c.near, presentID)
		if fault.Is[*objects.MissingError](err) { // Only the remote has it, so it has joined that history itself.
			return refs.Target{}, nil
		}
		if err != nil || len(present.Parents) >= len(offered.Parents) {
			return refs.Target{}, err
		}
	}
	return refs.TargetOf(objects.Revision{Commit: offeredID, CA: offered.Snapshot}), nil
}

// copyCommits copies what each commit adds to its parents, and then the commits, side by side.
func (c *copier) copyCommits(commits []graph.Commit) error {
	withContent := commits
	if c.commitsOnly {
		withContent = nil
	}
	for _, commit := range withContent {
		var parents []objects.Part
		for _, id := range commit.Parents {
			parent, err := objects.ReadCommit(c, id)
			if err != nil {
				return err
			}
			parents = append(parents, objects.Part{Kind: objects.KindSnapshot, ID: parent.Snapshot})
		}
		if err := c.copySnapshot(commit.Snapshot, parents); err != nil {
			return err
		}
		if err := c.copyAll(objects.Part{Kind: objects.KindTree, ID: commit.Origin.Annex}); err != nil {
			return err
		}
		c.to.Report.Progress(report.Progress{Task: c.task, Commits: 1})
	}
	if err := c.flush(); err != nil {
		return err
	}
	for _, commit := range commits {
		if _, err := c.copyOne(objects.Part{Kind: objects.KindCommit, ID: commit.ID}); err != nil {
			return err
		}
	}
	return nil
}
