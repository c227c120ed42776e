package graph

import (
	"container/heap"
	"iter"
	"slices"

	"github.com/snap/snap/objects"
)

// Range is a part of history. Zero ids in it are ignored.
type Range struct {
	Tips   []objects.ID
	Hidden []objects.ID // These and their ancestors are left out.
	Paths  []string     // If there are any, only the commits that changed one of them count.
}

// Walk lists commits newest first, and never before their children. It reads little beyond what it lists.
func (g Graph) Walk(r Range) iter.Seq2[Commit, error] {
	return func(yield func(Commit, error) bool) {
		w := &walk{graph: g, paths: r.Paths, nodes: map[objects.ID]*walkNode{}}
		w.unexplored.before = isHigher
		w.ready.before = isNewer
		if err := w.run(r, yield); err != nil {
			yield(Commit{}, err)
		}
	}
}

// Count is how many commits [Graph.Walk] would list.
func (g Graph) Count(r Range) (int, error) {
	n := 0
	for _, err := range g.Walk(r) {
		if err != nil {
			return 0, err
		}
		n++
	}
	return n, nil
}

// walk is the state of one listing.
//
// A commit may be listed once all its children have been. They all have higher
// generations, so it is enough to explore down to its generation to count them.
type walk struct {
	graph      Graph
	paths      []string
	nodes      map[objects.ID]*walkNode
	unexplored nodeHeap
	ready      nodeHeap
}

type walkNode struct {
	Commit
	children int // explored and not yet listed
	hidden   bool
}

func isHigher(a, b *walkNode) bool { return a.Generation > b.Generation }

func isNewer(a, b *walkNode) bool {
	if order := a.Committer.When.Compare(b.Committer.When); order != 0 {
		return order > 0
	}
	return isHigher(a, b)
}

func withoutZeros(ids []objects.ID) []objects.ID {
	return slices.DeleteFunc(slices.Clone(ids), objects.ID.IsZero)
}

func (w *walk) run(r Range, yield func(Commit, error) bool) error {
	if err := w.hide(withoutZeros(r.Hidden)); err != nil {
		return err
	}
	tips, err := w.hold(withoutZeros(r.Tips))
	if err != nil {
		return err
	}
	if err := w.release(tips); err != nil {
		return err
	}
	for w.ready.Len() > 0 {
		n := heap.Pop(&w.ready).(*walkNode)
		if err := w.explore(n.Generation); err != nil {
			return err
		}
		if err := w.release(n.Follows); err != nil {
			return err
		}
		n.Follows = slices.DeleteFunc(n.Follows, func(id objects.ID) bool { return w.nodes[id].hidden })
		if !yield(n.Commit, nil) {
			return nil
		}
		delete(w.nodes, n.ID)
	}
	return nil
}

func (w *walk) node(id objects.ID) (*walkNode, error) {
	if n := w.nodes[id]; n != nil {
		return n, nil
	}
	c, err := w.graph.Read(id)
	if err != nil {
		return nil, err
	}
	n := &walkNode{Commit: Commit{ID: id, Commit: c}}
	w.nodes[id] = n
	heap.Push(&w.unexplored, n)
	return n, w.graph.ctx.Err()
}

func (w *walk) hide(ids []objects.ID) error {
	for _, id := range ids {
		n, err := w.node(id)
		if err != nil {
			return err
		}
		n.hidden = true
	}
	return nil
}

// hold counts one more child for the nearest commit at or below each id that touches the paths.
func (w *walk) hold(ids []objects.ID) (held []objects.ID, err error) {
	for _, id := range ids {
		id, err := w.nearest(id)
		if err != nil {
			return nil, err
		}
		if id.IsZero() || slices.Contains(held, id) {
			continue
		}
		n, err := w.node(id)
		if err != nil {
			return nil, err
		}
		n.children++
		held = append(held, id)
	}
	return held, nil
}

// release undoes hold, and queues the commits that have no child left.
func (w *walk) release(ids []objects.ID) error {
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

// explore reads the parents of every known commit of that generation or above.
func (w *walk) explore(generation uint64) error {
	for w.unexplored.Len() > 0 && w.unexplored.nodes[0].Generation >= generation {
		n := heap.Pop(&w.unexplored).(*walkNode)
		var err error
		if n.hidden {
			err = w.hide(n.Parents)
		} else {
			n.Follows, err = w.hold(n.Parents)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// nearest skips the commits that left the paths as one of their parents had them,
// following that parent as git does. It returns zero if the paths never existed.
func (w *walk) nearest(id objects.ID) (objects.ID, error) {
	if len(w.paths) == 0 {
		return id, nil
	}
	c, entries, err := w.entries(id)
	if err != nil {
		return objects.ID{}, err
	}
search:
	for {
		for _, parentID := range c.Parents {
			parent, theirs, err := w.entries(parentID)
			if err != nil {
				return objects.ID{}, err
			}
			if slices.Equal(entries, theirs) {
				id = parentID
				c = parent
				continue search
			}
		}
		if len(c.Parents) == 0 && !slices.ContainsFunc(entries, objects.Entry.Exists) {
			return objects.ID{}, nil
		}
		return id, nil
	}
}

// entries reads a commit, and what it has at each of the paths.
func (w *walk) entries(id objects.ID) (objects.Commit, []objects.Entry, error) {
	c, err := w.graph.Read(id)
	if err != nil {
		return objects.Commit{}, nil, err
	}
	snapshot, err := objects.ReadSnapshot(w.graph.objects, c.Snapshot)
	if err != nil {
		return objects.Commit{}, nil, err
	}
	entries := make([]objects.Entry, len(w.paths))
	for i, path := range w.paths {
		entries[i], err = objects.Lookup(w.graph.objects, snapshot.Files, path)
		if err != nil {
			return objects.Commit{}, nil, err
		}
	}
	return c, entries, w.graph.ctx.Err()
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
