package ignore

import (
	"fmt"

	"github.com/snap/snap/objects"
)

// FileNames are the ignore files that a directory may have. The rules of the second win.
var FileNames = [...]string{".gitignore", ".snapignore"}

// Load returns r with the ignore files of dir added. read returns the content of the file with a name there, or nothing.
func (r *Rules) Load(dir string, read func(name string) ([]byte, error)) (*Rules, error) {
	var files [len(FileNames)][]byte
	for i, name := range FileNames {
		data, err := read(name)
		if err != nil {
			return r, fmt.Errorf("cannot tell whether it is ignored: %s: %w", objects.Join(dir, name), err)
		}
		files[i] = data
	}
	return r.Child(dir, files[0], files[1])
}

// Tree applies the ignore files of a whole tree, to any path. It is not safe for concurrent use.
type Tree struct {
	above *Rules
	read  func(path string) ([]byte, error)
	dirs  map[string]dirRules
}

type dirRules struct {
	rules    *Rules
	excluded bool // The directory itself is ignored, or lies in one that is.
	bySnap   bool // A .snapignore does that.
	byGit    bool // git's rules would, by themselves.
}

// OfFiles returns the rules of the ignore files that read gives by path, laid over above, which may be nil.
// It reads each when it is first needed.
func OfFiles(above *Rules, read func(path string) ([]byte, error)) *Tree {
	return &Tree{above: above, read: read, dirs: map[string]dirRules{}}
}

// OfTree is [OfFiles] for the stored tree root.
func OfTree(r objects.Reader, root objects.ID) *Tree {
	return OfFiles(nil, func(path string) ([]byte, error) {
		e, err := objects.Lookup(r, root, path)
		if err != nil || e.Type != objects.File || e.Size > MaxSize {
			return nil, err
		}
		return objects.ReadBytes(r, e.Blob())
	})
}

// Ignored reports whether the rules exclude path, or a directory above it.
func (t *Tree) Ignored(path string, isDir bool) (bool, error) {
	parent, err := t.rulesOf(objects.Parent(path))
	return parent.excluded || parent.rules.Ignored(path, isDir), err
}

// IgnoredBySnap is [Tree.Ignored] for the .snapignore files alone.
func (t *Tree) IgnoredBySnap(path string, isDir bool) (bool, error) {
	parent, err := t.rulesOf(objects.Parent(path))
	return parent.snapExcludes(path, isDir), err
}

// IgnoredByGit is [Tree.Ignored] for a file, as git would answer, which knows no .snapignore.
func (t *Tree) IgnoredByGit(path string) (bool, error) {
	parent, err := t.rulesOf(objects.Parent(path))
	return parent.gitExcludes(path, false), err
}

func (d dirRules) gitExcludes(path string, isDir bool) bool {
	r := d.rules
	return d.byGit || r != nil && (r.excluded || r.git.decide(r.fromTop(path), isDir).excludes())
}

func (d dirRules) snapExcludes(path string, isDir bool) bool {
	return d.bySnap || d.rules != nil && d.rules.snap.decide(path, isDir).excludes()
}

func (t *Tree) rulesOf(dir string) (d dirRules, err error) {
	if known, ok := t.dirs[dir]; ok {
		return known, nil
	}
	d.rules = t.above
	if dir != "" {
		d, err = t.rulesOf(objects.Parent(dir))
		if err != nil {
			return d, err
		}
		d.excluded = d.excluded || d.rules.Ignored(dir, true)
		d.bySnap = d.snapExcludes(dir, true)
		d.byGit = d.gitExcludes(dir, true)
	}
	var readErr error
	rules, err := d.rules.Load(dir, func(name string) (data []byte, _ error) {
		data, readErr = t.read(objects.Join(dir, name))
		return data, readErr
	})
	if readErr != nil {
		return d, readErr
	}
	if err == nil { // Rules that cannot be parsed ignore nothing.
		d.rules = rules
	}
	t.dirs[dir] = d
	return d, nil
}
