package dirstate

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/rawjson"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

// PendingMerge is a merge that stopped for conflicts.
type PendingMerge struct {
	Theirs    objects.Revision // The second parent of the commit that will end it, if any.
	Message   rawjson.String   // The message of that commit.
	Staged    objects.ID       // The CA id of the files with markers, which supplies the keys.
	Conflicts []PendingConflict
	Versions  objects.ID `json:",omitzero"`  // A snapshot of each conflict's base and sides.
	Revert    bool       `json:",omitempty"` // A revert began it.

	Undo string `json:",omitempty"` // The action that has done that revert's private part.
	// Kind is [Rebase], [CherryPick] or [Stash], if that began it. Picked is the commit that is being copied,
	// or the stash that is to be dropped afterwards.
	Kind   string     `json:",omitempty"`
	Picked objects.ID `json:",omitzero"`

	// Before is the CA id of the files when it began, and BeforeBase what they were staged on.
	Before     objects.ID
	BeforeBase objects.Revision
}

// Verb is the command that began m, and can abort it.
func (m *PendingMerge) Verb() string {
	if m.Revert {
		return "revert"
	}
	return cmp.Or(m.Kind, "merge")
}

// PendingConflict is a conflict of the merge in progress.
//
// One in text is unsettled while its file holds markers. Any other has nothing to
// show for itself, so it is unsettled until someone chooses, or until its paths
// differ from how the merge left them in [PendingMerge.Staged].
type PendingConflict struct {
	Path       rawjson.String
	Key        bool
	Kind       merge.ConflictKind
	OursPath   rawjson.String `json:",omitempty"`
	TheirsPath rawjson.String `json:",omitempty"`
	// Number, from 1, names its entries in [PendingMerge.Versions]. It is 0 if none were kept.
	Number  int  `json:",omitempty"`
	Settled bool `json:",omitempty"`
}

// conflict is c without its versions.
func (c PendingConflict) conflict() merge.Conflict {
	return merge.Conflict{Path: string(c.Path), Key: c.Key, Kind: c.Kind, OursPath: string(c.OursPath), TheirsPath: string(c.TheirsPath)}
}

// within reports whether c is about something beneath dir. Keys are beneath the root alone.
func (c PendingConflict) within(dir string) bool {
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
func (m *PendingMerge) byName() map[conflictName][]int {
	indexes := map[conflictName][]int{}
	for i, c := range m.Conflicts {
		for _, path := range c.conflict().Paths() {
			name := conflictName{path: path, key: c.Key}
			indexes[name] = append(indexes[name], i)
		}
	}
	return indexes
}

// Clone returns a copy that can be changed while m stays as it was saved.
func (m *PendingMerge) Clone() *PendingMerge {
	copied := *m
	copied.Conflicts = slices.Clone(m.Conflicts)
	return &copied
}

// SettledAt returns a copy of m in which the conflicts about these paths, or keys, are settled.
// Writing one by name is a choice, even if it puts back what was there. m may be nil.
func (m *PendingMerge) SettledAt(paths []string, key bool) *PendingMerge {
	if m == nil {
		return nil
	}
	settled := m.Clone()
	byName := m.byName()
	for _, path := range paths {
		for _, i := range byName[conflictName{path: path, key: key}] {
			settled.Conflicts[i].Settled = true
		}
	}
	return settled
}

// versionsOf gives each of c's versions the name that it has in [PendingMerge.Versions].
func versionsOf(c *merge.Conflict, number int) map[string]**objects.Entry {
	return map[string]**objects.Entry{
		fmt.Sprint(number, ".base"):   &c.Base,
		fmt.Sprint(number, ".ours"):   &c.Ours,
		fmt.Sprint(number, ".theirs"): &c.Theirs,
	}
}

// Add records conflicts and stores their versions. Each replaces an earlier one at its path.
func (m *PendingMerge) Add(s objects.ReadWriter, conflicts []merge.Conflict) (err error) {
	kept, err := objects.SnapshotOf(s, objects.Revision{CA: m.Versions})
	if err != nil {
		return err
	}
	number := 0
	for _, c := range m.Conflicts {
		number = max(number, c.Number)
	}
	files := objects.NewEditor(s, kept.Files)
	var added []PendingConflict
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
		added = append(added, PendingConflict{
			Path: rawjson.String(c.Path), Key: c.Key, Kind: c.Kind, OursPath: rawjson.String(c.OursPath), TheirsPath: rawjson.String(c.TheirsPath), Number: number,
		})
	}
	m.Conflicts = slices.DeleteFunc(m.Conflicts, func(c PendingConflict) bool { return replaced[conflictName{path: string(c.Path), key: c.Key}] })
	m.Conflicts = append(m.Conflicts, added...)
	kept.Files, err = files.Tree()
	if err != nil {
		return err
	}
	m.Versions, err = objects.WriteSnapshot(s, kept)
	return err
}

