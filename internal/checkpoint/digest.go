package checkpoint

import (
	"encoding/json"
	"errors"
	"os"
	"slices"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/rawjson"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/reflog"
)

// Digest sums up a workspace's actions. It is cached, so that only the records since the last one are read.
type Digest struct {
	Runs []RunDigest
	// Changed has folders and files that hold every private path which any action has changed.
	Changed []rawjson.String

	Cursor reflog.Cursor
	Last   string // The id of the action that ended last.
}

// RunDigest sums up one run.
type RunDigest struct {
	Name   rawjson.String
	Branch rawjson.String
	Files  int
	Git    bool
	// Changing counts its actions that changed anything, and Undone those of them that a revert has taken back.
	Changing, Undone int
}

// Changes reports whether an action changed anything that a person would want undone.
func (a Action) Changes() bool { return a.Commits || a.Summary.Matters() }

// MayHaveChanged reports whether any action may have changed a private path at or beneath path.
func (d *Digest) MayHaveChanged(path string) bool { return overlaps(d.Changed, path) }

func overlaps(paths []rawjson.String, path string) bool {
	return slices.ContainsFunc(paths, func(other rawjson.String) bool {
		return objects.Within(path, string(other)) || objects.Within(string(other), path)
	})
}

var errOutdated = errors.New("the digest must be made afresh")

// Digest brings a workspace's digest up to date.
func (s *Store) Digest(workspace string) (*Digest, error) {
	d := &Digest{}
	if !s.Exists() {
		return d, nil
	}
	file := s.Folder.Workspace(workspace).Digest()
	if text, err := os.ReadFile(file); err != nil || json.Unmarshal(text, d) != nil {
		d = &Digest{}
	}
	cursor, err := s.log.Since(d.Cursor, func(record []byte) error {
		a, err := decodeAction(record)
		switch {
		case err != nil || a.Workspace != workspace:
			return err
		case !a.IsOpen() && (len(a.Undoes) > 0 || a.ID == d.Last): // It changes what earlier records count for.
			return errOutdated
		}
		d.add(a, false)
		return nil
	})
	if errors.Is(err, errOutdated) || errors.Is(err, reflog.ErrRewritten) {
		d, cursor, err = s.digestAll(workspace)
	}
	if err != nil || cursor == d.Cursor {
		return d, err
	}
	d.Cursor = cursor
	text, err := json.Marshal(d)
	disk.Overwrite(file, text)
	return d, err
}

func (s *Store) digestAll(workspace string) (*Digest, reflog.Cursor, error) {
	var actions []Action
	places := map[string]int{}
	cursor, err := s.log.Since(reflog.Cursor{}, func(record []byte) error {
		a, err := decodeAction(record)
		if i, seen := places[a.ID]; seen {
			actions[i] = Action{}
		}
		places[a.ID] = len(actions)
		actions = append(actions, a)
		return err
	})
	actions = slices.DeleteFunc(actions, func(a Action) bool { return a.Workspace != workspace })
	slices.Reverse(actions)
	undone := Undone(actions)
	d := &Digest{}
	for _, a := range slices.Backward(actions) {
		d.add(a, undone[a.ID])
	}
	return d, cursor, err
}

// Undone returns the ids of those actions, which come newest first, that a revert has taken back whole, and for good.
func Undone(actions []Action) map[string]bool {
	undone := map[string]bool{}
	for _, a := range actions {
		a.NoteUndone(undone)
	}
	return undone
}

// NoteUndone adds to undone what a takes back for good. All later actions must have been noted.
func (a Action) NoteUndone(undone map[string]bool) {
	if undone[a.ID] || len(a.Paths) > 0 || a.IsOpen() {
		return
	}
	for _, id := range a.Undoes {
		undone[id] = true
	}
}

func (d *Digest) add(a Action, undone bool) {
	if !a.IsOpen() {
		d.Last = a.ID
	}
	for _, path := range a.Summary.Within {
		if !slices.Contains(d.Changed, path) {
			d.Changed = append(d.Changed, path)
		}
	}
	if a.Run == "" {
		return
	}
	i := len(d.Runs) - 1
	for i >= 0 && d.Runs[i].Name != a.Run {
		i--
	}
	if i < 0 {
		i = len(d.Runs)
		d.Runs = append(d.Runs, RunDigest{Name: a.Run, Branch: a.GitBranch})
	}
	run := &d.Runs[i]
	run.Files += a.Summary.Files
	run.Git = run.Git || a.Summary.Git
	if a.Changes() {
		run.Changing++
	}
	if a.Changes() && undone {
		run.Undone++
	}
}
