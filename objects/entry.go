package objects

import (
	"errors"
	"fmt"
	"strings"
)

// Type says what an [Entry] is. The zero Type means that there is nothing.
type Type uint8

// The types of entry. Their values are written to trees.
const (
	File Type = iota + 1
	Dir
	Symlink
	Gitlink
)

func (t Type) String() string {
	if t > Gitlink {
		return fmt.Sprintf("type %d", uint8(t))
	}
	return [...]string{"nothing", "file", "directory", "symlink", "gitlink"}[t]
}

// Mode is the permission bits of a file or directory, within [ModeMask].
type Mode uint16

// ModeMask leaves out group-write and other-write, so that umasks 022 and 002 agree.
const ModeMask Mode = 0o755

// ExecutableOnly is the mode that keeps nothing of m but whether a file's owner may execute it.
func (m Mode) ExecutableOnly(t Type) Mode {
	switch {
	case t == Dir || t == File && m&0o100 != 0:
		return 0o755
	case t == File:
		return 0o644
	}
	return 0
}

// Limits on what a tree may hold.
const (
	MaxName   = 4096 // bytes in one name
	MaxTarget = 4096 // bytes in a symlink's target
	MaxDepth  = 1024 // directories above an entry
)

// Entry is one name in a directory. The zero Entry means that there is none.
//
// A file's ID and Size name its content, and a symlink's its target. A
// directory's ID is a tree and its Size is 0. A gitlink's ID starts with the Size
// (20 or 32) bytes of a git commit id. Symlinks and gitlinks have Mode 0.
type Entry struct {
	Name string
	Type Type
	Mode Mode
	Size int64
	ID   ID
}

// Exists reports whether e is anything at all.
func (e Entry) Exists() bool { return e.Type != 0 }

// Blob is the content of a file or the target of a symlink.
func (e Entry) Blob() Blob { return Blob{e.ID, e.Size} }

// Same reports whether two entries differ in nothing but their names.
func (e Entry) Same(other Entry) bool {
	return e.ID == other.ID && e.Type == other.Type && e.Mode == other.Mode && e.Size == other.Size
}

// Subtree is the tree of a directory, and the empty tree for anything else.
func (e Entry) Subtree() ID {
	if e.Type == Dir {
		return e.ID
	}
	return EmptyTree()
}

// FileEntry describes a file.
func FileEntry(content Blob, mode Mode) Entry {
	return Entry{Type: File, Mode: mode & ModeMask, Size: content.Size, ID: content.ID}
}

// DirEntry describes a directory.
func DirEntry(tree ID, mode Mode) Entry { return Entry{Type: Dir, Mode: mode & ModeMask, ID: tree} }

// SymlinkEntry describes a symlink.
func SymlinkEntry(target Blob) Entry { return Entry{Type: Symlink, Size: target.Size, ID: target.ID} }

func (e Entry) check() error {
	if err := CheckName(e.Name); err != nil {
		return err
	}
	valid := false
	switch e.Type {
	case File:
		valid = e.Mode&^ModeMask == 0 && e.Size >= 0
	case Dir:
		valid = e.Mode&^ModeMask == 0 && e.Size == 0
	case Symlink:
		valid = e.Mode == 0 && e.Size > 0 && e.Size <= MaxTarget
	case Gitlink:
		valid = e.Mode == 0 && (e.Size == 32 || e.Size == 20 && [12]byte(e.ID[20:]) == [12]byte{})
	}
	if !valid {
		return fmt.Errorf("%q cannot be a %s of mode %04o and size %d", e.Name, e.Type, e.Mode, e.Size)
	}
	return nil
}

// ErrName is wrapped by every refusal of a name or path.
var ErrName = errors.New("invalid name")

// CheckName refuses a name that no tree may hold.
func CheckName(name string) error {
	switch {
	case name == "" || name == "." || name == ".." || strings.IndexByte(name, '/') >= 0 || strings.IndexByte(name, 0) >= 0:
		return fmt.Errorf("%w %q: it is not the name of one file", ErrName, name)
	case len(name) > MaxName:
		return fmt.Errorf("%w %.40q…: it is longer than %d bytes", ErrName, name, MaxName)
	case Reserved(name):
		return fmt.Errorf("%w %q: .git and .snap are reserved, in any spelling", ErrName, name)
	}
	return nil
}

// Reserved reports whether some filesystem takes name for ".git" or ".snap":
// case is ignored, and so are the invisible code points that HFS+ drops.
func Reserved(name string) bool {
	if name == "" || name[0] != '.' && name[0] < 0x80 {
		return false
	}
	name = strings.Map(func(r rune) rune {
		if r >= 0x200c && r <= 0x200f || r >= 0x202a && r <= 0x202e || r >= 0x206a && r <= 0x206f || r == 0xfeff {
			return -1
		}
		return r
	}, name)
	return strings.EqualFold(name, ".git") || strings.EqualFold(name, ".snap")
}

// SplitPath checks path and returns its names; the root has none.
func SplitPath(path string) ([]string, error) {
	if path == "" {
		return nil, nil
	}
	if strings.Count(path, "/") > MaxDepth {
		return nil, errTooDeep(path)
	}
	names := strings.Split(path, "/")
	for _, name := range names {
		if err := CheckName(name); err != nil {
			return nil, err
		}
	}
	return names, nil
}

func errTooDeep(path string) error {
	return fmt.Errorf("%w %.60q…: it is more than %d directories deep", ErrName, path, MaxDepth)
}

// Join is the path of name in dir.
func Join(dir, name string) string {
	if dir == "" {
		return name
	}
	return dir + "/" + name
}

// Split is the inverse of [Join].
func Split(path string) (dir, name string) {
	i := strings.LastIndexByte(path, '/')
	return path[:max(i, 0)], path[i+1:]
}

// Parent is the directory that holds path.
func Parent(path string) string {
	dir, _ := Split(path)
	return dir
}

// Within reports whether path is dir or lies beneath it.
func Within(path, dir string) bool {
	return dir == "" || strings.HasPrefix(path, dir) && (len(path) == len(dir) || path[len(dir)] == '/')
}