// withVersions returns a conflict as the merge reported it.
func (m *PendingMerge) withVersions(r objects.Reader, pending PendingConflict) (merge.Conflict, error) {
	c := pending.conflict()
	if pending.Number == 0 {
		return c, fault.New(fault.ErrNotFound, "the sides of %q were not kept, since an older snap began this %s", c.Path, m.Verb()).
			Try(nextstep.RestoreSide, m.Verb())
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

// Restage makes target, which a rewrite is about to put in place of present, the result so far.
// Conflicts that were settled by changing their files stay settled, and the rest stay unsettled.
func (m *PendingMerge) Restage(r objects.Reader, present, target objects.Snapshot) error {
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
func (m *PendingMerge) unsettled(r objects.Reader, now objects.Snapshot, open merge.Opener) (indexes []int, err error) {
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

func (c PendingConflict) isSettled(r objects.Reader, staged, now objects.Snapshot, open merge.Opener) (bool, error) {
	conflict := c.conflict()
	if c.Kind == merge.ConflictText {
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

// Remaining lists the conflicts that still need a decision in now, without their versions. m may be nil.
func (m *PendingMerge) Remaining(r objects.Reader, now objects.Snapshot, open merge.Opener) (left []merge.Conflict, err error) {
	if m == nil {
		return nil, nil
	}
	indexes, err := m.unsettled(r, now, open)
	for _, i := range indexes {
		left = append(left, m.Conflicts[i].conflict())
	}
	return left, err
}

// RemainingWithVersions is [PendingMerge.Remaining] with each conflict's base and sides.
func (m *PendingMerge) RemainingWithVersions(r objects.Reader, now objects.Snapshot, open merge.Opener) (left []merge.Conflict, err error) {
	if m == nil {
		return nil, nil
	}
	indexes, err := m.unsettled(r, now, open)
	if err != nil {
		return nil, err
	}
	for _, i := range indexes {
		c, err := m.withVersions(r, m.Conflicts[i])
		if err != nil {
			return nil, err
		}
		left = append(left, c)
	}
	return left, nil
}

// CheckSettled refuses to end the merge with now while a conflict remains.
func (m *PendingMerge) CheckSettled(r objects.Reader, now objects.Snapshot, allowMarkers bool) error {
	left, err := m.Remaining(r, now, merge.StoreOpener(r))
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
	case len(unmarked) == 0 && m.Kind == "":
		message := "conflict markers remain in " + merge.NameConflicts(left)
		return merge.NewConflictError(left, message, nextstep.Do(nextstep.RemoveMarkers, m.Verb()))
	}
	return merge.NewConflictError(left, "conflicts remain in "+merge.NameConflicts(left), m.NextStep(left))
}

func hasMarkers(c merge.Conflict) bool { return c.Kind == merge.ConflictText }

// NextStep says how to get past conflicts.
func (m *PendingMerge) NextStep(conflicts []merge.Conflict) nextstep.Step {
	i := slices.IndexFunc(conflicts, func(c merge.Conflict) bool { return !hasMarkers(c) })
	switch {
	case m.Kind != "" && i < 0:
		return nextstep.Do(nextstep.EditThenContinue, m.Kind)
	case m.Kind != "":
		return nextstep.Do(nextstep.ResolveThenContinue, m.Kind)
	case i < 0:
		return nextstep.Do(nextstep.EditConflicts, m.Verb())
	case conflicts[i].Key:
		return nextstep.Do(nextstep.ResolveKeys, m.Verb())
	}
	return nextstep.Do(nextstep.ResolvePaths, m.Verb())
}
