package merge

import "github.com/snap/snap/objects"

// leafWithConflict is leaf, with any conflict recorded.
func (m *treeMerge) leafWithConflict(path string, v versions) (objects.Entry, error) {
	e, c, err := m.leaf(path, v)
	if c != nil {
		m.conflicts[path] = c
	}
	return e, err
}

// leaf merges files, symlinks and gitlinks.
func (m *treeMerge) leaf(path string, v versions) (objects.Entry, *Conflict, error) {
	if e, ok := v.trivial(); ok {
		return e, nil, nil
	}
	var e objects.Entry
	var c *Conflict
	switch {
	case !v.ours.Exists():
		e, c = m.whole(path, v, ConflictModifyDelete, v.theirs)
	case !v.theirs.Exists():
		e, c = m.whole(path, v, ConflictModifyDelete, v.ours)
	case v.ours.Type != objects.File || v.theirs.Type != objects.File:
		e, c = m.whole(path, v, ConflictBinary, v.ours)
	default:
		return m.file(path, v)
	}
	return e, c, nil
}

// whole settles a conflict by taking one version whole: kept, unless one is preferred.
func (m *treeMerge) whole(path string, v versions, kind ConflictKind, kept objects.Entry) (objects.Entry, *Conflict) {
	switch {
	case m.Prefer != None:
		return v.side(m.Prefer), nil
	case m.virtual():
		kept = v.base
	}
	return kept, v.conflict(path, kind)
}

// file merges two regular files, the content apart from the mode.
func (m *treeMerge) file(path string, v versions) (objects.Entry, *Conflict, error) {
	base := v.base
	if base.Type != objects.File {
		base = objects.Entry{}
	}
	mode := m.mode(versions{base: base, ours: v.ours, theirs: v.theirs})
	content, clean := pick(base.Blob(), v.ours.Blob(), v.theirs.Blob())
	if !clean {
		r, isText, err := m.lines(path, versions{base: base, ours: v.ours, theirs: v.theirs})
		if err != nil {
			return objects.Entry{}, nil, err
		}
		if !isText {
			e, c := m.whole(path, v, ConflictBinary, v.ours)
			if !e.Exists() { // Both sides added it, and the next merge needs a base that is neither.
				blob, err := objects.WriteBytes(m.store, nil)
				return objects.FileEntry(blob, mode), c, err
			}
			e.Mode = mode
			return e, c, nil
		}
		if content, err = objects.WriteBytes(m.store, r.Bytes); err != nil {
			return objects.Entry{}, nil, err
		}
		if r.Conflicts > 0 {
			c := v.conflict(path, ConflictText)
			c.Merged = new(objects.FileEntry(content, mode))
			c.Merged.Name = v.ours.Name
			return *c.Merged, c, nil
		}
		if r.Neighbours {
			m.neighbours[path] = true
		}
	}
	merged := objects.FileEntry(content, mode)
	differ := v.ours.Mode ^ v.theirs.Mode
	if !base.Exists() && m.Prefer == None && (differ&0o100 != 0 || m.twoWay && differ != 0) {
		merged.Mode = v.ours.Mode
		e, c := m.whole(path, v, ConflictBinary, merged)
		return e, c, nil
	}
	return merged, nil, nil
}

// lines merges the content of files, unless one of them is binary.
func (m *treeMerge) lines(path string, v versions) (r TextResult, isText bool, err error) {
	driver := ByLine
	if m.driverOf != nil {
		driver, err = m.driverOf(path)
	}
	if err != nil || driver == Whole {
		return r, false, err
	}
	var texts [3][]byte
	for i, e := range [...]objects.Entry{v.base, v.ours, v.theirs} {
		texts[i], isText, err = StoreOpener(m.store).ReadText(path, e, true)
		if !isText {
			return r, false, err
		}
	}
	base, ours, theirs := texts[0], texts[1], texts[2]
	if m.virtual() {
		return virtualText(base, ours, theirs, m.depth), true, nil
	}
	if m.twoWay {
		return twoWayText(ours, theirs, m.Options), true, nil
	}
	o := m.Options
	o.Union = driver == ByUnion
	o.Strict = o.Strict || !v.base.Exists() // two new files are rivals, not insertions to keep both of
	return Text(base, ours, theirs, o), true, nil
}

// twoWayText makes one conflict of two different files, even if one is empty.
func twoWayText(ours, theirs []byte, o Options) TextResult {
	switch o.Prefer {
	case Ours:
		return TextResult{Bytes: ours}
	case Theirs:
		return TextResult{Bytes: theirs}
	}
	a, b := lineList(Lines(ours)), lineList(Lines(theirs))
	return TextResult{Bytes: o.markers().appendConflict(nil, nil, a, b, lineEnd(lineBefore(a, 0), lineBefore(b, 0))), Conflicts: 1}
}

// mode merges permissions bit by bit. Whoever one side shut out gains nothing
// from the other: 0644 made 0600 and 0755 gives 0700. With no base and no
// preference, only what both sides grant to group and others remains.
func (m *treeMerge) mode(v versions) objects.Mode {
	base, ours, theirs := v.base.Mode, v.ours.Mode, v.theirs.Mode
	switch {
	case v.base.Exists():
		if mode, ok := pick(base, ours, theirs); ok {
			return mode
		}
		mode := base ^ ((base ^ ours) | (base ^ theirs))
		lostRead := base &^ mode & 0o044
		return mode &^ (lostRead >> 2 &^ base)
	case m.Prefer != None:
		return v.side(m.Prefer).Mode
	}
	return ours&theirs | (ours|theirs)&0o700
}
