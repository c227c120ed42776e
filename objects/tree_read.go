package objects

import (
	"slices"
	"strings"
)

// leaf is one leaf of a directory. Its entries are there already only when it is the root.
type leaf struct {
	place
	entries []Entry
}

func (l leaf) load(r Reader) ([]Entry, error) {
	if l.level == anyLevel {
		return l.entries, nil
	}
	n, err := loadNode(r, l.place)
	return n.entries, err
}

// leaves lists the leaves beneath p in order, reading only branches.
func leaves(r Reader, p place) ([]leaf, error) {
	if p.level == 0 {
		return []leaf{{place: p}}, nil
	}
	n, err := loadNode(r, p)
	if err != nil || n.level == 0 {
		p.child = n.describe(p.id)
		return []leaf{{p, n.entries}}, err
	}
	var all []leaf
	for i := range n.children {
		sub, err := leaves(r, n.placeOf(p, i))
		if err != nil {
			return nil, err
		}
		all = append(all, sub...)
	}
	return all, nil
}

// ReadTree returns a directory's entries, sorted by the bytes of their names.
func ReadTree(r Reader, tree ID) ([]Entry, error) {
	all, err := leaves(r, rootPlace(tree))
	if err != nil {
		return nil, err
	}
	return loadLeaves(r, all)
}

func loadLeaves(r Reader, all []leaf) ([]Entry, error) {
	if len(all) == 1 {
		return all[0].load(r)
	}
	var entries []Entry
	for _, l := range all {
		part, err := l.load(r)
		if err != nil {
			return nil, err
		}
		entries = append(entries, part...)
	}
	return entries, nil
}

// Search returns the entry called name in a sorted list, or the zero Entry.
func Search(entries []Entry, name string) Entry {
	i, found := slices.BinarySearchFunc(entries, name, func(e Entry, name string) int { return strings.Compare(e.Name, name) })
	if !found {
		return Entry{}
	}
	return entries[i]
}

// Find returns the entry called name in a directory, or the zero Entry.
func Find(r Reader, tree ID, name string) (Entry, error) {
	for p := rootPlace(tree); ; {
		n, err := loadNode(r, p)
		if err != nil || n.level == 0 {
			return Search(n.entries, name), err
		}
		i, _ := slices.BinarySearchFunc(n.children, name, func(c child, name string) int { return strings.Compare(c.last, name) })
		if i == len(n.children) {
			return Entry{}, nil
		}
		p = n.placeOf(p, i)
	}
}

// Lookup returns the entry at path beneath root, or the zero Entry. It follows no symlink.
func Lookup(r Reader, root ID, path string) (e Entry, err error) {
	e = DirEntry(root, ModeMask)
	if path == "" {
		return e, nil
	}
	for name := range strings.SplitSeq(path, "/") {
		if e.Type != Dir {
			return Entry{}, nil
		}
		if e, err = Find(r, e.ID, name); err != nil {
			return Entry{}, err
		}
	}
	return e, nil
}
