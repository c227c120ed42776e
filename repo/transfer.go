package repo

import (
	"container/heap"
	"context"
	"maps"
	"slices"

	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// transfer copies what tips need from one store into a batch of another, and counts
// the commits. It leaves out what common leads to, which the destination must hold whole.
// A local destination then checks what it got. A remote one is never asked for an object.
func transfer(ctx context.Context, from, to *Store, b *pack.Batch, task string, tips, common []refs.Target) (int, error) {
	c := newCopier(ctx, from, to, b, task)
	commits, grafts, err := c.plan(tips, common)
	if err == nil {
		err = c.copyCommits(commits)
	}
	if !to.packs.IsRemote() {
		// What has come is kept even after a failure, for the next attempt to build on.
		if synced := b.Sync(); err == nil {
			err = synced
		}
		if err == nil {
			err = to.checkTargets(ctx, b, slices.AppendSeq(slices.Clone(tips), maps.Values(grafts))...)
		}
	}
	for _, cut := range slices.SortedFunc(maps.Keys(grafts), ID.Compare) {
		if err == nil {
			err = to.graft(ctx, b, cut, grafts[cut].ID)
		}
	}
	return len(commits), err
}

// plan copies the tags among tips. It lists the commits to copy, parents first, and the twin to log for each cut.
func (c *copier) plan(tips, common []refs.Target) (commits []Commit, grafts map[ID]refs.Target, err error) {
	var wanted, held []ID
	for _, t := range tips {
		id, err := c.copyTags(objects.Part{Kind: t.Kind, ID: t.ID})
		if err != nil {
			return nil, nil, err
		}
		wanted = append(wanted, id)
	}
	for _, t := range common {
		for t.Kind == objects.KindTag {
			tag, _ := objects.ReadTag(c.near, t.ID) // One that cannot be read hides nothing.
			t.Kind, t.ID = tag.Kind, tag.Target
		}
		if t.Kind == objects.KindCommit {
			held = append(held, t.ID)
		}
	}
	theirs, err := c.from.twins()
	var ours map[ID]ID
	if err == nil && len(theirs) > 0 {
		ours, err = c.to.twins()
	}
	held = slices.AppendSeq(held, maps.Values(ours))
	grafts = map[ID]refs.Target{}
	// A twin leads to more history, which may have cuts of its own.
	for cuts, listed := slices.Collect(maps.Keys(ours)), false; err == nil; listed = true {
		before := len(wanted)
		for _, cut := range cuts {
			if twin := theirs[cut]; !twin.IsZero() && twin != ours[cut] && grafts[cut].IsZero() {
				if target, err := c.betterTwin(cut, twin, ours[cut]); err != nil {
					return nil, nil, err
				} else if !target.IsZero() {
					grafts[cut], wanted = target, append(wanted, twin)
				}
			}
		}
		if listed && len(wanted) == before {
			break
		}
		commits, err = c.commitsBetween(wanted, held)
		cuts = cuts[:0]
		for _, commit := range commits {
			if commit.Shallow {
				cuts = append(cuts, commit.ID)
			}
		}
	}
	return commits, grafts, err
}

// betterTwin is the source's twin of a cut, unless the destination's present one knows as many parents.
func (c *copier) betterTwin(cut, twin, present ID) (refs.Target, error) {
	offered, err := objects.ReadCommit(c, twin)
	if err != nil {
		return refs.Target{}, err
	}
	if !present.IsZero() {
		if known, err := objects.ReadCommit(c.near, present); err != nil || len(known.Parents) >= len(offered.Parents) {
			if is[*objects.MissingError](err) { // Only the remote has it, so it has joined that history itself.
				err = nil
			}
			return refs.Target{}, err
		}
	}
	return Revision{twin, offered.Snapshot}.target(), nil
}

// copyTags copies a chain of tags with all it leads to but a commit, whose id it returns.
func (c *copier) copyTags(p objects.Part) (commit ID, err error) {
	switch p.Kind {
	case objects.KindCommit:
		return p.ID, nil
	case objects.KindTag:
	default:
		return commit, c.copyAll(p)
	}
	parts, err := c.copyOne(p)
	for i := 0; i < len(parts) && err == nil; i++ {
		var id ID
		id, err = c.copyTags(parts[i])
		if !id.IsZero() {
			commit = id
		}
	}
	return commit, err
}

// commitsBetween lists, parents first, the commits that tips lead to and held does not. It reads
// them as they are stored, without grafts, and goes no deeper than the oldest that it lists.
func (c *copier) commitsBetween(tips, held []ID) (commits []Commit, err error) {
	nodes := map[ID]*walkNode{}
	queue := nodeHeap{before: func(a, b *walkNode) bool { return a.Generation > b.Generation }}
	waiting := map[ID]bool{} // queued, and not hidden
	add := func(ids []ID, hidden bool) error {
		for _, id := range ids {
			if n := nodes[id]; n != nil || id.IsZero() {
				if hidden && waiting[id] {
					n.hidden = true
					delete(waiting, id)
				}
				continue
			}
			var r objects.Reader = c
			if hidden {
				r = c.near
			}
			commit, err := objects.ReadCommit(r, id)
			if hidden && is[*objects.MissingError](err) {
				continue // The remote is ahead.
			} else if err != nil {
				return err
			}
			nodes[id] = &walkNode{Commit: Commit{ID: id, Commit: commit}, hidden: hidden}
			heap.Push(&queue, nodes[id])
			if !hidden {
				waiting[id] = true
			}
		}
		return c.ctx.Err()
	}
	if err = add(held, true); err == nil {
		err = add(tips, false)
	}
	for err == nil && len(waiting) > 0 {
		n := heap.Pop(&queue).(*walkNode)
		delete(waiting, n.ID)
		if !n.hidden {
			commits = append(commits, n.Commit)
		}
		err = add(n.Parents, n.hidden)
	}
	slices.Reverse(commits)
	return commits, err
}

// copyCommits copies what each commit adds to its parents, and then the commits, side by side.
func (c *copier) copyCommits(commits []Commit) error {
	for _, commit := range commits {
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
		c.progress(Progress{Task: c.task, Commits: 1})
	}
	err := c.flush()
	for i := 0; i < len(commits) && err == nil; i++ {
		_, err = c.copyOne(objects.Part{Kind: objects.KindCommit, ID: commits[i].ID})
	}
	return err
}
