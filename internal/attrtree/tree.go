package attrtree

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/snap/snap/internal/codec"
	"github.com/snap/snap/objects"
)

// RowCost is about what a file takes in a tree, beside its content.
const RowCost = 100

// rowsName is the entry that holds a directory's attributes. It also starts every escaped name.
const rowsName = "%"

func escape(name string) string {
	if objects.Reserved(name) || strings.HasPrefix(name, rowsName) {
		return rowsName + name
	}
	return name
}

// EscapePath is where the content of a path is in a tree, for those who read it as an ordinary one.
func EscapePath(path string) string { return mapNames(path, escape) }

// UnescapePath is the inverse of [EscapePath]. It reports false for the rows of a directory.
func UnescapePath(path string) (string, bool) {
	_, name := objects.Split(path)
	return mapNames(path, func(name string) string { return strings.TrimPrefix(name, rowsName) }), name != rowsName
}

func mapNames(path string, change func(string) string) string {
	names := strings.Split(path, "/")
	for i, name := range names {
		names[i] = change(name)
	}
	return strings.Join(names, "/")
}

// hasEntry reports whether the tree holds the node's content, or its subtree.
func (n Node) hasEntry() bool { return n.Class == Private || n.IsDir() }

// Write stores a directory whose nodes are sorted by name.
func Write(w objects.Writer, nodes []Node) (objects.ID, error) {
	if len(nodes) == 0 {
		return objects.EmptyTree(), nil
	}
	entries := make([]objects.Entry, 0, len(nodes)+1)
	var rows []byte
	for _, n := range nodes {
		rows = appendRow(rows, n)
		if n.hasEntry() {
			e := n.Entry()
			e.Name = escape(n.Name)
			entries = append(entries, e)
		}
	}
	blob, err := objects.WriteBytes(w, rows)
	if err != nil {
		return objects.ID{}, err
	}
	e := objects.FileEntry(blob, 0o644)
	e.Name = rowsName
	entries = append(entries, e)
	objects.SortEntries(entries)
	return objects.WriteTree(w, entries)
}

func appendRow(b []byte, n Node) []byte {
	b = codec.AppendSized(b, n.Name)
	b = append(b, byte(n.Class), byte(n.Type))
	b = binary.AppendUvarint(b, uint64(n.Mode))
	b = codec.AppendSized(b, n.Xattrs)
	b = binary.AppendVarint(b, n.MTime)
	b = binary.AppendUvarint(b, n.Inode)
	if n.Class == Unsaved {
		b = binary.AppendVarint(b, n.Size)
		b = codec.AppendSized(b, n.Reason)
	}
	return b
}

// Read returns the nodes of a directory, sorted by name.
func Read(r objects.Reader, tree objects.ID) ([]Node, error) {
	if tree.IsZero() || tree == objects.EmptyTree() {
		return nil, nil
	}
	entries, err := objects.ReadTree(r, tree)
	if err != nil {
		return nil, err
	}
	rows, err := objects.ReadBytes(r, objects.Search(entries, rowsName).Blob())
	if err != nil {
		return nil, err
	}
	nodes := make([]Node, 0, len(entries))
	d := codec.Strict(string(rows))
	for d.More() {
		n := decodeRow(&d)
		if n.hasEntry() {
			e := objects.Search(entries, escape(n.Name))
			if e.Type != n.Type {
				d.Fail("the row for %q has no entry", n.Name)
			}
			n.Size = e.Size
			n.ID = e.ID
		}
		nodes = append(nodes, n)
	}
	if d.Failed() {
		return nil, &objects.CorruptError{Kind: objects.KindTree, ID: tree, Reason: d.Failure()}
	}
	return nodes, nil
}

func decodeRow(d *codec.Decoder[string]) Node {
	n := Node{Name: d.Sized(), Class: Class(d.Byte()), Type: objects.Type(d.Byte())}
	n.Mode = uint32(d.UintUpTo(0o7777))
	n.Xattrs = d.Sized()
	n.MTime = d.Int()
	n.Inode = d.Uint()
	if n.Class == Unsaved {
		n.Size = d.Int()
		n.Reason = d.Sized()
	}
	if n.Name == "" || n.Name == "." || n.Name == ".." || strings.ContainsAny(n.Name, "/\x00") || n.Class < Private || n.Class > Unsaved {
		d.Fail("the row for %q is malformed", n.Name)
	}
	return n
}

// Search finds a name among sorted nodes, or returns nothing.
func Search(nodes []Node, name string) Node {
	i, found := slices.BinarySearchFunc(nodes, name, func(n Node, name string) int { return strings.Compare(n.Name, name) })
	if !found {
		return Node{}
	}
	return nodes[i]
}
