package graph

import (
	"container/heap"
	"context"
	"slices"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/objects"
)

// Between lists, parents first, the commits that tips lead to and held does not. It reads them as
// they are stored, without grafts, and goes no deeper than the oldest that it lists.
// The history of tips is read from source, and that of held from near, which may lack some of it.
func Between(ctx context.Context, source, near objects.Reader, tips, held []objects.ID) ([]Commit, error) {
	b := between{ctx: ctx, source: source, near: near, nodes: map[objects.ID]*walkNode{}, wanted: map[objects.ID]bool{}}
	b.queue.before = isHigher
	if err := b.add(withoutZeros(held), true); err != nil {
		return nil, err
	}
	if err := b.add(withoutZeros(tips), false); err != nil {
		return nil, err
	}
	var commits []Commit
	for len(b.wanted) > 0 {
		n := heap.Pop(&b.queue).(*walkNode)
		delete(b.wanted, n.ID)
		if !n.hidden {
			commits = append(commits, n.Commit)
		}
		if err := b.add(n.Parents, n.hidden); err != nil {
			return nil, err
		}
	}
	slices.Reverse(commits)
	return commits, nil
}

type between struct {
	ctx          context.Context
	source, near objects.Reader
	nodes        map[objects.ID]*walkNode
	queue        nodeHeap
	wanted       map[objects.ID]bool // queued, and not hidden
}

func (b *between) add(ids []objects.ID, hidden bool) error {
	r := b.source
	if hidden {
		r = b.near
	}
	for _, id := range ids {
		if n := b.nodes[id]; n != nil {
			if hidden && b.wanted[id] {
				n.hidden = true
				delete(b.wanted, id)
			}
			continue
		}
		c, err := objects.ReadCommit(r, id)
		if hidden && fault.Is[*objects.MissingError](err) {
			continue // The other store is ahead.
		}
		if err != nil {
			return err
		}
		b.nodes[id] = &walkNode{Commit: Commit{ID: id, Commit: c}, hidden: hidden}
		heap.Push(&b.queue, b.nodes[id])
		if !hidden {
			b.wanted[id] = true
		}
	}
	return b.ctx.Err()
}
