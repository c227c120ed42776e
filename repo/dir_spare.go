package repo

import (
	"github.com/snap/snap/internal/ignore"
	"github.com/snap/snap/objects"
)

// spare takes out of present the uncommitted paths that target lacks and ignores,
// so that they are left alone. Putting a damaged .gitignore back must not delete
// the files that it was there to keep out.
func spare(s objects.ReadWriter, tracked, present, target objects.Snapshot) (objects.Snapshot, error) {
	rules := treeRules{s, target.Files, map[string]dirRules{}}
	var spared []string
	err := objects.Compare(s, tracked.Files, present.Files, func(c Change) error {
		if !c.To.Exists() {
			return objects.Skip
		}
		if c.From.Exists() {
			return nil
		}
		wanted, err := objects.Lookup(s, target.Files, c.Path)
		switch {
		case err != nil:
			return err
		case wanted.Same(c.To):
			return objects.Skip
		case wanted.Exists():
			return nil
		}
		ignored, err := rules.ignores(c.Path, c.To.Type == objects.Dir)
		if err != nil || !ignored {
			return err
		}
		spared = append(spared, c.Path)
		return objects.Skip
	})
	if err != nil || len(spared) == 0 {
		return present, err
	}
	return graft(s, present, tracked, spared)
}

// newLeaves lists the paths of the files and symlinks that only after has.
func newLeaves(r objects.Reader, before, after objects.Snapshot) (paths []string, err error) {
	err = objects.Compare(r, before.Files, after.Files, func(c Change) error {
		if !c.From.Exists() && c.To.Type != objects.Dir {
			paths = append(paths, c.Path)
		}
		return nil
	})
	return paths, err
}

// treeRules is the ignore files of a stored tree.
type treeRules struct {
	store objects.Reader
	root  ID
	dirs  map[string]dirRules
}

type dirRules struct {
	rules    *ignore.Rules
	excluded bool
}

func (t treeRules) ignores(name string, isDir bool) (bool, error) {
	parent, err := t.of(objects.Parent(name))
	return parent.excluded || parent.rules.Ignored(name, isDir), err
}

func (t treeRules) of(dir string) (d dirRules, err error) {
	if known, ok := t.dirs[dir]; ok {
		return known, nil
	}
	if dir != "" {
		if d, err = t.of(objects.Parent(dir)); err != nil {
			return d, err
		}
		d.excluded = d.excluded || d.rules.Ignored(dir, true)
	}
	var files [2][]byte
	for i, name := range [...]string{".gitignore", ".snapignore"} {
		e, err := objects.Lookup(t.store, t.root, objects.Join(dir, name))
		if err == nil && e.Type == objects.File && e.Size <= ignore.MaxSize {
			files[i], err = objects.ReadBytes(t.store, e.Blob())
		}
		if err != nil {
			return d, err
		}
	}
	if rules, err := d.rules.Child(dir, files[0], files[1]); err == nil { // Rules that cannot be read spare nothing.
		d.rules = rules
	}
	t.dirs[dir] = d
	return d, nil
}
