package script

import (
	"hash/maphash"
	"io"
	"path"
	"strings"
	"syscall"

	"github.com/snap/snap/internal/objects"
)

// As on Linux.
const (
	maxPath     = 4096
	maxSymlinks = 40
)

// place is where a script's path leads.
type place struct {
	path    string       // in the workspace, through no symlink
	kind    objects.Type // zero if nothing is there
	missing int          // how many names at the end of path do not exist
	dirOnly bool         // it was written with a slash at the end
}

// resolve walks name as a kernel would if the snapshot were the root and the current
// directory. A symlink at the very end is followed only if follow is set.
func (f *files) resolve(name string, follow bool) (p place, err error) {
	if name == "" {
		return p, syscall.ENOENT
	}
	p.kind = objects.Dir
	for rest, links := name, 0; rest != ""; {
		if len(rest)+len(p.path) > maxPath {
			return p, syscall.ENAMETOOLONG
		}
		var next string
		next, rest, p.dirOnly = strings.Cut(rest, "/")
		switch {
		case next == "":
			continue
		case p.kind != objects.Dir && p.kind != 0:
			return p, syscall.ENOTDIR
		case next == ".":
			p.dirOnly = true
			continue
		case next == ".." && p.kind == 0:
			return p, syscall.ENOENT
		case next == "..":
			p.path = objects.Parent(p.path)
			continue
		}
		p.path = objects.Join(p.path, next)
		if p.kind, err = f.workspace.Type(p.path); err != nil {
			return p, err
		}
		if p.kind == 0 {
			p.missing++
		}
		if p.kind != objects.Symlink || !follow && strings.Trim(rest, "/") == "" {
			continue
		}
		if links++; links > maxSymlinks {
			return p, syscall.ELOOP
		}
		target, err := f.target(p.path)
		if err != nil {
			return p, err
		}
		if p.dirOnly {
			target += "/" + rest
		}
		if rest, p.path, p.kind = target, objects.Parent(p.path), objects.Dir; path.IsAbs(target) {
			p.path = ""
		}
	}
	if p.dirOnly && p.kind != objects.Dir && p.kind != 0 {
		return p, syscall.ENOTDIR
	}
	return p, nil
}

func (f *files) target(link string) (string, error) {
	content, err := f.workspace.Content(link)
	if err != nil {
		return "", err
	}
	target, err := io.ReadAll(content)
	return string(target), err
}

// existing is resolve for a path that must lead to something.
func (f *files) existing(name string, follow bool) (place, error) {
	p, err := f.resolve(name, follow)
	if err == nil && p.kind == 0 {
		err = syscall.ENOENT
	}
	return p, err
}

// file is resolve for a path that must lead to a file.
func (f *files) file(name string) (place, error) {
	p, err := f.existing(name, true)
	if err == nil && p.kind != objects.File {
		err = syscall.EISDIR
	}
	return p, err
}

// destination is resolve for a path that is about to be staged, in a directory that exists.
func (f *files) destination(name string, follow bool, kind objects.Type) (place, error) {
	p, err := f.resolve(name, follow)
	switch {
	case err != nil:
		return p, err
	case p.missing > 1, p.missing == 1 && p.dirOnly && kind != objects.Dir:
		return p, syscall.ENOENT
	}
	return p, f.count(p.path)
}

// writable is resolve for a file that is about to be written, with any parents that it lacks.
func (f *files) writable(name string) (place, error) {
	p, err := f.resolve(name, true)
	switch {
	case err != nil:
		return p, err
	case p.dirOnly, p.kind != 0 && p.kind != objects.File:
		return p, syscall.EISDIR
	}
	return p, f.count(p.path)
}

// count charges a path and its parents to the limit on staged entries, once each.
// A long name counts as several, so that the limit bounds memory.
func (f *files) count(p string) error {
	for ; p != ""; p = objects.Parent(p) {
		key := maphash.String(f.seed, p)
		if f.staged[key] {
			break
		}
		cost := 1 + len(p)/256
		if f.entries+cost > f.limits.Entries {
			return refuse(syscall.ENOSPC, "one execution may change at most %d paths; carry on in another", f.limits.Entries)
		}
		f.entries += cost
		f.staged[key] = true
	}
	return nil
}
