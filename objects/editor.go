package objects

import (
	"fmt"
	"io/fs"
	"strings"
	"syscall"
)

// Editor stages changes to a tree by path and writes only the trees above them.
// It is not safe for concurrent use.
type Editor struct {
	s    ReadWriter
	root staged
}

// staged is an entry, and for a directory the names that have been edited beneath it.
type staged struct {
	entry Entry
	edits map[string]*staged
}

// NewEditor starts from the tree root.
func NewEditor(s ReadWriter, root ID) *Editor {
	return &Editor{s, staged{entry: DirEntry(root, ModeMask)}}
}

func (ed *Editor) child(dir *staged, name string) (*staged, error) {
	if n, ok := dir.edits[name]; ok {
		return n, nil
	}
	e, err := Find(ed.s, dir.entry.Subtree(), name)
	return &staged{entry: e}, err
}

func (ed *Editor) find(path string) (n *staged, err error) {
	n = &ed.root
	if path == "" {
		return n, nil
	}
	for name := range strings.SplitSeq(path, "/") {
		if n, err = ed.child(n, name); err != nil {
			return nil, err
		}
	}
	return n, nil
}

// Get returns the entry now at path, or the zero Entry. For an edited directory
// it writes the trees beneath, to learn the id.
func (ed *Editor) Get(path string) (Entry, error) {
	n, err := ed.find(path)
	if err != nil {
		return Entry{}, err
	}
	err = ed.flush(n)
	return n.entry, err
}

// Type returns the type of what is now at path, and writes nothing.
func (ed *Editor) Type(path string) (Type, error) {
	n, err := ed.find(path)
	if err != nil {
		return 0, err
	}
	return n.entry.Type, nil
}

// Set puts e at path in place of whatever is there, making missing parents with
// mode 0755. It fails with ENOTDIR if a parent is not a directory. The zero Entry
// removes the path, if it exists; parents stay, even when left empty.
func (ed *Editor) Set(path string, e Entry) error {
	names, err := SplitPath(path)
	if err != nil {
		return err
	}
	if len(names) == 0 {
		if e.Exists() && e.Type != Dir {
			return fmt.Errorf("%w: the root must be a directory", ErrName)
		}
		ed.root = staged{entry: DirEntry(e.Subtree(), ModeMask)}
		return nil
	}
	e.Name = names[len(names)-1]
	if e.Exists() {
		if err := e.check(); err != nil {
			return err
		}
	}
	dir := &ed.root
	for _, name := range names[:len(names)-1] {
		next, err := ed.child(dir, name)
		switch {
		case err != nil:
			return err
		case next.entry.Type == Dir:
		case !e.Exists():
			return nil
		case next.entry.Exists():
			return &fs.PathError{Op: "write", Path: path, Err: syscall.ENOTDIR}
		default:
			next.entry = DirEntry(EmptyTree(), ModeMask)
			next.entry.Name = name
		}
		dir.put(name, next)
		dir = next
	}
	if !e.Exists() {
		e = Entry{}
	}
	dir.put(names[len(names)-1], &staged{entry: e})
	return nil
}

func (n *staged) put(name string, child *staged) {
	if n.edits == nil {
		n.edits = map[string]*staged{}
	}
	n.edits[name] = child
}

// Tree writes the edited trees and returns the root. Editing may go on afterwards.
func (ed *Editor) Tree() (ID, error) {
	err := ed.flush(&ed.root)
	return ed.root.entry.ID, err
}

func (ed *Editor) flush(n *staged) error {
	if len(n.edits) == 0 {
		return nil
	}
	edits := make([]Entry, 0, len(n.edits))
	for name, sub := range n.edits {
		if err := ed.flush(sub); err != nil {
			return err
		}
		e := sub.entry
		e.Name = name
		edits = append(edits, e)
	}
	SortEntries(edits)
	id, err := UpdateTree(ed.s, n.entry.ID, edits)
	if err != nil {
		return err
	}
	n.entry.ID = id
	n.edits = nil
	return nil
}
