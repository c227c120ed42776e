package objects

import (
	"fmt"
	"slices"
	"strings"
)

// Links lists hard-link groups: sets of paths that are one file.
type Links [][]string

// WriteLinks stores the groups that still hold in the tree files, for
// [Snapshot.Links]. Groups must not overlap. A member that is gone is dropped, and
// a group whose members have come to differ is split into those that still agree.
func WriteLinks(s ReadWriter, files ID, groups Links) (ID, error) {
	var kept Links
	find := newFinder(s, files)
	for _, group := range groups {
		alike := map[Entry][]string{}
		for _, path := range group {
			e, err := find.lookup(path)
			if err != nil {
				return ID{}, err
			}
			e.Name = ""
			if e.Type == File {
				alike[e] = append(alike[e], path)
			}
		}
		for _, paths := range alike {
			slices.Sort(paths)
			paths = slices.Compact(paths)
			if len(paths) > 1 {
				kept = append(kept, paths)
			}
		}
	}
	if len(kept) == 0 {
		return ID{}, nil
	}
	slices.SortFunc(kept, func(a, b []string) int { return strings.Compare(a[0], b[0]) })
	var b []byte
	for _, group := range kept {
		b = appendStrings(b, group)
	}
	return save(s, KindLinks, b, decodeLinks)
}

func decodeLinks(d *decoder) (groups Links) {
	seen := map[string]bool{}
	for first := true; first || d.More(); first = false {
		group := d.strings()
		if len(group) < 2 || !slices.IsSorted(group) || !first && group[0] < groups[len(groups)-1][0] {
			d.Fail("a group is too small or out of order")
			break
		}
		for _, path := range group {
			if seen[path] {
				d.Fail("%q is listed twice", path)
			}
			seen[path] = true
		}
		groups = append(groups, group)
	}
	return groups
}

// ReadLinks returns the groups of s, sorted, having checked that the members of
// each are files with one id and mode.
func ReadLinks(r Reader, s Snapshot) (Links, error) {
	if s.Links.IsZero() {
		return nil, nil
	}
	groups, err := load(r, KindLinks, s.Links, decodeLinks)
	if err != nil {
		return nil, err
	}
	find := newFinder(r, s.Files)
	for _, group := range groups {
		var first Entry
		for i, path := range group {
			e, err := find.lookup(path)
			if err != nil {
				return nil, err
			}
			if i == 0 {
				first = e
			}
			if e.Type != File || !e.Same(first) {
				return nil, &CorruptError{Kind: KindLinks, ID: s.Links, Reason: fmt.Sprintf("%q is not the same file as the rest of its group", path)}
			}
		}
	}
	return groups, nil
}

// finder looks up many paths in one tree, decoding each directory once.
type finder struct {
	r    Reader
	root ID
	dirs map[ID][]Entry
}

func newFinder(r Reader, root ID) finder { return finder{r: r, root: root, dirs: map[ID][]Entry{}} }

func (f finder) lookup(path string) (e Entry, err error) {
	e = DirEntry(f.root, ModeMask)
	for name := range strings.SplitSeq(path, "/") {
		entries, ok := f.dirs[e.Subtree()]
		if !ok {
			if entries, err = ReadTree(f.r, e.Subtree()); err != nil {
				return Entry{}, err
			}
			f.dirs[e.Subtree()] = entries
		}
		e = Search(entries, name)
	}
	return e, nil
}
