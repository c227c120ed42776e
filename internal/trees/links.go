package trees

import (
	"maps"
	"slices"
	"strings"

	"github.com/snap/snap/objects"
)

// LinkGroups is a snapshot's hard links while they are being edited.
type LinkGroups struct {
	group map[string]int // Paths with one number are names of one file.
	next  int
}

// ReadLinkGroups returns the hard links of a snapshot.
func ReadLinkGroups(r objects.Reader, s objects.Snapshot) (*LinkGroups, error) {
	groups, err := objects.ReadLinks(r, s)
	if err != nil {
		return nil, err
	}
	l := &LinkGroups{group: map[string]int{}}
	l.add(groups, func(string) bool { return true })
	return l, nil
}

// add puts in the members of groups that keep accepts, as groups of their own.
func (l *LinkGroups) add(groups objects.Links, keep func(path string) bool) {
	for _, paths := range groups {
		for _, path := range paths {
			if keep(path) {
				l.group[path] = l.next
			}
		}
		l.next++
	}
}

// Names lists every name of the file at path in order, path included.
func (l *LinkGroups) Names(path string) []string {
	number, linked := l.group[path]
	if !linked {
		return []string{path}
	}
	var names []string
	for other, n := range l.group {
		if n == number {
			names = append(names, other)
		}
	}
	slices.Sort(names)
	return names
}

// Join makes path another name of the file at existing.
func (l *LinkGroups) Join(existing, path string) {
	if _, linked := l.group[existing]; !linked {
		l.group[existing] = l.next
		l.next++
	}
	l.group[path] = l.group[existing]
}

// Remove takes path, and all beneath it, out of their groups.
func (l *LinkGroups) Remove(path string) {
	maps.DeleteFunc(l.group, func(member string, _ int) bool { return objects.Within(member, path) })
}

// Rename follows a move of a file or a directory.
func (l *LinkGroups) Rename(from, to string) {
	for path, n := range maps.Clone(l.group) {
		if objects.Within(path, from) {
			delete(l.group, path)
			l.group[to+path[len(from):]] = n
		}
	}
}

// Write stores the groups that hold in the tree files, and returns their id.
func (l *LinkGroups) Write(s objects.ReadWriter, files objects.ID) (objects.ID, error) {
	members := map[int][]string{}
	for path, n := range l.group {
		members[n] = append(members[n], path)
	}
	return objects.WriteLinks(s, files, slices.Collect(maps.Values(members)))
}

// Beneath returns the folder dir of a snapshot, whose tree is given, as a snapshot of its own. Its links go to s.
func Beneath(s objects.ReadWriter, whole objects.Snapshot, dir string, tree objects.ID) (objects.Snapshot, error) {
	if dir == "" {
		return whole, nil
	}
	groups, err := objects.ReadLinks(s, whole)
	if err != nil {
		return objects.Snapshot{}, err
	}
	var inside objects.Links
	for _, group := range groups {
		var names []string
		for _, path := range group {
			if name, found := strings.CutPrefix(path, dir+"/"); found {
				names = append(names, name)
			}
		}
		if len(names) > 1 {
			inside = append(inside, names)
		}
	}
	part := objects.EmptySnapshot()
	part.Files = tree
	part.Links, err = objects.WriteLinks(s, tree, inside)
	return part, err
}
