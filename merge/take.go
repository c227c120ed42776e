package merge

import (
	"slices"

	"github.com/snap/snap/objects"
)

// Paths lists the names that a conflict is about: Path, and those under which a side's file is kept.
func (c Conflict) Paths() []string {
	paths := []string{c.Path}
	for _, path := range [...]string{c.OursPath, c.TheirsPath} {
		if path != "" && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// Touched reports whether anything that a conflict is about differs between two
// snapshots. What a directory holds does not count: that is merged path by path.
func (c Conflict) Touched(r objects.Reader, before, after objects.Snapshot) (bool, error) {
	for _, path := range c.Paths() {
		was, err := c.Lookup(r, before, path)
		if err != nil {
			return false, err
		}
		now, err := c.Lookup(r, after, path)
		if err != nil {
			return false, err
		}
		if was.Type != now.Type || !onlyLeaf(was).Same(onlyLeaf(now)) {
			return true, nil
		}
	}
	return false, nil
}

// Lookup returns what a snapshot has at one of the conflict's [Conflict.Paths], be it a file or a key.
func (c Conflict) Lookup(r objects.Reader, in objects.Snapshot, path string) (objects.Entry, error) {
	if !c.Key {
		return objects.Lookup(r, in.Files, path)
	}
	name, err := objects.KeyName(path)
	if err != nil {
		return objects.Entry{}, err
	}
	return objects.Find(r, in.Keys, name)
}

// Take settles conflicts for one side. It returns merged, which may have been
// edited since the merge, with that side's whole version of each.
func Take(s objects.ReadWriter, merged objects.Snapshot, conflicts []Conflict, side Side) (objects.Snapshot, error) {
	t := taker{store: s, side: side, files: objects.NewEditor(s, merged.Files), keys: objects.NewEditor(s, merged.Keys)}
	// Names come first, since another conflict may be about what stands under one of them.
	for _, renames := range [...]bool{true, false} {
		for _, c := range conflicts {
			if (c.Kind == ConflictRename) != renames {
				continue
			}
			if err := t.take(c); err != nil {
				return objects.Snapshot{}, err
			}
		}
	}
	links, err := objects.ReadLinks(s, merged)
	if err != nil {
		return objects.Snapshot{}, err
	}
	if merged.Keys, err = t.keys.Tree(); err != nil {
		return objects.Snapshot{}, err
	}
	if merged.Files, err = t.files.Tree(); err != nil {
		return objects.Snapshot{}, err
	}
	merged.Links, err = objects.WriteLinks(s, merged.Files, links)
	return merged, err
}

// taker edits a merged snapshot in favour of one side.
type taker struct {
	store       objects.Reader
	side        Side
	files, keys *objects.Editor
}

func (t taker) take(c Conflict) error {
	version, keptAt := c.Ours, c.OursPath
	rival, rivalAt := c.Theirs, c.TheirsPath
	if t.side == Theirs {
		version, keptAt = c.Theirs, c.TheirsPath
		rival, rivalAt = c.Ours, c.OursPath
	}
	var e objects.Entry
	if version != nil {
		e = *version
	}
	switch {
	case c.Key:
		name, err := objects.KeyName(c.Path)
		if err != nil {
			return err
		}
		return t.keys.Set(name, e)
	case c.Kind == ConflictRename && c.Base == nil:
		return t.placeAdded(c)
	case c.Kind == ConflictRename:
		// If this side's name was dropped earlier, the merged edits are only under the other.
		other, err := t.files.Get(rivalAt)
		if err != nil {
			return err
		}
		if rival != nil && e.Type == other.Type && (!other.Same(*rival) || e.Same(*c.Base)) {
			e = other
		}
		if err := t.fill(keptAt, e); err != nil {
			return err
		}
		return t.remove(rivalAt)
	case c.Kind == ConflictFileDirectory && e.Type == objects.Dir:
		if err := t.fill(c.Path, e); err != nil {
			return err
		}
		return t.remove(rivalAt)
	case !e.Exists():
		return t.remove(c.Path)
	}
	// A mode that merged cleanly is not in dispute.
	present, err := t.files.Get(c.Path)
	if err != nil {
		return err
	}
	if c.Base != nil && present.Type == objects.File && e.Type == objects.File {
		e.Mode = present.Mode
	}
	if err := t.files.Set(c.Path, e); err != nil {
		return err
	}
	return t.remove(keptAt)
}

// placeAdded settles a file that was added to a renamed directory. It goes where
// it was added for the side that added it, and with the directory for the other.
func (t taker) placeAdded(c Conflict) error {
	added := c.Ours
	movedTo := c.OursPath
	adder := Ours
	if added == nil {
		added = c.Theirs
		movedTo = c.TheirsPath
		adder = Theirs
	}
	from, to := c.Path, movedTo
	if t.side == adder {
		from, to = to, from
	}
	e, err := t.files.Get(from)
	if err != nil {
		return err
	}
	if from == to || !onlyLeaf(e).Exists() {
		return t.fill(to, *added)
	}
	if err := t.files.Set(to, e); err != nil {
		return err
	}
	return t.remove(from)
}

// fill puts e at path, unless something of its type is there, with merged edits that must stay.
func (t taker) fill(path string, e objects.Entry) error {
	if !e.Exists() {
		return nil
	}
	typ, err := t.files.Type(path)
	if err != nil || typ == e.Type {
		return err
	}
	return t.files.Set(path, e)
}

// remove deletes the file at path, if there is one, and the directories that held nothing else.
func (t taker) remove(path string) error {
	typ, err := t.files.Type(path)
	if err != nil || typ == 0 || typ == objects.Dir {
		return err
	}
	if err := t.files.Set(path, objects.Entry{}); err != nil {
		return err
	}
	return pruneEmpty(t.store, t.files, objects.Parent(path))
}
