package attrtree

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/snap/snap/objects"
)

// View reads a tree and its snapshot as one directory. It remembers what it has read, and is not safe for concurrent use.
type View struct {
	Root  Node
	store objects.Reader
	dirs  map[[2]objects.ID][]Node
}

// NewView returns the directory root, whose tracked paths are in the tree files. r must read both.
func NewView(r objects.Reader, root Node, files objects.ID) *View {
	root.Snapshot = objects.DirEntry(files, objects.ModeMask)
	return &View{Root: root, store: r, dirs: map[[2]objects.ID][]Node{}}
}

// Children lists what a directory holds, sorted by name. Anything else holds nothing.
func (v *View) Children(dir Node) ([]Node, error) {
	if !dir.IsDir() {
		return nil, nil
	}
	key := [2]objects.ID{dir.ID, dir.Snapshot.Subtree()}
	if nodes, known := v.dirs[key]; known {
		return nodes, nil
	}
	own, err := Read(v.store, dir.ID)
	if err != nil {
		return nil, err
	}
	tracked, err := objects.ReadTree(v.store, dir.Snapshot.Subtree())
	if err != nil {
		return nil, err
	}
	nodes := withTracked(own, tracked)
	v.dirs[key] = nodes
	return nodes, nil
}

// withTracked fills in the rows of tracked paths, and adds those that needed none.
func withTracked(own []Node, tracked []objects.Entry) []Node {
	if len(tracked) == 0 {
		return own
	}
	nodes := own
	for i := range own {
		if n := &own[i]; n.Class == Tracked {
			n.setTracked(objects.Search(tracked, n.Name))
		}
	}
	for _, e := range tracked {
		if Search(own, e.Name).Exists() {
			continue
		}
		n := Node{Name: e.Name, Class: Tracked, Type: e.Type, Attrs: Attrs{Mode: uint32(e.Mode)}}
		if e.Type == objects.Dir || e.Type == objects.Gitlink {
			n.Type = objects.Dir
			n.ID = objects.EmptyTree()
		}
		n.setTracked(e)
		nodes = append(nodes, n)
	}
	slices.SortFunc(nodes, func(a, b Node) int { return strings.Compare(a.Name, b.Name) })
	return nodes
}

func (n *Node) setTracked(e objects.Entry) {
	n.Snapshot = e
	if n.Type != objects.Dir {
		n.Size = e.Size
		n.ID = e.ID
	}
}

// Lookup returns what is at path, or nothing. Beneath a directory that could not be listed, every path is unsaved.
func (v *View) Lookup(path string) (Node, error) {
	n := v.Root
	if path == "" {
		return n, nil
	}
	for name := range strings.SplitSeq(path, "/") {
		if n.Class == Unsaved && n.Type == objects.Dir {
			return Node{Name: name, Class: Unsaved, Reason: n.Reason}, nil
		}
		children, err := v.Children(n)
		if err != nil {
			return Node{}, err
		}
		n = Search(children, name)
	}
	return n, nil
}

// Walk visits all that lies beneath the directory dir, which is at path. The visitor may return [objects.Skip] to stay out of one.
func (v *View) Walk(path string, dir Node, visit func(path string, n Node) error) error {
	children, err := v.Children(dir)
	if err != nil {
		return err
	}
	for _, n := range children {
		child := objects.Join(path, n.Name)
		err := visit(child, n)
		if errors.Is(err, objects.Skip) {
			continue
		}
		if err != nil {
			return err
		}
		if err := v.Walk(child, n, visit); err != nil {
			return err
		}
	}
	return nil
}

// Change is a path that differs between two views.
type Change struct {
	Path     string
	From, To Node
}

// Compare visits each path that differs, parents first. Unless withSnapshots is set, it looks only
// where the attribute trees differ, and so may pass over changes that only the snapshots hold.
func Compare(a, b *View, withSnapshots bool, visit func(Change) error) error {
	return comparison{a: a, b: b, withSnapshots: withSnapshots, same: Node.Same, visit: visit}.compare(Change{From: a.Root, To: b.Root})
}

// CompareFunc is [Compare] with the snapshots, for a caller that has its own idea of which nodes are the same.
func CompareFunc(a, b *View, same func(a, b Node) bool, visit func(Change) error) error {
	return comparison{a: a, b: b, withSnapshots: true, same: same, visit: visit}.compare(Change{From: a.Root, To: b.Root})
}

type comparison struct {
	a, b          *View
	withSnapshots bool
	same          func(a, b Node) bool
	visit         func(Change) error
}

func (c comparison) compare(here Change) error {
	from, to := here.From, here.To
	if !c.same(from, to) {
		if err := c.visit(here); err != nil {
			return err
		}
	}
	if from.Class == Unsaved && from.Type == objects.Dir || to.Class == Unsaved && to.Type == objects.Dir {
		return nil // What one side held is not known.
	}
	if subtree(from) == subtree(to) && (!c.withSnapshots || from.Snapshot.Subtree() == to.Snapshot.Subtree()) {
		return nil
	}
	olds, err := c.a.Children(from)
	if err != nil {
		return err
	}
	news, err := c.b.Children(to)
	if err != nil {
		return err
	}
	for len(olds)+len(news) > 0 {
		var next Change
		takeOld := len(news) == 0 || len(olds) > 0 && olds[0].Name <= news[0].Name
		takeNew := len(olds) == 0 || len(news) > 0 && news[0].Name <= olds[0].Name
		if takeOld {
			next.From = olds[0]
			olds = olds[1:]
		}
		if takeNew {
			next.To = news[0]
			news = news[1:]
		}
		if next.From == next.To {
			continue
		}
		next.Path = objects.Join(here.Path, cmp.Or(next.From.Name, next.To.Name))
		if err := c.compare(next); err != nil {
			return err
		}
	}
	return nil
}

func subtree(n Node) objects.ID {
	if !n.IsDir() || n.ID.IsZero() {
		return objects.EmptyTree()
	}
	return n.ID
}
