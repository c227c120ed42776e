package repo

import (
	"maps"
	"slices"

	"github.com/snap/snap/objects"
)

// linkGroups is hard-link groups being edited: each path maps to the number of its group.
type linkGroups struct {
	group map[string]int
	next  int
}

// add puts in the members of groups that keep accepts, apart from any already there.
func (l *linkGroups) add(groups objects.Links, keep func(path string) bool) {
	if l.group == nil {
		l.group = map[string]int{}
	}
	for _, paths := range groups {
		for _, path := range paths {
			if keep(path) {
				l.group[path] = l.next
			}
		}
		l.next++
	}
}

// names lists every name of the file at path, path included.
func (l *linkGroups) names(path string) []string {
	names := []string{path}
	if n, linked := l.group[path]; linked {
		for other, m := range l.group {
			if m == n && other != path {
				names = append(names, other)
			}
		}
	}
	return names
}

func (l *linkGroups) join(existing, path string) {
	if _, linked := l.group[existing]; !linked {
		l.group[existing] = l.next
		l.next++
	}
	l.group[path] = l.group[existing]
}

func (l *linkGroups) rename(from, to string) {
	for path, n := range maps.Clone(l.group) {
		if objects.Within(path, from) {
			delete(l.group, path)
			l.group[to+path[len(from):]] = n
		}
	}
}

// loadLinks returns the workspace's groups for editing.
func (w *Workspace) loadLinks() (*linkGroups, error) {
	if w.links == nil {
		groups, err := objects.ReadLinks(w.batch, w.unedited)
		if err != nil {
			return nil, err
		}
		w.links = new(linkGroups)
		w.links.add(groups, func(string) bool { return true })
	}
	return w.links, nil
}

func (l *linkGroups) list() objects.Links {
	members := map[int][]string{}
	for path, n := range l.group {
		members[n] = append(members[n], path)
	}
	return slices.Collect(maps.Values(members))
}

// graft returns onto with the given paths as they are in from. Keys stay as they are.
func graft(s objects.ReadWriter, onto, from objects.Snapshot, paths []string) (objects.Snapshot, error) {
	files := objects.NewEditor(s, onto.Files)
	for _, path := range paths {
		if err := graftPath(s, files, from.Files, path); err != nil {
			return onto, err
		}
	}
	grafted := func(path string) bool {
		return slices.ContainsFunc(paths, func(p string) bool { return objects.Within(path, p) })
	}
	kept, err := objects.ReadLinks(s, onto)
	if err != nil {
		return onto, err
	}
	taken, err := objects.ReadLinks(s, from)
	if err != nil {
		return onto, err
	}
	var links linkGroups
	if onto.Links == from.Links {
		links.add(kept, func(string) bool { return true })
	} else {
		links.add(kept, func(path string) bool { return !grafted(path) })
		links.add(taken, grafted)
	}
	if onto.Files, err = files.Tree(); err == nil {
		onto.Links, err = objects.WriteLinks(s, onto.Files, links.list())
	}
	return onto, err
}

func graftPath(r objects.Reader, files *objects.Editor, from ID, path string) error {
	e, err := objects.Lookup(r, from, path)
	if err != nil {
		return err
	}
	// Its parents must be directories, and take their modes from the same place.
	for i, c := range []byte(path) {
		if c != '/' || !e.Exists() {
			continue
		}
		if kind, err := files.Type(path[:i]); err != nil {
			return err
		} else if kind == objects.Dir {
			continue
		}
		parent, err := objects.Lookup(r, from, path[:i])
		if err == nil {
			err = files.Set(path[:i], objects.DirEntry(objects.EmptyTree(), parent.Mode))
		}
		if err != nil {
			return err
		}
	}
	return files.Set(path, e)
}
