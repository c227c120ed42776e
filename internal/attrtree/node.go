package attrtree

import (
	"maps"
	"slices"

	"github.com/snap/snap/internal/codec"
	"github.com/snap/snap/objects"
)

// Class says where a path's content is.
type Class uint8

// The classes of path.
const (
	Private Class = iota + 1 // In this tree.
	Tracked                  // In the snapshot.
	Unsaved                  // Nowhere. Only its size and time are known.
)

// Attrs is what a snapshot does not keep of a path.
type Attrs struct {
	Mode   uint32 // All that chmod sets.
	Xattrs string // As from [EncodeXattrs].
}

// Node is one name in a directory. The zero Node is nothing.
type Node struct {
	Name  string
	Class Class
	Type  objects.Type // Zero for a socket, a pipe or a device.
	Size  int64
	ID    objects.ID // Of the content, or for a directory, of its attribute tree.
	Attrs

	MTime  int64  // In nanoseconds. It is zero for a directory, and for a tracked path.
	Inode  uint64 // Set if the file has other names, which have the same.
	Reason string // Why it is unsaved.

	// Snapshot is the path's entry in the snapshot. Only a [View] sets it.
	Snapshot objects.Entry
}

// Exists reports whether anything is at the path.
func (n Node) Exists() bool { return n.Class != 0 }

// IsDir reports whether the node is a directory whose names are known.
func (n Node) IsDir() bool { return n.Type == objects.Dir && n.Class != Unsaved }

// IsSavedLeaf reports whether the node is a file or a symlink whose content is known.
func (n Node) IsSavedLeaf() bool {
	return n.Class != Unsaved && (n.Type == objects.File || n.Type == objects.Symlink)
}

// Entry is the nearest that a snapshot's entry comes to the node.
func (n Node) Entry() objects.Entry {
	e := objects.Entry{Name: n.Name, Type: n.Type, Size: n.Size, ID: n.ID}
	if n.Type != objects.Symlink {
		e.Mode = objects.Mode(n.Mode) & objects.ModeMask
	}
	return e
}

// SameContent reports whether two nodes are known to have one type and content. Any two directories do.
// Two unsaved files are taken to, if they have one size and time.
func (n Node) SameContent(other Node) bool {
	switch {
	case n.Exists() != other.Exists() || n.Type != other.Type:
		return false
	case n.Type == objects.Dir:
		return true
	case n.Class == Unsaved || other.Class == Unsaved:
		return n.Size == other.Size && n.MTime == other.MTime
	}
	return n.ID == other.ID
}

// Same is [Node.SameContent] for the attributes too, and for the times where both are known.
func (n Node) Same(other Node) bool {
	sameTime := n.MTime == other.MTime || n.MTime == 0 || other.MTime == 0
	return n.SameContent(other) && n.Attrs == other.Attrs && sameTime
}

// EncodeXattrs spells extended attributes in their one form.
func EncodeXattrs(values map[string][]byte) string {
	var b []byte
	for _, name := range slices.Sorted(maps.Keys(values)) {
		b = codec.AppendSized(b, name)
		b = codec.AppendSized(b, values[name])
	}
	return string(b)
}

// DecodeXattrs is the inverse of [EncodeXattrs].
func DecodeXattrs(encoded string) map[string][]byte {
	values := map[string][]byte{}
	for d := codec.Strict(encoded); d.More(); {
		name := d.Sized()
		values[name] = []byte(d.Sized())
	}
	return values
}
