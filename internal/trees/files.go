package trees

import (
	"maps"
	"slices"

	"github.com/snap/snap/objects"
)

// OfFiles returns a snapshot of some files, which are entries by path, and the plain directories that they need.
// It passes over an entry that is zero, and a file that stands where another needs a directory.
func OfFiles(s objects.ReadWriter, files map[string]objects.Entry) (objects.Snapshot, error) {
	editor := objects.NewEditor(s, objects.EmptyTree())
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if !files[path].Exists() {
			continue
		}
		if err := makeParents(editor, path); err != nil {
			return objects.Snapshot{}, err
		}
		if err := editor.Set(path, files[path]); err != nil {
			return objects.Snapshot{}, err
		}
	}
	root, err := editor.Tree()
	return objects.Snapshot{Files: root, Keys: objects.EmptyTree()}, err
}

func makeParents(editor *objects.Editor, path string) error {
	parent := objects.Parent(path)
	if parent == "" {
		return nil
	}
	if err := makeParents(editor, parent); err != nil {
		return err
	}
	kind, err := editor.Type(parent)
	if err != nil || kind == objects.Dir {
		return err
	}
	return editor.Set(parent, objects.DirEntry(objects.EmptyTree(), objects.ModeMask))
}

// FilesOf is the reverse of [OfFiles]. It lists all that a snapshot holds but its directories.
func FilesOf(r objects.Reader, s objects.Snapshot) (map[string]objects.Entry, error) {
	files := map[string]objects.Entry{}
	err := objects.Walk(r, s.Files, func(path string, e objects.Entry) error {
		if e.Type != objects.Dir {
			files[path] = e
		}
		return nil
	})
	return files, err
}
