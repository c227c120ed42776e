package script

import (
	"cmp"
	"io/fs"
	"syscall"

	"github.com/snap/snap/internal/objects"
)

func (f *files) mkdir(name string, recursive bool) error {
	p, err := f.resolve(name, recursive)
	switch {
	case err != nil:
		return err
	case !recursive && p.kind != 0:
		return syscall.EEXIST
	case !recursive && p.missing > 1:
		return syscall.ENOENT
	}
	if err := f.count(p.path); err != nil {
		return err
	}
	return f.workspace.Mkdir(p.path)
}

// remove is rm, rmdir or unlink.
func (f *files) remove(op, name string, recursive bool) error {
	p, err := f.existing(name, false)
	isDir := p.kind == objects.Dir || p.kind == objects.Gitlink
	switch {
	case err != nil:
		return err
	case op == "rmdir" && !isDir:
		return syscall.ENOTDIR
	case op != "rmdir" && isDir && !recursive:
		return syscall.EISDIR
	case p.path == "":
		return syscall.EBUSY
	case isDir && !recursive:
		if e, err := f.workspace.Entry(p.path); err != nil || e.Subtree() != objects.EmptyTree() {
			return cmp.Or(err, error(syscall.ENOTEMPTY))
		}
	}
	if err := f.count(p.path); err != nil {
		return err
	}
	return f.workspace.Remove(p.path)
}

func (f *files) rename(oldName, newName string) error {
	from, err := f.existing(oldName, false)
	if err != nil {
		return err
	}
	to, err := f.destination(newName, false, from.kind)
	if err = cmp.Or(err, f.count(from.path)); err != nil {
		return err
	}
	return f.workspace.Rename(from.path, to.path)
}

func (f *files) copyFile(source, name string) error {
	from, err := f.file(source)
	if err != nil {
		return err
	}
	to, err := f.destination(name, true, objects.File)
	if err != nil {
		return err
	}
	return f.workspace.Copy(from.path, to.path)
}

func (f *files) symlink(target, name string) error {
	p, err := f.destination(name, false, objects.Symlink)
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
	to, err := f.destination(name, false, objects.File)
	if err != nil {
		return err
	}
	return f.workspace.Link(from.path, to.path)
}

func (f *files) chmod(name string, mode fs.FileMode) error {
	p, err := f.existing(name, true)
	if err == nil {
		err = f.count(p.path)
	}
	if err != nil {
		return err
	}
	return f.workspace.Chmod(p.path, mode)
}
