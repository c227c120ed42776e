package trees

import (
	"maps"
	"slices"

	"github.com/snap/snap/objects"
)

// Splice returns onto with the given paths as they are in from. Keys stay as they are.
func Splice(s objects.ReadWriter, onto, from objects.Snapshot, paths []string) (objects.Snapshot, error) {
	files := objects.NewEditor(s, onto.Files)
	for _, path := range paths {
		if err := splicePath(s, files, from.Files, path); err != nil {
			return objects.Snapshot{}, err
		}
	}
	links, err := ReadLinkGroups(s, onto)
	if err != nil {
		return objects.Snapshot{}, err
	}
	if onto.Links != from.Links {
		taken, err := objects.ReadLinks(s, from)
		if err != nil {
			return objects.Snapshot{}, err
		}
		set := SetOf(paths...)
		everything := slices.Contains(paths, "")
		spliced := func(path string) bool { return everything || set.Holds(path) }
		maps.DeleteFunc(links.group, func(path string, _ int) bool { return spliced(path) })
		links.add(taken, spliced)
	}
	onto.Files, err = files.Tree()
	if err != nil {
		return objects.Snapshot{}, err
	}
	onto.Links, err = links.Write(s, onto.Files)
	return onto, err
}

func splicePath(r objects.Reader, files *objects.Editor, from objects.ID, path string) error {
	e, err := objects.Lookup(r, from, path)
	if err != nil {
		return err
	}
	// Its parents must be directories, and take their modes from the same place.
	for i, c := range []byte(path) {
		if c != '/' || !e.Exists() {
			continue
		}
		kind, err := files.Type(path[:i])
		if err != nil {
			return err
		}
		if kind == objects.Dir {
			continue
		}
		parent, err := objects.Lookup(r, from, path[:i])
		if err != nil {
			return err
		}
		if err := files.Set(path[:i], objects.DirEntry(objects.EmptyTree(), parent.Mode)); err != nil {
			return err
		}
	}
	return files.Set(path, e)
}
