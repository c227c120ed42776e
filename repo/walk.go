package repo

import (
	"container/heap"
	"context"
	"iter"
	"slices"

	"github.com/snap/snap/objects"
)

// walk lists commits by date, yet children first, reading little beyond what it lists.
//
// A commit may be listed once all its children have been. They all have higher
// generations, so it is enough to explore down to its generation to count them.
type walk struct {
	ctx    context.Context
	store  *Store
	paths  []string
	hidden []ID

	nodes      map[ID]*walkNode
	unexplored nodeHeap
	ready      nodeHeap
}

type walkNode struct {
	Commit
	children int // explored and not yet listed
	hidden   bool
}

func (s *Store) newWalk(ctx context.Context, paths []string) *walk {
	return &walk{
		ctx: ctx, store: s, paths: paths, nodes: map[ID]*walkNode{},
		unexplored: nodeHeap{before: func(a, b *walkNode) bool { return a.Generation > b.Generation }},
		ready: nodeHeap{before: func(a, b *walkNode) bool {
			if order := a.Committer.When.Compare(b.Committer.When); order != 0 {
				return order > 0
			}
			return a.Generation > b.Generation
		}},
	}
}

// hide leaves out a commit and its ancestors.
func (w *walk) hide(id ID) { w.hidden = append(w.hidden, id) }

// from lists the history of tips, of which zero ids are ignored.
func (w *walk) from(tips ...ID) iter.Seq2[Commit, error] {
	return func(yield func(Commit, error) bool) {
		err := w.start(tips)
		for err == nil && w.ready.Len() > 0 {
			n := heap.Pop(&w.ready).(*walkNode)
			if err = w.explore(n.Generation); err == nil {
				err = w.release(n.Follows)
			}
			n.Follows = slices.DeleteFunc(n.Follows, func(id ID) bool { return w.nodes[id].hidden })
			if err != nil || !yield(n.Commit, nil) {
				break
			}
			delete(w.nodes, n.ID)
		}
		if err != nil {
			yield(Commit{}, err)
		}
	}
}

func (w *walk) start(tips []ID) error {
	if err := w.markHidden(w.hidden); err != nil {
		return err
	}
	tips, err := w.adopt(slices.DeleteFunc(tips, ID.IsZero))
	if err != nil {
		return err
	}
	return w.release(tips)
}

func (w *walk) node(id ID) (*walkNode, error) {
	if n := w.nodes[id]; n != nil {
		return n, nil
	}
	c, err := w.store.readCommit(id)
	if err != nil {
		return nil, err
	}
	n := &walkNode{Commit: Commit{ID: id, Commit: c}}
	w.nodes[id] = n
	heap.Push(&w.unexplored, n)
	return n, w.ctx.Err()
}

func (w *walk) markHidden(ids []ID) error {
	for _, id := range ids {
		n, err := w.node(id)
		if err != nil {
			return err
		}
		n.hidden = true
	}
	return nil
}

// adopt counts one more child for the nearest commit at or below each id that touches the paths.
func (w *walk) adopt(ids []ID) (shown []ID, err error) {
	for _, id := range ids {
		if id, err = w.nearest(id); err != nil {
			return nil, err
		}
		if id.IsZero() || slices.Contains(shown, id) {
			continue
		}
		n, err := w.node(id)
		if err != nil {
			return nil, err
		}
		n.children++
		shown = append(shown, id)
	}
	return shown, nil
}

// release undoes adopt, and queues the commits that have no child left.
func (w *walk) release(ids []ID) error {
	for _, id := range ids {
		n := w.nodes[id]
		if err := w.explore(n.Generation + 1); err != nil {
			return err
		}
		n.children--
		if n.children == 0 && !n.hidden {
			heap.Push(&w.ready, n)
		}
	}
	return nil
}

func (w *walk) explore(generation uint64) (err error) {
	for err == nil && w.unexplored.Len() > 0 && w.unexplored.nodes[0].Generation >= generation {
		if n := heap.Pop(&w.unexplored).(*walkNode); n.hidden {
			err = w.markHidden(n.Parents)
		} else {
			n.Follows, err = w.adopt(n.Parents)
		}
	}
	return err
}

// nearest skips the commits that left the paths as one of their parents had them,
// following that parent as git does. It returns zero if the paths never existed.
func (w *walk) nearest(id ID) (ID, error) {
	if len(w.paths) == 0 {
		return id, nil
	}
	c, entries, err := w.entries(id)
search:
	for err == nil {
		for _, parent := range c.Parents {
			next, theirs, failure := w.entries(parent)
			if err = failure; err != nil || slices.Equal(entries, theirs) {
				id, c = parent, next
				continue search
			}
		}
		if len(c.Parents) == 0 && !slices.ContainsFunc(entries, Entry.Exists) {
			return ID{}, nil
		}
		break
	}
	return id, err
}

func (w *walk) entries(id ID) (objects.Commit, []Entry, error) {
	c, err := w.store.readCommit(id)
	if err != nil {
		return c, nil, err
	}
	snapshot, err := objects.ReadSnapshot(w.store.packs, c.Snapshot)
	entries := make([]Entry, len(w.paths))
	for i := 0; i < len(entries) && err == nil; i++ {
		entries[i], err = objects.Lookup(w.store.packs, snapshot.Files, w.paths[i])
	}
	if err == nil {
		err = w.ctx.Err()
	}
	return c, entries, err
}

type nodeHeap struct {
	nodes  []*walkNode
	before func(a, b *walkNode) bool
}

func (h *nodeHeap) Len() int           { return len(h.nodes) }
func (h *nodeHeap) Less(i, j int) bool { return h.before(h.nodes[i], h.nodes[j]) }
func (h *nodeHeap) Swap(i, j int)      { h.nodes[i], h.nodes[j] = h.nodes[j], h.nodes[i] }
func (h *nodeHeap) Push(n any)         { h.nodes = append(h.nodes, n.(*walkNode)) }

func (h *nodeHeap) Pop() any {
	n := h.nodes[len(h.nodes)-1]
	h.nodes = h.nodes[:len(h.nodes)-1]
	return n
}
