package home

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"github.com/snap/snap/internal/dirstate"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/gitcli"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/rawjson"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
)

// Pointer leads from a directory to its store. There are two copies. The local one, in .snap,
// travels with the directory when it is moved or copied. The filed one is in the home folder under
// the directory's path, out of reach of what runs inside.
type Pointer struct {
	Store     rawjson.String
	Workspace string
	Identity  string             `json:",omitempty"` // In the filed one only.
	Path      rawjson.String     `json:",omitempty"` // In the filed one only.
	Position  *dirstate.Position `json:",omitempty"` // In the local one only: where a copy starts from.
}

func parsePointer(data []byte, err error) *Pointer {
	var p Pointer
	if err != nil || json.Unmarshal(data, &p) != nil {
		return nil
	}
	if !filepath.IsAbs(string(p.Store)) || objects.CheckName(p.Workspace) != nil {
		return nil
	}
	return &p
}

// LocalPointer returns the pointer in the directory root, or nil if it has no sound one.
func LocalPointer(root string) *Pointer { return parsePointer(workdir.ReadPointer(root)) }

// WriteLocalPointer replaces that pointer.
func WriteLocalPointer(root string, p Pointer) error {
	data, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return workdir.WritePointer(root, append(data, '\n'))
}

func (h Folder) pointerPath(root string) string {
	return filepath.Join(h.Path, pointersDir, hashOf(root))
}

// FiledPointer returns the home folder's pointer for the path root, or nil if it has no sound one.
func (h Folder) FiledPointer(root string) *Pointer {
	return parsePointer(os.ReadFile(h.pointerPath(root)))
}

// FilePointer replaces that pointer.
func (h Folder) FilePointer(root string, p Pointer) error {
	p.Path = rawjson.String(root)
	data, err := json.Marshal(p)
	if err != nil {
		return err
	}
	if err := h.makeFolder(pointersDir); err != nil {
		return err
	}
	return h.Disk.WriteFile(h.pointerPath(root), data)
}

// RemovePointer deletes the filed pointer for root, if it leads to that workspace.
func (h Folder) RemovePointer(root, workspace string) error {
	if p := h.FiledPointer(root); p == nil || p.Workspace != workspace {
		return nil
	}
	return h.Disk.Remove(h.pointerPath(root))
}

// Found is a working directory, and the pointer that is believed.
type Found struct {
	Pointer
	Root  string
	Filed bool         // The home folder knows it.
	Mount *MountRecord // Set if it is a mount.
	// Replaced is set if the directory that was filed is gone, and another with no pointer stands at its path.
	Replaced bool
	// Sibling is set for a git worktree in which snap has not run yet. It is the workspace of another worktree of its repository.
	Sibling string
}

// Find returns the nearest working directory at or above the real path start, or nil.
// A git worktree is one if another worktree of its repository is, and is no part of any directory around it.
func (h Folder) Find(start string) *Found {
	found := h.findByPointer(start)
	if found != nil && found.Root == start {
		return found
	}
	checkout, isCheckout := gitcli.Find(start)
	if !isCheckout || found != nil && (IsInside(found.Root, checkout.Top) || !checkout.IsLinked()) {
		return found
	}
	return h.findBySibling(start, checkout)
}

// findBySibling looks for start, or a folder above it, among the other worktrees of its checkout.
func (h Folder) findBySibling(start string, checkout gitcli.Checkout) *Found {
	siblings := checkout.Siblings()
	for root := start; len(siblings) > 0; root = filepath.Dir(root) {
		for _, top := range siblings {
			same := filepath.Join(top, strings.TrimPrefix(root, checkout.Top))
			if p := h.FiledPointer(same); p != nil && p.Identity == workdir.Identity(same) {
				return &Found{Pointer: Pointer{Store: p.Store, Workspace: NewID()}, Root: root, Sibling: p.Workspace}
			}
		}
		if root == checkout.Top {
			break
		}
	}
	return nil
}

// Beneath lists the roots of the working directories that lie strictly inside dir.
func (h Folder) Beneath(dir string) []string {
	files, _ := os.ReadDir(filepath.Join(h.Path, pointersDir)) // If they cannot be listed, none is known.
	var roots []string
	for _, f := range files {
		p := parsePointer(os.ReadFile(filepath.Join(h.Path, pointersDir, f.Name())))
		if p == nil || p.Path == "" {
			continue
		}
		if root := string(p.Path); root != dir && IsInside(root, dir) && p.Identity == workdir.Identity(root) {
			roots = append(roots, root)
		}
	}
	return roots
}

func (h Folder) findByPointer(start string) *Found {
	for root := start; ; root = filepath.Dir(root) {
		if m := h.Mount(root); m != nil && !m.Parked {
			return &Found{Pointer: Pointer{Store: m.Store, Workspace: MountWorkspace(root)}, Root: root, Filed: true, Mount: m}
		}
		local := LocalPointer(root)
		if filed := h.FiledPointer(root); filed != nil {
			replaced := filed.Identity != workdir.Identity(root)
			if local == nil || !replaced {
				return &Found{Pointer: *filed, Root: root, Filed: true, Replaced: replaced}
			}
		}
		// A command run in one workspace must not be able to plant another inside
		// it, with a store and settings of its own making.
		if local != nil && (IsInside(string(local.Store), h.Path) || !h.knowsAncestor(root)) {
			return &Found{Pointer: *local, Root: root}
		}
		if root == filepath.Dir(root) {
			return nil
		}
	}
}

func (h Folder) knowsAncestor(dir string) bool {
	for dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
		if _, err := os.Stat(h.pointerPath(dir)); err == nil || h.Mount(dir) != nil {
			return true
		}
	}
	return false
}

// Locate is [Folder.Find] for any path. It fails if there is no working directory.
func (h Folder) Locate(path string) (*Found, error) {
	start, err := RealPath(path)
	if err != nil {
		return nil, err
	}
	found := h.Find(start)
	if found == nil {
		return nil, fault.New(fault.ErrNotWorkspace, "%s is not in a snap working directory", start).Try(nextstep.InitDir)
	}
	return found, nil
}

// At returns the working directory whose root is the real path root, or nil.
func (h Folder) At(root string) *Found {
	if found := h.Find(root); found != nil && found.Root == root {
		return found
	}
	return nil
}

// CheckNotReplaced refuses to take another directory for the one that was filed. An empty one is offered the history.
func (f *Found) CheckNotReplaced() error {
	if !f.Replaced || IsEmptyDir(f.Root) {
		return nil
	}
	return fault.New(fault.ErrNotWorkspace, "%s is not the directory that snap was recording at that path", f.Root).
		Try(nextstep.InitOrReclaim, string(f.Store))
}
