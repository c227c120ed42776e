package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Within reports whether path is dir or lies beneath it, going by their names alone.
func Within(path, dir string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}

func beneath(paths []string, dir string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !Within(path, dir) })
}

// follow resolves as much of path as exists, and lists the symlinks on the way.
func follow(path string) (actual string, links []string) {
	const mostLinks = 40 // as in the kernel
	actual = "/"
	for rest := path; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		next := filepath.Join(actual, name)
		target, err := os.Readlink(next)
		if err != nil || len(links) == mostLinks {
			actual = next
			continue
		}
		links = append(links, next)
		rest = target + "/" + rest
		if filepath.IsAbs(target) {
			actual = "/"
		}
	}
	return actual, links
}
