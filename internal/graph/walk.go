package graph

import (
	"container/heap"
	"errors"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/snap/snap/objects"
)

// Range is a part of history. Zero ids in it are ignored.
type Range struct {
	Tips   []objects.ID
	Hidden []objects.ID // These and their ancestors are left out.
	Paths  []string     // If there are any, only the commits that changed one of them count.
	// Match, if set, picks the files that count among those.
	Match func(path string) bool
	// FirstParent follows no other parent of a merge. History ends at a commit from before Since.
	FirstParent bool
	Since       time.Time
}

// Walk lists commits newest first, and never before their children. It reads little beyond what it lists.
func (g Graph) Walk(r Range) iter.Seq2[Commit, error] {
	return func(yield func(Commit, error) bool) {
		w := &walk{graph: g, Range: r, nodes: map[objects.ID]*walkNode{}, views: map[objects.ID]view{}, found: map[step]objects.Entry{}}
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
	graph Graph
	Range
	views      map[objects.ID]view
	found      map[step]objects.Entry // Most commits share their folders with the next.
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
			n.Follows, err = w.hold(w.followed(n.Parents))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *walk) followed(parents []objects.ID) []objects.ID {
	if w.FirstParent {
		return parents[:min(len(parents), 1)]
	}
	return parents
}

// nearest skips the commits that left the paths as one of their parents had them,
// following that parent as git does. It returns zero if the paths never existed, or if history ends.
func (w *walk) nearest(id objects.ID) (objects.ID, error) {
	if len(w.Paths) == 0 && w.Match == nil && w.Since.IsZero() {
		return id, nil
	}
	var skipped []objects.ID
	for !id.IsZero() {
		next, err := w.skip(id)
		if err != nil {
			return objects.ID{}, err
		}
		if next == id {
			break
		}
		skipped = append(skipped, id)
		id = next
	}
	for _, from := range skipped {
		v := w.views[from]
		v.leadsTo = &id
		w.views[from] = v
	}
	return id, nil
}

// skip returns the commit that stands for id in the walk: itself, an ancestor or none.
func (w *walk) skip(id objects.ID) (objects.ID, error) {
	v, err := w.view(id)
	switch {
	case err != nil || v.isTooOld:
		return objects.ID{}, err
	case v.leadsTo != nil:
		return *v.leadsTo, nil
	case len(w.Paths) == 0 && w.Match == nil:
		return id, nil
	}
	parents := w.followed(v.parents)
	if len(parents) == 0 {
		parents = []objects.ID{{}}
	}
	for _, parent := range parents {
		theirs, err := w.view(parent)
		if err != nil {
			return objects.ID{}, err
		}
		if same, err := w.agree(v, theirs); err != nil || same {
			return parent, err
		}
	}
	return id, nil
}

// view is what a walk that is limited needs to know of a commit.
type view struct {
	parents  []objects.ID
	isTooOld bool
	files    objects.ID
	entries  []objects.Entry // At each of the paths.
	leadsTo  *objects.ID     // Set once it has been skipped.
}

// view takes the zero id for a commit with no files.
func (w *walk) view(id objects.ID) (view, error) {
	v, isKnown := w.views[id]
	if isKnown {
		return v, nil
	}
	v.files = objects.EmptyTree()
	if !id.IsZero() {
		c, err := w.graph.Read(id)
		if err != nil {
			return view{}, err
		}
		snapshot, err := objects.ReadSnapshot(w.graph.objects, c.Snapshot)
		if err != nil {
			return view{}, err
		}
		v = view{parents: c.Parents, isTooOld: c.Committer.When.Before(w.Since), files: snapshot.Files}
	}
	for _, path := range w.Paths {
		e, err := w.lookUp(v.files, path)
		if err != nil {
			return view{}, err
		}
		v.entries = append(v.entries, e)
	}
	w.views[id] = v
	return v, w.graph.ctx.Err()
}

// step is a name in a tree.
type step struct {
	tree objects.ID
	name string
}

// lookUp is [objects.Lookup], and reads no tree twice for one name.
func (w *walk) lookUp(root objects.ID, path string) (e objects.Entry, err error) {
	if path == "" {
		return objects.Lookup(w.graph.objects, root, path)
	}
	for name := range strings.SplitSeq(path, "/") {
		at := step{tree: root, name: name}
		var isKnown bool
		e, isKnown = w.found[at]
		if !isKnown {
			e, err = objects.Lookup(w.graph.objects, root, name)
			if err != nil {
				return objects.Entry{}, err
			}
			w.found[at] = e
		}
		root = e.Subtree()
	}
	return e, nil
}

var errDiffers = errors.New("a file that counts differs")

// agree reports whether two commits are the same in all that counts.
func (w *walk) agree(a, b view) (bool, error) {
	isSame := slices.Equal(a.entries, b.entries)
	if w.Match == nil || isSame && len(w.Paths) > 0 {
		return isSame, nil
	}
	err := objects.EachChange(w.graph.objects, a.files, b.files, w.Paths, func(c objects.Change) error {
		if w.Match(c.Path) {
			return errDiffers
		}
		return nil
	})
	if errors.Is(err, errDiffers) {
		return false, nil
	}
	return true, err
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
