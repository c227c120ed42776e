package gitfollow

import (
	"maps"
	"slices"

	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

// leaf is e, or none if it is a directory.
func leaf(e objects.Entry) objects.Entry {
	if e.Type == objects.Dir {
		return objects.Entry{}
	}
	return e
}

// sameContent reports whether two entries differ in nothing but their modes.
func sameContent(a, b objects.Entry) bool { return a.Type == b.Type && a.ID == b.ID }

func withText(w objects.Writer, e objects.Entry, text []byte) (objects.Entry, error) {
	blob, err := objects.WriteBytes(w, text)
	return objects.FileEntry(blob, e.Mode), err
}

// mergeFile makes in ours the change from base to theirs. With no side preferred, it has git's conflicts:
// one in text is marked, and any other leaves a side that exists.
func mergeFile(s objects.ReadWriter, base, ours, theirs objects.Entry, prefer merge.Side) (_ objects.Entry, isClean bool, _ error) {
	merged, isClean, err := mergeContent(s, base, ours, theirs, prefer)
	if merged.Type != objects.File || ours.Type != objects.File {
		return merged, isClean, err
	}
	merged.Mode = ours.Mode
	if theirs.Type == objects.File && base.Mode != theirs.Mode && objects.GitMode(ours) != objects.GitMode(theirs) {
		merged.Mode = theirs.Mode
	}
	return merged, isClean, err
}

func mergeContent(s objects.ReadWriter, base, ours, theirs objects.Entry, prefer merge.Side) (_ objects.Entry, isClean bool, _ error) {
	switch {
	case sameContent(base, ours):
		return theirs, true, nil
	case sameContent(base, theirs) || sameContent(ours, theirs):
		return ours, true, nil
	}
	texts, isText, err := merge.ReadTexts(s, base, ours, theirs)
	switch {
	case err != nil:
		return objects.Entry{}, false, err
	case isText && ours.Exists() && theirs.Exists():
		result := merge.Text(texts[0], texts[1], texts[2], merge.Options{Prefer: prefer, Strict: prefer == merge.None})
		if result.Conflicts > 0 {
			result.Bytes = markAsGit(result.Bytes)
		}
		merged, err := withText(s, ours, result.Bytes)
		return merged, result.Conflicts == 0, err
	case prefer == merge.Theirs || prefer == merge.None && !ours.Exists():
		return theirs, false, nil
	}
	return ours, false, nil
}

// showsChange reports whether a later version of a file has some of a change that the present one lacks.
func showsChange(s objects.ReadWriter, later objects.Entry, c change) (bool, error) {
	if sameContent(later, c.present) {
		return false, nil
	}
	if hasMarkers(s, later) && !hasMarkers(s, c.present) {
		return true, nil
	}
	without, _, err := takeBack(s, objects.Change{From: c.from, To: c.to}, c.present, later)
	return !sameContent(without, later), err
}

// holdsChange reports whether a later version of a file has all of a change, or a conflict that may be over it.
func holdsChange(s objects.ReadWriter, later objects.Entry, c change) (bool, error) {
	if sameContent(later, c.to) || hasMarkers(s, later) {
		return true, nil
	}
	if !later.Exists() || !c.to.Exists() {
		return false, nil
	}
	written, err := newLines(s, c.from, c.to)
	if err != nil {
		return false, err
	}
	lacking, err := newLines(s, later, c.to)
	return !slices.ContainsFunc(written, func(line string) bool { return slices.Contains(lacking, line) }), err
}

// edit returns a snapshot with some paths changed. As git does, it removes a directory that this empties, unless model has it.
// A file that is as in model takes its mode from there, and so do the directories made for it, since git's depend on the umask.
func edit(s objects.ReadWriter, snapshot, model objects.Snapshot, edits map[string]objects.Entry) (objects.Snapshot, error) {
	if len(edits) == 0 {
		return snapshot, nil
	}
	files := objects.NewEditor(s, snapshot.Files)
	paths := slices.Sorted(maps.Keys(edits))
	for _, path := range paths {
		if !edits[path].Exists() {
			if err := remove(s, files, model, path); err != nil {
				return objects.Snapshot{}, err
			}
		}
	}
	for _, path := range paths {
		if edits[path].Exists() {
			if err := put(s, files, model, path, edits[path]); err != nil {
				return objects.Snapshot{}, err
			}
		}
	}

	links, err := trees.ReadLinkGroups(s, snapshot)
	if err != nil {
		return objects.Snapshot{}, err
	}
	snapshot.Files, err = files.Tree()
	if err != nil {
		return objects.Snapshot{}, err
	}
	snapshot.Links, err = links.Write(s, snapshot.Files)
	return snapshot, err
}

func remove(r objects.Reader, files *objects.Editor, model objects.Snapshot, path string) error {
	e, err := files.Get(path)
	if err != nil || !e.Exists() || e.Subtree() != objects.EmptyTree() {
		return err
	}
	if err := files.Set(path, objects.Entry{}); err != nil {
		return err
	}
	parent := objects.Parent(path)
	kept, err := objects.Lookup(r, model.Files, parent)
	if err != nil || parent == "" || kept.Type == objects.Dir && kept.Subtree() == objects.EmptyTree() {
		return err
	}
	return remove(r, files, model, parent)
}

func put(r objects.Reader, files *objects.Editor, model objects.Snapshot, path string, e objects.Entry) error {
	if parent := objects.Parent(path); parent != "" {
		kind, err := files.Type(parent)
		if err != nil {
			return err
		}
		if kind != objects.Dir {
			if err := put(r, files, model, parent, objects.DirEntry(objects.EmptyTree(), objects.ModeMask)); err != nil {
				return err
			}
		}
	}
	like, err := objects.Lookup(r, model.Files, path)
	if err != nil {
		return err
	}
	if objects.GitMode(like) == objects.GitMode(e) {
		e.Mode = like.Mode
	}
	return files.Set(path, e)
}
