package fork

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/snap/snap/internal/home"
)

// Links decides where the symlinks of a fork lead. Both folders are real paths.
type Links struct {
	Origin, Root string
}

// Target returns what the symlink at path should hold, given what it holds in the original.
//
// One that leads into the original by way of its outside leads to the same place in the fork. A private one that
// leads elsewhere goes on leading there. A tracked one is left alone if it can be, since a change to it would be merged back.
func (l Links) Target(path, target string, isPrivate bool) string {
	dir := filepath.Dir(path)
	if !filepath.IsAbs(target) && filepath.IsLocal(filepath.Join(dir, target)) {
		return target
	}
	meant := destination(filepath.Join(l.Origin, dir), target)
	if inside, err := filepath.Rel(l.Origin, meant); err == nil && filepath.IsLocal(inside) {
		relative, _ := filepath.Rel(dir, inside) // Both are local.
		return relative
	}
	if filepath.IsAbs(target) {
		return target
	}
	actual := destination(filepath.Join(l.Root, dir), target)
	if actual != meant && (isPrivate || home.IsInside(actual, l.Origin)) {
		return meant
	}
	return target
}

// destination is the real path that a target leads to from dir.
func destination(dir, target string) string {
	if !filepath.IsAbs(target) {
		target = filepath.Join(dir, target)
	}
	// A program that is a symlink may depend on the name that it is called by, so only its folder is resolved.
	if info, err := os.Stat(target); err != nil || !info.IsDir() {
		if parent, err := home.RealPath(filepath.Dir(target)); err == nil {
			return filepath.Join(parent, filepath.Base(target))
		}
	} else if actual, err := home.RealPath(target); err == nil {
		return actual
	}
	return filepath.Clean(target)
}

// CutGitFiles deletes each .git file at or in one of paths that would send git out of the fork, and returns their folders.
func (l Links) CutGitFiles(paths []string) (cut []string) {
	for _, path := range paths {
		dir := strings.TrimSuffix(path, "/.git")
		file := filepath.Join(l.Root, dir, ".git")
		target, isGitFile := strings.CutPrefix(string(readStart(file)), "gitdir: ")
		if !isGitFile || home.IsInside(destination(filepath.Dir(file), strings.TrimSpace(target)), l.Root) {
			continue
		}
		if os.Remove(file) == nil {
			cut = append(cut, dir)
		}
	}
	return cut
}
