package repo

import (
	"fmt"
	"io"
	"io/fs"
	"strings"
	"syscall"

	"github.com/snap/snap/internal/config"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/repeats"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/objects"
)

// The edits of a Workspace follow no symlink and make missing parents. They fail
// with an [*fs.PathError] that holds the errno a filesystem would give.

func pathError(op, path string, err error) error { return &fs.PathError{Op: op, Path: path, Err: err} }

// Entry describes what is staged at path.
func (w *Workspace) Entry(path string) (Entry, error) { return w.existing("stat", path) }

func (w *Workspace) existing(op, path string) (Entry, error) {
	if err := trees.CheckPaths(path); err != nil {
		return Entry{}, err
	}
	e, err := w.files.Get(path)
	if err == nil && !e.Exists() {
		err = pathError(op, path, syscall.ENOENT)
	}
	return e, err
}

// vacant fails if anything is at path.
func (w *Workspace) vacant(op, path string) error {
	kind, err := w.files.Type(path)
	if err == nil && kind != 0 {
		err = pathError(op, path, syscall.EEXIST)
	}
	return err
}

// set stages one entry.
func (w *Workspace) set(path string, e Entry) error {
	if err := trees.CheckPaths(path); err != nil {
		return err
	}
	if w.store.env.Settings.Modes == config.ModesExecutable {
		e.Mode = e.Mode.ExecutableOnly(e.Type)
	}
	return w.files.Set(path, e)
}

// note adds an edit, before it can fail, to the digest by which a repeated request is known.
func (w *Workspace) note(words ...string) {
	w.edits = objects.Sum(objects.KindChunk, fmt.Appendf(nil, "%s %q", w.edits, words))
}

// Names lists, in order, path and every hard link to what is staged there.
func (w *Workspace) Names(path string) ([]string, error) {
	links, err := w.loadLinks()
	if err != nil {
		return nil, err
	}
	return links.Names(path), nil
}

// setLinked stages e at path and at every other name of the same file.
func (w *Workspace) setLinked(path string, e Entry) error {
	links, err := w.loadLinks()
	if err != nil {
		return err
	}
	for _, name := range links.Names(path) {
		if err := w.set(name, e); err != nil {
			return err
		}
	}
	return nil
}

// WriteFile stages all that content yields as the file at path, in bounded
// memory. A file that exists keeps its mode and its hard links; a new one gets 0644.
func (w *Workspace) WriteFile(path string, content io.Reader) error {
	if err := trees.CheckPaths(path); err != nil {
		return err
	}
	blob, err := objects.WriteBlob(w.batch, content)
	if err != nil {
		return err
	}
	return w.putFile(path, blob)
}

func (w *Workspace) putFile(path string, content Blob) error {
	w.note("write", path, content.ID.String())
	old, err := w.files.Get(path)
	switch {
	case err != nil:
		return err
	case old.Type == objects.Dir || old.Type == objects.Gitlink:
		return pathError("write", path, syscall.EISDIR)
	case old.Type != objects.File:
		old.Mode = 0o644
	}
	return w.setLinked(path, objects.FileEntry(content, old.Mode))
}

// Mkdir stages a directory. One that exists is no error.
func (w *Workspace) Mkdir(path string) error {
	w.note("mkdir", path)
	kind, err := w.files.Type(path)
	if err != nil || kind == objects.Dir {
		return err
	}
	if kind != 0 {
		return pathError("mkdir", path, syscall.EEXIST)
	}
	return w.set(path, objects.DirEntry(objects.EmptyTree(), objects.ModeMask))
}

// Symlink stages a symlink at path, where nothing may be.
func (w *Workspace) Symlink(target, path string) error {
	w.note("symlink", target, path)
	if target == "" || len(target) > objects.MaxTarget || strings.Contains(target, "\x00") {
		return fault.New(ErrInvalid, "a symlink's target has 1 to %d bytes, none of them NUL", objects.MaxTarget)
	}
	if err := w.vacant("symlink", path); err != nil {
		return err
	}
	blob, err := objects.WriteBytes(w.batch, []byte(target))
	if err != nil {
		return err
	}
	return w.set(path, objects.SymlinkEntry(blob))
}

// Link stages path, where nothing may be, as a hard link to the file at existing.
func (w *Workspace) Link(existing, path string) error {
	w.note("link", existing, path)
	e, err := w.existing("link", existing)
	if err != nil {
		return err
	}
	if e.Type != objects.File {
		return pathError("link", existing, syscall.EPERM)
	}
	links, err := w.loadLinks()
	if err != nil {
		return err
	}
	if err := w.vacant("link", path); err != nil {
		return err
	}
	if err := w.set(path, e); err != nil {
		return err
	}
	links.Join(existing, path)
	return nil
}

