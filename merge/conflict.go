package merge

import "github.com/snap/snap/objects"

// ConflictKind says why a path could not be merged, and so what the merged
// snapshot holds there.
type ConflictKind string

// The kinds of conflict.
const (
	// ConflictText: both sides changed the same lines. The file holds markers.
	ConflictText ConflictKind = "text"
	// ConflictBinary: the versions differ in a way that lines cannot settle, as
	// binary files, symlinks, gitlinks and a new file's modes do. Ours is kept.
	ConflictBinary ConflictKind = "binary"
	// ConflictModifyDelete: one side deleted what the other changed, which is kept.
	ConflictModifyDelete ConflictKind = "modify/delete"
	// ConflictFileDirectory: the directory is kept, and the other side's file
	// moves to path~ours or path~theirs.
	ConflictFileDirectory ConflictKind = "file/directory"
	// ConflictRename: one side renamed a file that the other deleted or gave
	// another name. Every new name is kept. With no Base, one side added the file
	// to a directory that the other renamed, and it moves there if its name is free.
	ConflictRename ConflictKind = "rename"
)

// Conflict is a path that needs a decision.
type Conflict struct {
	// Path is the path, or the key if Key is set. For ConflictRename it is the
	// name that the file had in the base, or was added under.
	Path string
	Key  bool
	Kind ConflictKind
	// Base, Ours and Theirs are nil where that version has nothing.
	Base, Ours, Theirs *objects.Entry
	// Merged is the file with markers, for ConflictText.
	Merged *objects.Entry
	// OursPath and TheirsPath say where the merged snapshot keeps a side's file
	// when that is not Path: for ConflictFileDirectory and ConflictRename.
	OursPath, TheirsPath string
}

// versions is what the base and each side have for one thing.
type versions struct{ base, ours, theirs objects.Entry }

func (v versions) conflict(path string, kind ConflictKind) *Conflict {
	return &Conflict{Path: path, Kind: kind, Base: optional(v.base), Ours: optional(v.ours), Theirs: optional(v.theirs)}
}

func optional(e objects.Entry) *objects.Entry {
	if !e.Exists() {
		return nil
	}
	return &e
}

func (v versions) side(s Side) objects.Entry {
	if s == Theirs {
		return v.theirs
	}
	return v.ours
}

// each applies f to every version.
func (v versions) each(f func(objects.Entry) objects.Entry) versions {
	return versions{base: f(v.base), ours: f(v.ours), theirs: f(v.theirs)}
}

// trivial merges entries that only one side changed, or both alike.
func (v versions) trivial() (objects.Entry, bool) {
	v = v.each(func(e objects.Entry) objects.Entry { e.Name = ""; return e })
	return pick(v.base, v.ours, v.theirs)
}

// pick merges values that cannot be taken apart. If they conflict it gives ours.
func pick[T comparable](base, ours, theirs T) (merged T, clean bool) {
	if ours == base {
		return theirs, true
	}
	return ours, theirs == base || theirs == ours
}
