package stage

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/snap/snap/internal/ignore"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
)

// capture is one pass over what differs from a base.
type capture struct {
	*Tree
	*workdir.Filter
	ctx     context.Context
	store   objects.ReadWriter
	leftOut int // counts the paths that are in the tree and not in the capture
}

// Capture is [workdir.Dir.Capture]. It looks only at what has changed, and holds the tree still meanwhile.
func (t *Tree) Capture(ctx context.Context, store objects.ReadWriter, o workdir.Options) (workdir.Captured, error) {
	if err := t.joinAll(); err != nil {
		return workdir.Captured{}, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.captures++
	c := &capture{Tree: t, Filter: workdir.NewFilter(o, nil), ctx: ctx, store: store}
	files, err := c.dir(t.root, c.Enter(nil, "", objects.Entry{}), 0)
	if err != nil {
		return workdir.Captured{}, err
	}
	for n := range t.linked {
		for _, e := range n.names {
			c.Linked(e.path(), workdir.FileID{Inode: n.Ino})
		}
	}
	return c.Finish(store, files)
}

func (c *capture) dir(dir *node, scope *workdir.Scope, depth int) (objects.ID, error) {
	base := scope.Base.Subtree()
	if dir.settled == base || !dir.pinned && dir.stored.ID == base {
		return base, nil
	}
	scope.ReadRules = func(name string) ([]byte, error) {
		n, err := c.child(dir, name)
		if n == nil || n.kind() != objects.File {
			return nil, err
		}
		return io.ReadAll(io.LimitReader(c.wholeContent(n), ignore.MaxSize+1))
	}
	names := map[string]bool{}
	for name, child := range dir.children {
		if child == nil || child.pinned {
			names[name] = true
		}
	}
	stored := dir.stored.ID
	if dir.private {
		stored = objects.EmptyTree()
		entries, err := c.listing(dir.stored.ID)
		if err != nil {
			return base, err
		}
		for _, e := range entries {
			names[e.Name] = true
		}
	}
	err := objects.DiffDir(c.store, base, stored, func(name string, _, _ objects.Entry) error {
		names[name] = true
		return c.ctx.Err()
	})
	if err != nil {
		return base, err
	}
	entries, err := objects.ReadTree(c.store, base)
	if err != nil {
		return base, err
	}
	var edits []objects.Entry
	before := c.leftOut
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if !c.Reaches(scope, name) {
			c.leftOut++
			continue
		}
		was := objects.Search(entries, name)
		now, err := c.entry(dir, scope, name, was, depth)
		if err != nil {
			return base, err
		}
		now.Name = name
		if !now.Same(was) {
			edits = append(edits, now)
		}
	}
	tree := base
	if len(edits) > 0 {
		tree, err = objects.UpdateTree(c.store, base, edits)
	}
	if err == nil && c.leftOut == before && dir.pinned {
		dir.settled = tree
	}
	return tree, err
}

func (c *capture) entry(dir *node, scope *workdir.Scope, name string, base objects.Entry, depth int) (objects.Entry, error) {
	n, err := c.child(dir, name)
	if n == nil {
		return objects.Entry{}, err
	}
	var read bool
	var instead objects.Entry
	if !c.Reserved(scope, name) {
		read, instead = c.Decide(scope, name, n.kind(), base)
	}
	if read && n.isDir() && depth >= objects.MaxDepth {
		c.Skip(workdir.Skipped{Path: objects.Join(scope.Path, name), Reason: fmt.Sprintf("it is more than %d directories deep", objects.MaxDepth), Failed: true})
		read = false
		instead = base
	}
	if !read {
		c.leftOut++
		return instead, nil
	}
	mode := objects.Mode(n.Mode) & objects.ModeMask
	if c.config.ExecutableOnly {
		mode = mode.ExecutableOnly(n.kind())
	}
	if n.isDir() {
		sub := c.Enter(scope, name, base)
		tree, err := c.dir(n, sub, depth+1)
		if sub.Partial {
			c.leftOut++
		}
		return sub.Leave(tree, mode), err
	}
	blob, err := c.content(n, base)
	if n.kind() == objects.Symlink {
		return objects.SymlinkEntry(blob), err
	}
	return objects.FileEntry(blob, mode), err
}

func (c *capture) content(n *node, base objects.Entry) (blob objects.Blob, err error) {
	if blob, known := c.contentOf(n); known && (n.staged == nil && !n.private || c.Stored(c.store, blob, base)) {
		return blob, nil
	}
	if err := c.ctx.Err(); err != nil {
		return blob, err
	}
	all := c.wholeContent(n)
	if n.private || n.staged.limit == 0 {
		blob, err = objects.WriteBlob(c.store, all)
	} else {
		blob, err = objects.RewriteBlob(c.store, n.stored, all, n.staged.unchanged)
	}
	if err != nil {
		return blob, fmt.Errorf("capturing %q: %w", n.names[0].path(), err)
	}
	if n.staged != nil {
		n.staged.content = blob
		c.hashed[n] = true
	}
	return blob, nil
}

// contentOf returns the id of a file or symlink, unless it has been written since it was captured.
func (t *Tree) contentOf(n *node) (objects.Blob, bool) {
	if n.staged == nil {
		return n.stored, true
	}
	return n.staged.content, t.hashed[n]
}

// Settle hears that history now holds a snapshot, committed at the given time.
// The files that it has as they are here give up their staged bytes.
func (t *Tree) Settle(committed objects.Snapshot, at int64) error {
	return t.changeAndNotify(func() error {
		trees := map[*node]objects.ID{t.root: committed.Files}
		var entryAt func(e edge) objects.Entry
		entryAt = func(e edge) objects.Entry {
			if _, ok := trees[e.dir]; !ok && len(e.dir.names) > 0 {
				trees[e.dir] = entryAt(e.dir.names[0]).Subtree()
			}
			entries, _ := t.listing(trees[e.dir]) // What cannot be read stays staged.
			return objects.Search(entries, e.name)
		}
		var settled []*node
		for n := range t.hashed {
			if len(n.names) == 0 {
				continue
			}
			if e := entryAt(n.names[0]); e.Type == n.kind() && e.Blob() == n.staged.content {
				settled = append(settled, n)
			}
		}
		// Nanoseconds keep the order of writing, or make(1) would take an old output for current.
		slices.SortFunc(settled, func(a, b *node) int { return cmp.Compare(a.Mtime, b.Mtime) })
		var last int64
		for i, n := range settled {
			if i > 0 && n.Mtime > last {
				at++
			}
			last = n.Mtime
			n.stored = n.staged.content
			n.staged = nil
			n.private = false
			n.Mtime = at
			n.survey = nil
			n.surveyed = false
			n.holes = nil
			delete(t.hashed, n)
			t.journal.node(n)
			t.markStale(n, "")
		}
		if err := t.syncJournal(); err != nil {
			return err
		}
		for _, n := range settled {
			t.removeData(n)
		}
		return nil
	})
}
