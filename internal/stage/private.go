package stage

import (
	"cmp"
	"slices"

	"github.com/snap/snap/internal/attrtree"
	"github.com/snap/snap/objects"
)

// Private is the private files that a fork's tree starts with. They are read from a checkpoint as they are needed,
// so [Config].Store must read the private store too. The root's .git is left out.
type Private struct {
	Files objects.ID // The checkpoint's tree of attributes for the root.
	// Holds reports whether a tree is one of the private store's.
	Holds func(tree objects.ID) bool
	// Relink returns the target that a stored symlink has here.
	Relink func(path, target string, isPrivate bool) string
}

// addPrivate pins the outermost private paths in a new tree.
func (t *Tree) addPrivate() error {
	if t.config.Private == nil {
		return nil
	}
	return t.graft(t.root, t.config.Private.Files)
}

func (t *Tree) graft(dir *node, tree objects.ID) error {
	rows, err := t.privateRows(tree)
	if err != nil {
		return err
	}
	for _, row := range rows {
		if dir == t.root && objects.Reserved(row.Name) {
			continue
		}
		tracked, err := t.child(dir, row.Name)
		if err != nil {
			return err
		}
		if tracked != nil && tracked.isDir() && row.IsDir() {
			err = t.graft(tracked, row.ID)
		} else if tracked == nil && (row.Class == attrtree.Private || row.ID != objects.EmptyTree()) {
			err = t.pinPrivate(dir, row)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *Tree) pinPrivate(dir *node, row attrtree.Node) error {
	n, err := t.privateNode(dir, row)
	t.pin(n)
	return err
}

// privateRows lists the files that a checkpoint has saved in a directory, and its subdirectories.
func (t *Tree) privateRows(tree objects.ID) ([]attrtree.Node, error) {
	if rows, ok := t.rows.Get(tree); ok {
		return rows, nil
	}
	rows, err := attrtree.Read(t.config.Store, tree)
	if err != nil {
		return nil, err
	}
	rows = slices.DeleteFunc(rows, func(row attrtree.Node) bool {
		return !row.IsDir() && (row.Class != attrtree.Private || !row.IsSavedLeaf())
	})
	t.rows.Add(tree, rows)
	return rows, nil
}

// readListing reads a tree of either store.
func (t *Tree) readListing(tree objects.ID) ([]objects.Entry, error) {
	if t.config.Private == nil || !t.config.Private.Holds(tree) {
		return objects.ReadTree(t.config.Store, tree)
	}
	rows, err := t.privateRows(tree)
	entries := make([]objects.Entry, len(rows))
	for i, row := range rows {
		entries[i] = row.Entry()
	}
	return entries, err
}

func (t *Tree) privateChild(dir *node, name string) (*node, error) {
	rows, err := t.privateRows(dir.stored.ID)
	if err != nil {
		return nil, err
	}
	return t.privateNode(dir, attrtree.Search(rows, name))
}

func (t *Tree) privateNode(dir *node, row attrtree.Node) (*node, error) {
	n := t.newNode(nameHash(dir.Ino, row.Name), row.Entry(), cmp.Or(row.MTime, t.opened))
	n.names = []edge{{dir, row.Name}}
	n.private = true
	return n, t.redirect(n)
}

// redirect keeps a stored symlink in a fork from leading back to the original.
func (t *Tree) redirect(n *node) error {
	if t.config.Private == nil || n.kind() != objects.Symlink {
		return nil
	}
	stored, err := objects.ReadBytes(t.config.Store, n.stored)
	if err != nil {
		return err
	}
	if target := t.config.Private.Relink(n.names[0].path(), string(stored), n.private); target != string(stored) {
		n.staged = &staged{target: target}
		n.Size = int64(len(target))
	}
	return nil
}
