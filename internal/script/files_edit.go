package script

import (
	"crypto/rand"
	"fmt"
	"hash/maphash"
	"io/fs"
	"slices"
	"syscall"

	"github.com/snap/snap/objects"
)

// beforeChange must be called before each change to a path, and may refuse it. It charges the path and its parents to
// the limit on staged entries, once each. A long name counts as several, so that the
// limit bounds memory.
func (f *files) beforeChange(path string) error {
	if f.unsupported != "" {
		halt(fmt.Errorf("snap does not support %s. The script went on to change %.256q, perhaps because it mistook that error for a missing file, so it was stopped; do without it",
			f.unsupported, path))
	}
	for ; path != ""; path = objects.Parent(path) {
		key := maphash.String(f.seed, path)
		if f.staged[key] {
			break
		}
		cost := 1 + len(path)/256
		if f.entries+cost > f.limits.Entries {
			return explained(syscall.ENOSPC, "one execution may change at most %d paths; carry on in another", f.limits.Entries)
		}
		f.entries += cost
		f.staged[key] = true
	}
	return nil
}

func (f *files) mkdir(name string, mode fs.FileMode) error {
	p, err := f.entry(name)
	if err != nil {
		return err
	}
	if p.exists() {
		return syscall.EEXIST
	}
	if err := f.beforeChange(p.path); err != nil {
		return err
	}
	if err := f.workspace.Mkdir(p.path); err != nil {
		return err
	}
	return f.workspace.Chmod(p.path, mode)
}

func (f *files) mkdtemp(prefix string) ([]byte, error) {
	for {
		name := prefix + rand.Text()[:6]
		p, err := f.entry(name)
		if err != nil {
			return nil, err
		}
		if !p.exists() {
			return []byte(name), f.mkdir(name, 0o700)
		}
	}
}

// rmdir removes a directory, which must be empty unless recursive is set.
func (f *files) rmdir(name string, recursive bool) error {
	p, err := f.entry(name)
	switch {
	case err != nil:
		return err
	case p.last == ".":
		return syscall.EINVAL
	case p.last == "..":
		return syscall.ENOTEMPTY
	case p.path == "":
		return syscall.EBUSY
	case !p.exists():
		return syscall.ENOENT
	case !p.isDir():
		return syscall.ENOTDIR
	}
	if !recursive {
		e, err := f.workspace.Entry(p.path)
		if err != nil {
			return err
		}
		if e.Subtree() != objects.EmptyTree() {
			return syscall.ENOTEMPTY
		}
	}
	return f.remove(p)
}

func (f *files) unlink(name string) error {
	p, err := f.entry(name)
	switch {
	case err != nil:
		return err
	case !p.exists():
		return syscall.ENOENT
	case p.isDir():
		return syscall.EISDIR
	case p.dirOnly:
		return syscall.ENOTDIR
	}
	return f.remove(p)
}

func (f *files) remove(p place) error {
	if err := f.beforeChange(p.path); err != nil {
		return err
	}
	return f.workspace.Remove(p.path)
}

func (f *files) rename(oldName, newName string) error {
	from, err := f.entry(oldName)
	if err != nil {
		return err
	}
	to, err := f.entry(newName)
	if err != nil {
		return err
	}
	names, err := f.workspace.Names(from.path)
	switch {
	case err != nil:
		return err
	case !from.hasOwnName() || !to.hasOwnName():
		return syscall.EBUSY
	case !from.exists():
		return syscall.ENOENT
	case !from.isDir() && (from.dirOnly || to.dirOnly):
		return syscall.ENOTDIR
	case slices.Contains(names, to.path): // Two names of one file both stay.
		return nil
	case objects.Within(to.path, from.path):
		return syscall.EINVAL
	case objects.Within(from.path, to.path):
		return syscall.ENOTEMPTY
	}
	if err := f.beforeChange(from.path); err != nil {
		return err
	}
	if err := f.beforeChange(to.path); err != nil {
		return err
	}
	return f.workspace.Rename(from.path, to.path)
}

func (f *files) copyFile(source, name string, mustBeNew bool) error {
	from, err := f.existing(source, true)
	if err != nil {
		return err
	}
	if _, err := f.entry(name); err != nil {
		return err
	}
	flags := writeOnly | create
	if mustBeNew {
		flags |= exclusive
	}
	to, err := f.open(name, flags)
	switch {
	case err != nil:
		return err
	case to.missing > 1: // by way of a symlink
		return syscall.ENOENT
	case from.isDir():
		return syscall.EISDIR
	}
	if err := f.beforeChange(to.path); err != nil {
		return err
	}
	return f.workspace.Copy(from.path, to.path)
}

// vacant finds the place for a new link.
func (f *files) vacant(name string) (place, error) {
	p, err := f.entry(name)
	switch {
	case err != nil:
		return p, err
	case p.exists():
		return p, syscall.EEXIST
	case p.dirOnly:
		return p, syscall.ENOENT
	}
	return p, f.beforeChange(p.path)
}

func (f *files) symlink(target, name string) error {
	if target == "" {
		return syscall.ENOENT
	}
	if len(target) >= maxPath {
		return syscall.ENAMETOOLONG
	}
	p, err := f.vacant(name)
	if err != nil {
		return err
	}
	return f.workspace.Symlink(target, p.path)
}

func (f *files) link(existing, name string) error {
	from, err := f.existing(existing, false)
	if err != nil {
		return err
	}
	to, err := f.vacant(name)
	if err != nil {
		return err
	}
	return f.workspace.Link(from.path, to.path)
}

func (f *files) chmod(name string, mode fs.FileMode) error {
	p, err := f.existing(name, true)
	if err != nil {
		return err
	}
	if err := f.beforeChange(p.path); err != nil {
		return err
	}
	return f.workspace.Chmod(p.path, mode)
}
