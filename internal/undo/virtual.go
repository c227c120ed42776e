package undo

import (
	"slices"

	"github.com/snap/snap/internal/attrtree"
	"github.com/snap/snap/objects"
)

// virtual is the directory as the revert found it, with the changes that have been planned for it so far.
//
// It does not start from what is on the disk, so the plan is the same if it is made again after a crash.
// The first failure to read is kept in err, and every later answer is then nothing.
type virtual struct {
	start   *attrtree.View
	planned map[string]attrtree.Node
	added   map[string][]string // For each directory, the names that have been planned.
	// followed has the paths whose latest change is one that the tracked part makes, so that no edit need make it.
	followed map[string]bool
	err      error
}

func newVirtual(start *attrtree.View) *virtual {
	return &virtual{start: start, planned: map[string]attrtree.Node{}, added: map[string][]string{}, followed: map[string]bool{}}
}

// in returns what a view has at path.
func (v *virtual) in(view *attrtree.View, path string) attrtree.Node {
	if v.err != nil {
		return attrtree.Node{}
	}
	var n attrtree.Node
	n, v.err = view.Lookup(path)
	return n
}

func (v *virtual) at(path string) attrtree.Node {
	if n, isPlanned := v.planned[path]; isPlanned {
		return n
	}
	return v.in(v.start, path)
}

func (v *virtual) set(path string, n attrtree.Node) {
	if _, isPlanned := v.planned[path]; !isPlanned && path != "" {
		dir, name := objects.Split(path)
		v.added[dir] = append(v.added[dir], name)
	}
	v.planned[path] = n
	delete(v.followed, path)
}

// pathsIn lists, sorted, what the directory at path may hold, here or in the other views.
func (v *virtual) pathsIn(path string, others ...*attrtree.View) []string {
	names := slices.Clone(v.added[path])
	for _, view := range append(others, v.start) {
		children, err := view.Children(v.in(view, path))
		if err != nil {
			v.err = err
		}
		for _, n := range children {
			names = append(names, n.Name)
		}
	}
	slices.Sort(names)
	paths := slices.Compact(names)
	for i, name := range paths {
		paths[i] = objects.Join(path, name)
	}
	return paths
}

// beneath lists path and all that may lie beneath it, here or in the other views, parents first.
func (v *virtual) beneath(path string, others ...*attrtree.View) []string {
	paths := []string{path}
	for _, child := range v.pathsIn(path, others...) {
		paths = append(paths, v.beneath(child, others...)...)
	}
	return paths
}

func (v *virtual) isEmpty(dir string) bool {
	return !slices.ContainsFunc(v.pathsIn(dir), func(path string) bool { return v.at(path).Exists() })
}

// makeParents plans the directories above path that are missing, as they are in a view.
// It reports false if something else is in the place of one.
func (v *virtual) makeParents(path string, as *attrtree.View) bool {
	dir := objects.Parent(path)
	if n := v.at(dir); dir == "" || n.Exists() {
		return dir == "" || n.IsDir()
	}
	if !v.makeParents(dir, as) {
		return false
	}
	v.set(dir, v.in(as, dir))
	return true
}
