package script

import (
	"io"
	"path"
	"strings"
	"syscall"

	"github.com/snap/snap/objects"
)

// As on Linux.
const (
	maxPath     = 4096
	maxName     = 255
	maxSymlinks = 40
)

// place is where a script's path leads.
type place struct {
	path    string       // in the workspace, through no symlink
	kind    objects.Type // zero if nothing is there
	missing int          // how many names at the end of path do not exist
	dirOnly bool         // it was written with a slash at the end
	last    string       // the last name as it was written; only entry sets it
}

func (p place) exists() bool { return p.kind != 0 }
func (p place) isDir() bool  { return p.kind == objects.Dir || p.kind == objects.Gitlink }

// hasOwnName is false for the root, and for a path that ends in "." or "..".
func (p place) hasOwnName() bool { return p.last != "" && p.last != "." && p.last != ".." }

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
		if p.kind == 0 && len(next) > maxName {
			return p, syscall.ENAMETOOLONG
		}
		if p.kind == 0 {
			p.missing++
		}
		if p.kind != objects.Symlink || !follow && strings.Trim(rest, "/") == "" {
			continue
		}
		links++
		if links > maxSymlinks {
			return p, syscall.ELOOP
		}
		target, err := f.target(p.path)
		if err != nil {
			return p, err
		}
		if p.dirOnly {
			target += "/" + rest
		}
		rest = target
		p.path = objects.Parent(p.path)
		p.kind = objects.Dir
		if path.IsAbs(target) {
			p.path = ""
		}
	}
	if p.dirOnly && p.exists() && !p.isDir() {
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

// existing is resolve for a path that must lead to something. A slash at its end follows a symlink.
func (f *files) existing(name string, follow bool) (place, error) {
	p, err := f.resolve(name, follow || strings.HasSuffix(name, "/"))
	if err != nil {
		return p, err
	}
	if !p.exists() {
		return p, syscall.ENOENT
	}
	return p, nil
}

// entry is resolve for a call that makes, removes or renames the last name of a path.
// The parent must exist. The name itself is never followed, and may be of any kind.
func (f *files) entry(name string) (place, error) {
	trimmed := strings.TrimRight(name, "/")
	if trimmed == "" {
		return f.resolve(name, false)
	}
	p, err := f.resolve(trimmed, false)
	if err != nil {
		return p, err
	}
	p.last = path.Base(trimmed)
	p.dirOnly = trimmed != name
	if p.missing > 1 || p.missing == 1 && !p.hasOwnName() {
		return p, syscall.ENOENT
	}
	return p, nil
}

// creatable is resolve for a file that is made if it is missing, with any parents that it lacks.
func (f *files) creatable(name string, follow bool) (place, error) {
	if strings.HasSuffix(name, "/") {
		if _, err := f.entry(name); err != nil {
			return place{}, err
		}
		return place{}, syscall.EISDIR
	}
	p, err := f.resolve(name, follow)
	if err != nil {
		return p, err
	}
	if p.dirOnly && !p.exists() {
		return p, syscall.EISDIR
	}
	return p, nil
}
