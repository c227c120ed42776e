package stage

import (
	"fmt"
	"slices"
	"strings"

	"github.com/snap/snap/objects"
)

// The hard links of the snapshot that a tree starts as cost nothing until they are used.
//
//  1. At first the journal only names the snapshot's links object.
//  2. Before any name of a group is looked at, the group is joined: all its names are led to
//     one node, which then stays in memory. That is not journalled, since it can be done again.
//  3. If that node changes, it is pinned with all its names, like any other.
//  4. Groups are listed by path. So before a stored directory moves, or another snapshot is
//     applied, every group is pinned, and the journal stops naming the links object.

// linkTable is a snapshot's groups.
type linkTable struct {
	id      objects.ID
	root    objects.ID // the tree that the paths are in
	groups  objects.Links
	groupOf map[string]int
}

// loadLinks returns the groups that the journal lacks, or nil if it lacks none.
func (t *Tree) loadLinks() (*linkTable, error) {
	t.mu.Lock()
	table := t.links
	id := t.unrecordedLinks
	root := t.root.stored.ID
	t.mu.Unlock()
	if table != nil || id.IsZero() {
		return table, nil
	}
	groups, err := objects.ListLinks(t.config.Store, id)
	if err != nil {
		return nil, err
	}
	table = &linkTable{id: id, root: root, groups: groups, groupOf: make(map[string]int, 2*len(groups))}
	for i, group := range groups {
		for _, path := range group {
			table.groupOf[path] = i
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.unrecordedLinks.IsZero() {
		t.links = table
	}
	return table, nil
}

// joinNames joins the groups that some entries of the directory at path belong to.
func (t *Tree) joinNames(path string, entries []objects.Entry) error {
	table, err := t.loadLinks()
	if table == nil {
		return err
	}
	seen := map[int]bool{}
	for _, e := range entries {
		i, linked := table.groupOf[objects.Join(path, e.Name)]
		if !linked || seen[i] {
			continue
		}
		seen[i] = true
		if err := t.join(table, table.groups[i]); err != nil {
			return err
		}
	}
	return nil
}

// joinAll joins every group.
func (t *Tree) joinAll() error {
	t.mu.Lock()
	done := t.allJoined
	t.mu.Unlock()
	table, err := t.loadLinks()
	if done || table == nil {
		return err
	}
	for _, group := range table.groups {
		if err := t.join(table, group); err != nil {
			return err
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.allJoined = true
	return nil
}

// join leads the names of a group to one node, unless that has been done. It is called without the lock.
func (t *Tree) join(table *linkTable, group []string) error {
	var first objects.Entry
	for i, path := range group {
		e, err := t.fetchPath(table.root, path)
		if err != nil {
			return err
		}
		if i == 0 {
			first = e
		}
		if e.Type != objects.File || !e.Same(first) {
			return &objects.CorruptError{Kind: objects.KindLinks, ID: table.id, Reason: fmt.Sprintf("%q is not the same file as the rest of its group", path)}
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.unrecordedLinks.IsZero() {
		return nil
	}
	edges := make([]edge, len(group))
	for i, path := range group {
		e, err := t.edgeAt(path)
		if e.dir == nil {
			return err // The directory was emptied and removed, so the group has been joined.
		}
		if _, joined := e.dir.children[e.name]; joined {
			return nil
		}
		e.dir.remember()
		edges[i] = e
	}
	n, err := t.child(edges[0].dir, edges[0].name)
	if n == nil {
		return err
	}
	for _, e := range edges[1:] {
		n.addName(e)
	}
	for _, e := range edges {
		e.dir.remember()
		e.dir.put(e.name, n)
	}
	t.linked[n] = true
	return nil
}

// recordLinks puts every group in the journal. [Tree.joinAll] must have been called.
func (t *Tree) recordLinks() {
	if t.unrecordedLinks.IsZero() {
		return
	}
	for n := range t.linked {
		t.pin(n)
	}
	t.unrecordedLinks = objects.ID{}
	t.links = nil
	t.journal.links(t.unrecordedLinks)
}

// relink makes each hard-link group of to one node, and splits the groups of from
// that it lacks. Every such node is pinned, so a name that loads lazily is never a link to another.
func (t *Tree) relink(from, to objects.Snapshot) error {
	before, err := objects.ReadLinks(t.config.Store, from)
	if err != nil {
		return err
	}
	after, err := objects.ReadLinks(t.config.Store, to)
	if err != nil {
		return err
	}
	kept := map[string][]string{}
	for _, group := range after {
		kept[group[0]] = group
	}
	same := map[string]bool{}
	for _, group := range before {
		same[group[0]] = slices.Equal(group, kept[group[0]])
		if same[group[0]] {
			continue
		}
		for _, path := range group {
			if err := t.share(to, []string{path}, true); err != nil {
				return err
			}
		}
	}
	for _, group := range after {
		if err := t.share(to, group, !same[group[0]]); err != nil {
			return err
		}
	}
	return nil
}

// share makes paths the names of one node, leaving out any that does not hold what s says.
// Unless exclusive is set, a node that has them all already may keep others, such as ignored ones.
func (t *Tree) share(s objects.Snapshot, paths []string, exclusive bool) error {
	want, err := t.storedEntry(s.Files, paths[0])
	if err != nil || want.Type != objects.File {
		return err
	}
	var nodes []*node
	var edges []edge
	for _, path := range paths {
		e, err := t.edgeAt(path)
		if err != nil {
			return err
		}
		if e.dir == nil {
			continue
		}
		n, err := t.child(e.dir, e.name)
		if err != nil {
			return err
		}
		if n == nil {
			continue
		}
		if content, known := t.contentOf(n); known && content == want.Blob() && n.kind() == objects.File {
			t.pin(n)
			nodes = append(nodes, n)
			edges = append(edges, e)
		}
	}
	if len(nodes) == 0 || (!exclusive || len(nodes[0].names) == len(nodes)) && len(slices.Compact(slices.Clone(nodes))) == 1 {
		return nil
	}
	shared := t.freshNode(want)
	shared.Mtime = nodes[0].Mtime
	for i, n := range nodes {
		t.detach(edges[i], n)
		t.markStale(n, "")
		t.place(edges[i], shared)
	}
	for _, n := range nodes {
		t.free(n)
	}
	return nil
}

// storedEntry is [objects.Lookup] through the cache of listings.
func (t *Tree) storedEntry(root objects.ID, path string) (objects.Entry, error) {
	e := objects.DirEntry(root, objects.ModeMask)
	for name := range strings.SplitSeq(path, "/") {
		entries, err := t.listing(e.Subtree())
		if err != nil {
			return objects.Entry{}, err
		}
		e = objects.Search(entries, name)
	}
	return e, nil
}

// manyNames is how many names a node has before it indexes them.
const manyNames = 16

func (n *node) addName(e edge) {
	n.names = append(n.names, e)
	switch {
	case n.nameIndex != nil:
		n.nameIndex[e] = len(n.names) - 1
	case len(n.names) > manyNames:
		n.nameIndex = map[edge]int{}
		for i, name := range n.names {
			n.nameIndex[name] = i
		}
	}
}

// removeName moves the last name into the gap, so it takes the same time however many there are.
func (n *node) removeName(e edge) {
	i, indexed := n.nameIndex[e]
	if !indexed {
		i = slices.Index(n.names, e)
	}
	last := len(n.names) - 1
	n.names[i] = n.names[last]
	if indexed {
		n.nameIndex[n.names[i]] = i
		delete(n.nameIndex, e)
	}
	n.names = slices.Delete(n.names, last, last+1)
}
