package merge

import (
	"maps"
	"slices"

	"github.com/snap/snap/objects"
)

// Result is the outcome of merging snapshots.
type Result struct {
	// Snapshot is whole and fit to check out even when there are conflicts; each
	// [ConflictKind] says what it holds. Its parts are stored, but not itself.
	Snapshot objects.Snapshot
	// Conflicts lists files and then keys, each sorted.
	Conflicts []Conflict
	// Neighbours lists the paths and keys that merged cleanly only because
	// rewrites of adjacent lines were both kept.
	Neighbours []string
	// RenameLimits says which limits, if any, may have hidden a rename.
	RenameLimits []string
}

// Snapshots merges the changes that ours and theirs made to base, following
// renames of files. With no base the merge is two-way: paths that are equal or on
// one side only are kept, and any other conflicts.
func Snapshots(s objects.ReadWriter, base *objects.Snapshot, ours, theirs objects.Snapshot, o Options) (Result, error) {
	return merger{store: s, Options: o}.snapshots(base, ours, theirs)
}

// merger holds what is fixed during one merge of snapshots.
type merger struct {
	Options
	store  objects.ReadWriter
	twoWay bool
	// depth is how many merges are waiting for this one's result as their base.
	depth int
	// tips are the file trees that the outermost of those will merge.
	tips []objects.ID
}

// virtual reports whether the result is to be the base of another merge. A
// conflict with no markers then keeps the base version: were it to keep a
// side, the next merge would take the other side's choice without asking.
func (m merger) virtual() bool { return m.depth > 0 }

func (m merger) snapshots(base *objects.Snapshot, ours, theirs objects.Snapshot) (r Result, err error) {
	m.twoWay = base == nil
	if m.twoWay {
		base = new(objects.EmptySnapshot())
	}
	if merged, ok := pick(*base, ours, theirs); ok {
		return Result{Snapshot: merged}, nil
	}
	files, keys := m.newTreeMerge(), m.newTreeMerge()
	if m.Drivers != nil {
		files.driverOf = m.Drivers(m.store, ours.Files)
	}
	original := trees{base: base.Files, ours: ours.Files, theirs: theirs.Files}
	roots, err := files.followDirectories(original)
	if err != nil {
		return Result{}, err
	}
	if roots, err = files.followRenames(roots); err != nil {
		return Result{}, err
	}
	if r.Snapshot.Files, err = files.tree("", roots); err != nil {
		return Result{}, err
	}
	if r.Snapshot.Files, err = files.pruneEmptied(r.Snapshot.Files, original); err != nil {
		return Result{}, err
	}
	if r.Snapshot.Keys, err = keys.tree("", trees{base: base.Keys, ours: ours.Keys, theirs: theirs.Keys}); err != nil {
		return Result{}, err
	}
	if r.Snapshot.Links, err = mergeLinks(m.store, r.Snapshot.Files, *base, ours, theirs); err != nil {
		return Result{}, err
	}
	r.RenameLimits = files.renameLimits
	r.add(files, false)
	r.add(keys, true)
	return r, nil
}

// add reports what the merge of the file tree or the key tree found.
func (r *Result) add(m *treeMerge, keys bool) {
	name := func(path string) string { return path }
	if keys {
		name = objects.KeyOf
	}
	for _, path := range slices.Sorted(maps.Keys(m.conflicts)) {
		c := *m.conflicts[path]
		c.Path = name(path)
		c.Key = keys
		r.Conflicts = append(r.Conflicts, c)
	}
	for _, path := range slices.Sorted(maps.Keys(m.neighbours)) {
		if m.conflicts[path] == nil {
			r.Neighbours = append(r.Neighbours, name(path))
		}
	}
}
