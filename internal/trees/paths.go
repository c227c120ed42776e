package trees

import (
	"maps"
	"slices"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/objects"
)

// CheckPaths refuses a path that no snapshot can have.
func CheckPaths(paths ...string) error {
	for _, path := range paths {
		if _, err := objects.SplitPath(path); err != nil {
			return fault.Wrap(fault.ErrInvalid, err).Advise("a path is relative to the root, and cannot lead into .git or .snap")
		}
	}
	return nil
}

// RequirePaths refuses a path that is in neither snapshot.
func RequirePaths(r objects.Reader, paths []string, a, b objects.Snapshot) error {
	for _, path := range paths {
		e, err := objects.Lookup(r, a.Files, path)
		if err == nil && !e.Exists() {
			e, err = objects.Lookup(r, b.Files, path)
		}
		if err != nil {
			return err
		}
		if !e.Exists() {
			return fault.New(fault.ErrNotFound, "%q does not exist, or is ignored", path).
				Advise("check the spelling; a line `!PATH` in .snapignore tracks an ignored file")
		}
	}
	return nil
}

// IsWhole reports whether paths stand for the whole tree, as no paths or the root do.
func IsWhole(paths []string) bool { return len(paths) == 0 || slices.Contains(paths, "") }

// PathSet is paths other than the root, each of which stands for all that lies beneath it.
type PathSet map[string]bool

// SetOf returns the set of some paths.
func SetOf(paths ...string) PathSet {
	set := PathSet{}
	for _, path := range paths {
		set.Add(path)
	}
	return set
}

// Holds reports whether path is in the set, or beneath a path that is.
func (s PathSet) Holds(path string) bool {
	for path != "" && !s[path] {
		path = objects.Parent(path)
	}
	return path != ""
}

// Add puts path in the set, and reports whether it was new.
func (s PathSet) Add(path string) bool {
	if path == "" || s.Holds(path) {
		return false
	}
	s[path] = true
	return true
}

// Sorted lists the set.
func (s PathSet) Sorted() []string { return slices.Sorted(maps.Keys(s)) }
