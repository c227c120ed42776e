package repo

import (
	"fmt"
	"slices"

	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

// pendingConflict is a conflict of the merge in progress.
//
// One in text is unsettled while its file holds markers. Any other has nothing to
// show for itself, so it is unsettled until someone chooses, or until its paths
// differ from how the merge left them in [pendingMerge.Staged].
type pendingConflict struct {
	Path       rawString
	Key        bool
	Kind       ConflictKind
	OursPath   rawString `json:",omitempty"`
	TheirsPath rawString `json:",omitempty"`
	// Number, from 1, names its entries in [pendingMerge.Versions]. It is 0 if none were kept.
	Number  int  `json:",omitempty"`
	Settled bool `json:",omitempty"`
}

// conflict is c without its versions.
func (c pendingConflict) conflict() Conflict {
	return Conflict{Path: string(c.Path), Key: c.Key, Kind: c.Kind, OursPath: string(c.OursPath), TheirsPath: string(c.TheirsPath)}
}

// within reports whether c is about something beneath dir. Keys are beneath the root alone.
func (c pendingConflict) within(dir string) bool {
	if c.Key {
		return dir == ""
	}
	return slices.ContainsFunc(c.conflict().Paths(), func(path string) bool { return objects.Within(path, dir) })
}

// conflictName is a path, or a key.
type conflictName struct {
	path string
	key  bool
}

// byName lists, for each name, the indexes of the conflicts that are about it.
func (m *pendingMerge) byName() map[conflictName][]int {
	indexes := map[conflictName][]int{}
	for i, c := range m.Conflicts {
		for _, path := range c.conflict().Paths() {
			name := conflictName{path: path, key: c.Key}
			indexes[name] = append(indexes[name], i)
		}
	}
	return indexes
}

// clone returns a copy that can be changed while m stays as it was saved.
func (m *pendingMerge) clone() *pendingMerge {
	copied := *m
	copied.Conflicts = slices.Clone(m.Conflicts)
	return &copied
}

// settledAt returns a copy of m in which the conflicts about these paths, or keys, are settled.
// Writing one by name is a choice, even if it puts back what was there. m may be nil.
func (m *pendingMerge) settledAt(paths []string, key bool) *pendingMerge {
	if m == nil {
		return nil
	}
	settled, byName := m.clone(), m.byName()
	for _, path := range paths {
		for _, i := range byName[conflictName{path: path, key: key}] {
			settled.Conflicts[i].Settled = true
		}
	}
	return settled
}

// versionsOf gives each of c's versions the name that it has in [pendingMerge.Versions].
func versionsOf(c *Conflict, number int) map[string]**Entry {
	return map[string]**Entry{
		fmt.Sprint(number, ".base"):   &c.Base,
		fmt.Sprint(number, ".ours"):   &c.Ours,
		fmt.Sprint(number, ".theirs"): &c.Theirs,
	}
}

// add records conflicts and stores their versions. Each replaces an earlier one at its path.
func (m *pendingMerge) add(s objects.ReadWriter, conflicts []Conflict) (err error) {
	kept, err := Revision{CA: m.Versions}.snapshot(s)
	if err != nil {
		return err
	}
	number := 0
	for _, c := range m.Conflicts {
		number = max(number, c.Number)
	}
	files := objects.NewEditor(s, kept.Files)
	var added []pendingConflict
	replaced := map[conflictName]bool{}
	for _, c := range conflicts {
		number++
		for name, version := range versionsOf(&c, number) {
			if *version == nil {
				continue
			}
			if err := files.Set(name, **version); err != nil {
				return err
			}
		}
		replaced[conflictName{path: c.Path, key: c.Key}] = true
		added = append(added, pendingConflict{
			Path: rawString(c.Path), Key: c.Key, Kind: c.Kind, OursPath: rawString(c.OursPath), TheirsPath: rawString(c.TheirsPath), Number: number,
		})
	}
	m.Conflicts = slices.DeleteFunc(m.Conflicts, func(c pendingConflict) bool { return replaced[conflictName{path: string(c.Path), key: c.Key}] })
	m.Conflicts = append(m.Conflicts, added...)
	if kept.Files, err = files.Tree(); err != nil {
		return err
	}
	m.Versions, err = objects.WriteSnapshot(s, kept)
	return err
}

// withVersions returns a conflict as the merge reported it.
func (m *pendingMerge) withVersions(r objects.Reader, pending pendingConflict) (Conflict, error) {
	c := pending.conflict()
	if pending.Number == 0 {
		return c, refuse(ErrNotFound, "the sides of %q were not kept, since an older snap began this %s", c.Path, m.verb()).
			try("`snap restore --from REV PATH` takes a side's file; or `snap %s --abort` and begin again", m.verb())
	}
	kept, err := objects.ReadSnapshot(r, m.Versions)
	if err != nil {
		return c, err
	}
	for name, version := range versionsOf(&c, pending.Number) {
		e, err := objects.Find(r, kept.Files, name)
		if err != nil {
			return c, err
		}
		if e.Exists() {
			*version = &e
		}
	}
	return c, nil
}

// restage makes target, which a rewrite is about to put in place of present, the result so far.
// Conflicts that were settled by changing their files stay settled, and the rest stay unsettled.
func (m *pendingMerge) restage(r objects.Reader, present, target objects.Snapshot) error {
	staged, err := objects.ReadSnapshot(r, m.Staged)
	if err != nil {
		return err
	}
	for i, c := range m.Conflicts {
		touched, err := c.conflict().Touched(r, staged, present)
		if err != nil {
			return err
		}
		m.Conflicts[i].Settled = c.Settled || touched
	}
	m.Staged = target.ID()
	return nil
}

// unsettled returns the indexes of the conflicts that still need a decision in now.
func (m *pendingMerge) unsettled(r objects.Reader, now objects.Snapshot, open Opener) (indexes []int, err error) {
	staged, err := objects.ReadSnapshot(r, m.Staged)
	if err != nil {
		return nil, err
	}
	for i, c := range m.Conflicts {
		settled, err := c.isSettled(r, staged, now, open)
		if err != nil {
			return nil, err
		}
		if !settled {
			indexes = append(indexes, i)
		}
	}
	return indexes, nil
}

func (c pendingConflict) isSettled(r objects.Reader, staged, now objects.Snapshot, open Opener) (bool, error) {
	conflict := c.conflict()
	if c.Kind == ConflictText {
		e, err := conflict.Lookup(r, now, conflict.Path)
		if err != nil {
			return false, err
		}
		// Markers can make a file too large to search, and it is then treated like any other conflict.
		if e.Type == objects.File && e.Size <= merge.MaxTextSize {
			text, _, err := open.ReadText(conflict.Path, e, false)
			return !merge.HasMarkers(text), err
		}
	}
	if c.Settled {
		return true, nil
	}
	return conflict.Touched(r, staged, now)
}

// remaining lists the conflicts that still need a decision in now, without their versions. m may be nil.
func (m *pendingMerge) remaining(r objects.Reader, now objects.Snapshot, open Opener) (left []Conflict, err error) {
	if m == nil {
		return nil, nil
	}
	indexes, err := m.unsettled(r, now, open)
	for _, i := range indexes {
		left = append(left, m.Conflicts[i].conflict())
	}
	return left, err
}

// checkSettled refuses to end the merge with now while a conflict remains.
func (m *pendingMerge) checkSettled(r objects.Reader, now objects.Snapshot, allowMarkers bool) error {
	left, err := m.remaining(r, now, merge.StoreOpener(r))
	if err != nil {
		return err
	}
	unmarked := slices.DeleteFunc(slices.Clone(left), hasMarkers)
	if allowMarkers {
		left = unmarked
	}
	switch {
	case len(left) == 0:
		return nil
	case len(unmarked) == 0:
		return &ConflictError{
			Conflicts: left, message: "conflict markers remain in " + some(conflictPaths(left)),
			hint: "edit them out and commit again; `snap commit --allow-markers` keeps them, and `snap " + m.verb() + " --abort` gives up",
		}
	}
	return &ConflictError{Conflicts: left, message: "conflicts remain in " + some(conflictPaths(left)), hint: m.advice(left)}
}

func hasMarkers(c Conflict) bool { return c.Kind == ConflictText }

// advice says how to get past conflicts.
func (m *pendingMerge) advice(conflicts []Conflict) string {
	ending := "`snap commit`, or go back with `snap " + m.verb() + " --abort`"
	i := slices.IndexFunc(conflicts, func(c Conflict) bool { return !hasMarkers(c) })
	if i < 0 {
		return "edit those files and " + ending
	}
	name := "PATH"
	if conflicts[i].Key {
		name = "--key KEY"
	}
	return fmt.Sprintf("change each one, or choose with `snap resolve --ours %s`, `snap resolve --theirs %[1]s` or `snap resolve --keep %[1]s`; then %s", name, ending)
}
