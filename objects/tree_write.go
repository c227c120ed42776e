package objects

import (
	"fmt"
	"slices"
	"strings"
)

// SortEntries puts entries in the order of a tree.
func SortEntries(entries []Entry) {
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
}

// WriteTree stores a directory, given its entries in the order of [SortEntries].
func WriteTree(w Writer, entries []Entry) (ID, error) {
	if err := checkEntries(entries, false); err != nil {
		return ID{}, err
	}
	if len(entries) == 0 {
		return EmptyTree(), nil
	}
	if len(entries) <= maxWhole {
		return w.Put(KindTree, treeNode{entries: entries}.encode())
	}
	s := splitter{w: w}
	if err := s.add(entries); err != nil {
		return ID{}, err
	}
	return s.finish()
}

func checkEntries(entries []Entry, removals bool) error {
	for i, e := range entries {
		if i > 0 && e.Name <= entries[i-1].Name {
			return fmt.Errorf("%w %q: it is repeated or out of order", ErrName, e.Name)
		}
		if e.Exists() || !removals {
			if err := e.check(); err != nil {
				return err
			}
		}
	}
	return nil
}

// UpdateTree returns the directory that results from edits, which are sorted. An
// edit with only a Name removes that name. Only the leaves that they touch are
// read and written.
func UpdateTree(s ReadWriter, tree ID, edits []Entry) (ID, error) {
	if err := checkEntries(edits, true); err != nil {
		return ID{}, err
	}
	old, err := leaves(s, rootPlace(tree))
	if err != nil {
		return ID{}, err
	}
	var count int64
	for _, l := range old {
		count += l.count
	}
	if len(old) == 1 || count-int64(len(edits)) <= maxWhole {
		entries, err := loadLeaves(s, old)
		if err != nil {
			return ID{}, err
		}
		return WriteTree(s, applyEdits(entries, edits))
	}
	out := splitter{w: s}
	for _, l := range old {
		n := 0
		for n < len(edits) && (l.final || edits[n].Name <= l.last) {
			n++
		}
		if n == 0 && len(out.open) == 0 {
			out.sealed = append(out.sealed, l.child)
			continue
		}
		entries, err := l.load(s)
		if err != nil {
			return ID{}, err
		}
		if err := out.add(applyEdits(entries, edits[:n])); err != nil {
			return ID{}, err
		}
		edits = edits[n:]
	}
	return out.finish()
}

func applyEdits(entries, edits []Entry) []Entry {
	out := make([]Entry, 0, len(entries)+len(edits))
	for _, edit := range edits {
		for ; len(entries) > 0 && entries[0].Name <= edit.Name; entries = entries[1:] {
			if entries[0].Name < edit.Name {
				out = append(out, entries[0])
			}
		}
		if edit.Exists() {
			out = append(out, edit)
		}
	}
	return append(out, entries...)
}

// splitter cuts a large directory into leaves and builds the branches above them.
type splitter struct {
	w      Writer
	open   []Entry
	sealed []child
}

func (s *splitter) add(entries []Entry) error {
	for _, e := range entries {
		s.open = append(s.open, e)
		if endsNode(e.Name, 0, len(s.open)) {
			if err := s.seal(treeNode{entries: s.open}); err != nil {
				return err
			}
			s.open = s.open[:0]
		}
	}
	return nil
}

func (s *splitter) seal(n treeNode) error {
	id, err := s.w.Put(KindTree, n.encode())
	s.sealed = append(s.sealed, n.describe(id))
	return err
}

func (s *splitter) finish() (ID, error) {
	if len(s.open) > 0 {
		if err := s.seal(treeNode{entries: s.open}); err != nil {
			return ID{}, err
		}
	}
	for level := 1; len(s.sealed) > 1; level++ {
		below := s.sealed
		start := 0
		s.sealed = nil
		for i, c := range below {
			if i == len(below)-1 || endsNode(c.last, level, i+1-start) {
				if err := s.seal(treeNode{level: level, children: below[start : i+1]}); err != nil {
					return ID{}, err
				}
				start = i + 1
			}
		}
	}
	return s.sealed[0].id, nil
}
