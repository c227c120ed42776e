package stage

import (
	"context"

	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
)

// Obstacles is [workdir.Dir.Obstacles].
func (t *Tree) Obstacles(r objects.Reader, from, to objects.Snapshot) ([]string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return workdir.FindObstacles(r, from, to, func(path string) (found, isDir bool) {
		n, _ := t.find(path) // Apply reports what cannot be read.
		return n != nil, n != nil && n.isDir()
	})
}

// Apply is [workdir.Dir.Apply], in one step and with no content read. A replaced
// file is a new node with the present time, as it would be in a real directory.
func (t *Tree) Apply(_ context.Context, r objects.Reader, from, to objects.Snapshot) (skipped []workdir.Skipped, err error) {
	if err := t.joinAll(); err != nil {
		return nil, err
	}
	var removed []*node
	remove := func(e edge, n *node) {
		t.unlink(e, n)
		t.markStale(e.dir, e.name)
		t.markStale(n, "")
		removed = append(removed, n)
	}
	var apply func(dir *node, from, to objects.ID) error
	apply = func(dir *node, from, to objects.ID) error {
		return objects.DiffDir(r, from, to, func(name string, was, want objects.Entry) error {
			e := edge{dir, name}
			n, err := t.child(dir, name)
			if err != nil {
				return err
			}
			wantsDir := want.Type == objects.Dir || want.Type == objects.Gitlink
			switch {
			case n == nil:
			case n.isDir():
				if !n.pinned && !wantsDir && n.stored.ID == was.Subtree() && n.refs == 0 && len(n.children) == 0 {
					remove(e, n)
					break
				}
				if err := apply(n, was.Subtree(), want.Subtree()); err != nil {
					return err
				}
				if wantsDir {
					t.chmod(n, modeOf(want))
					return nil
				}
				empty, err := t.isEmpty(n)
				if err != nil {
					return err
				}
				if empty {
					remove(e, n)
				}
			default:
				if content, known := t.contentOf(n); known && content == was.Blob() && n.kind() == was.Type {
					remove(e, n)
				}
			}
			n, err = t.child(dir, name)
			if n == nil && want.Exists() {
				t.place(e, t.freshNode(want))
			} else if n != nil && (want.Exists() || !n.isDir()) {
				skipped = append(skipped, workdir.Skipped{Path: e.path(), Reason: "what is there has not been saved, so it was left alone", Failed: true})
			}
			return err
		})
	}
	err = t.changeAndNotify(func() error {
		t.recordLinks()
		if err := apply(t.root, from.Files, to.Files); err != nil {
			return err
		}
		err := t.relink(from, to)
		for _, n := range removed {
			t.free(n)
		}
		return err
	})
	return skipped, err
}

func (t *Tree) place(e edge, n *node) {
	t.attach(e, n)
	t.markStale(e.dir, e.name)
	t.markStale(n, "")
}

func (t *Tree) chmod(n *node, mode uint32) {
	if objects.Mode(n.Mode)&objects.ModeMask != objects.Mode(mode)&objects.ModeMask {
		t.pin(n)
		n.Mode = mode
		t.touch(n, false)
		t.markStale(n, "")
	}
}
