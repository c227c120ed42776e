package undo

import (
	"slices"

	"github.com/snap/snap/internal/attrtree"
	"github.com/snap/snap/objects"
)

// virtual is a directory with the changes that have been planned for it so far.
//
// Its private paths are as the revert found them, and its tracked ones as the tracked part of the revert left them.
// So the plan is the same if it is made again after a crash. The first failure to read is kept in err, and
// every later answer is then nothing.
type virtual struct {
	start, now *attrtree.View
	planned    map[string]attrtree.Node
	added      map[string][]string // For each directory, the names that have been planned.
	err        error
}

func newVirtual(start, now *attrtree.View) *virtual {
	return &virtual{start: start, now: now, planned: map[string]attrtree.Node{}, added: map[string][]string{}}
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

// unplanned is what is at path before any of the plan.
func (v *virtual) unplanned(path string) attrtree.Node {
	start, now := v.in(v.start, path), v.in(v.now, path)
	if start.Class == attrtree.Tracked || now.Class == attrtree.Tracked {
		return now
	}
	return start
}

func (v *virtual) at(path string) attrtree.Node {
	if n, isPlanned := v.planned[path]; isPlanned {
		return n
	}
	return v.unplanned(path)
}

func (v *virtual) set(path string, n attrtree.Node) {
	if _, isPlanned := v.planned[path]; !isPlanned && path != "" {
		dir, name := objects.Split(path)
		v.added[dir] = append(v.added[dir], name)
	}
	v.planned[path] = n
}

// pathsIn lists, sorted, what the directory at path may hold, here or in the other views.
func (v *virtual) pathsIn(path string, others ...*attrtree.View) []string {
	names := slices.Clone(v.added[path])
	for _, view := range append(others, v.start, v.now) {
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