// Chmod sets the permissions of a file or directory, less those that no snapshot keeps.
func (w *Workspace) Chmod(path string, mode fs.FileMode) error {
	w.note("chmod", path, mode.String())
	e, err := w.existing("chmod", path)
	if err != nil {
		return err
	}
	if e.Type != objects.File && e.Type != objects.Dir || path == "" {
		return fault.New(ErrInvalid, "%q has no mode of its own", path)
	}
	e.Mode = Mode(mode.Perm()) & objects.ModeMask
	return w.setLinked(path, e)
}

// Remove deletes path and all that it holds.
func (w *Workspace) Remove(path string) error {
	w.note("remove", path)
	if _, err := w.existing("remove", path); err != nil {
		return err
	}
	return w.replace(path, Entry{})
}

// replace stages e in place of path and all it holds, which leave their hard-link groups.
func (w *Workspace) replace(path string, e Entry) error {
	links, err := w.loadLinks()
	if err != nil {
		return err
	}
	if err := w.set(path, e); err != nil {
		return err
	}
	links.Remove(path)
	return nil
}

// Copy stages a copy of a file or a whole directory. It is by reference, so no
// content is read or written. What is at to is replaced, as by [Workspace.Rename],
// except that a file copied onto a file changes it under all of its hard links.
// Copies that repeat folders past the limit in docs/concepts.md are [ErrInvalid].
func (w *Workspace) Copy(from, to string) error {
	w.note("copy", from, to)
	e, err := w.movable("copy", from, to)
	if err != nil || from == to {
		return err
	}
	if err := w.countCopy(from, e); err != nil {
		return err
	}
	replaced, err := w.files.Type(to)
	if err != nil {
		return err
	}
	if e.Type == objects.File && replaced == objects.File {
		return w.setLinked(to, e)
	}
	return w.replace(to, e)
}

// Rename moves a file or directory. As on a filesystem, a file replaces a file,
// and a directory replaces only an empty one.
func (w *Workspace) Rename(from, to string) error {
	w.note("rename", from, to)
	e, err := w.movable("rename", from, to)
	if err != nil || from == to {
		return err
	}
	if objects.Within(to, from) {
		return fault.New(ErrInvalid, "cannot move %q into itself", from)
	}
	if err := w.replace(to, e); err != nil {
		return err
	}
	w.links.Rename(from, to)
	return w.set(from, Entry{})
}

// movable returns the entry at from, if it may take the place of what is at to.
func (w *Workspace) movable(op, from, to string) (Entry, error) {
	e, err := w.existing(op, from)
	if err != nil || from == to {
		return e, err
	}
	old, err := w.files.Get(to)
	switch {
	case err != nil || !old.Exists():
		return e, err
	case old.Type == objects.Dir && e.Type != objects.Dir:
		return e, pathError(op, to, syscall.EISDIR)
	case old.Type != objects.Dir && e.Type == objects.Dir:
		return e, pathError(op, to, syscall.ENOTDIR)
	case old.Subtree() != objects.EmptyTree():
		return e, pathError(op, to, syscall.ENOTEMPTY)
	}
	return e, nil
}

// Snapshot reads what is staged now. Later edits do not show in it, and it is good until the workspace is closed.
func (w *Workspace) Snapshot() (*Snapshot, error) {
	content, err := w.staged()
	if err != nil {
		return nil, err
	}
	return &Snapshot{revision: Revision{CA: content.ID()}, content: content, objects: w.batch}, nil
}

// loadLinks returns the workspace's hard links for editing.
func (w *Workspace) loadLinks() (_ *trees.LinkGroups, err error) {
	if w.links == nil {
		w.links, err = trees.ReadLinkGroups(w.batch, w.unedited)
	}
	return w.links, err
}

// countCopy refuses to copy e if the workspace's copies would then be past their limit.
func (w *Workspace) countCopy(from string, e Entry) error {
	if w.copies == nil {
		w.copies = repeats.NewMeter(w.batch)
	}
	before := w.copies.Total
	if err := w.copies.Add(repeats.Pair{From: objects.EmptyTree(), To: e.Subtree()}); err != nil {
		return err
	}
	if err := w.copies.Check(repeats.Copied); err != nil {
		w.copies.Total = before
		return fault.New(err, "cannot copy %q: %v", from, err).
			Advise("link to the folder with a symlink, or copy less of it in one commit")
	}
	return nil
}
