package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

// reportMerge shows how a merge into the files ended, and returns err. back is as for finishUpdate.
func (a *app) reportMerge(m repo.MergeUpdate, back string, err error) error {
	var conflicts []repo.Conflict
	if e, ok := errors.AsType[*repo.ConflictError](err); ok {
		conflicts = e.Conflicts
	} else if refused(err) {
		return err
	}
	if a.json {
		a.out.json(struct {
			Status repo.MergeOutcome `json:"status"`
			updateJSON
			Conflicts  []wire.ConflictName `json:"conflicts"`
			Neighbours []wire.Text         `json:"neighbours"`
		}{m.Outcome, updateOf(m.Update), wire.List(conflicts, wire.ConflictNameOf), wire.List(m.Neighbours, wire.TextOf)})
	}
	a.printMergeNotes(conflicts, m.Neighbours)
	switch label := a.out.paint(green, cmp.Or(m.Label, "no label")); m.Outcome {
	case repo.MergeConflicted:
		a.confirmChanges(m.Update)
		a.warnSkipped(m.Skipped)
		return err // Its hint is the way back.
	case repo.MergeUpToDate:
		a.confirm("Already up to date, at %s", a.titled(m.To))
	case repo.MergeFastForward:
		a.confirm("Updated to %s", a.titled(m.To))
	default:
		a.confirm("[%s %s] %s", label, a.id(m.To), a.subjectOf(m.To))
	}
	return a.finishUpdate(m.Update, back, err)
}

func (a *app) printMergeNotes(conflicts []repo.Conflict, neighbours []string) {
	if a.json {
		return
	}
	for _, path := range neighbours {
		a.warn(fmt.Sprintf("both sides changed neighbouring lines of %s, and both changes were kept; --strict stops at those", a.shownPath(path)))
	}
	o := a.out
	for _, c := range conflicts {
		o.printf("%s %s", o.paint(red, "CONFLICT ("+string(c.Kind)+"):"), conflictName(c, a.shownPath))
		if detail := a.explainConflict(c); detail != "" {
			o.printf(" (%s)", detail)
		}
		o.printf("\n")
	}
}

// explainConflict says what the merge keeps, where no markers can.
func (a *app) explainConflict(c repo.Conflict) string {
	var parts []string
	if c.Kind == merge.ConflictBinary {
		parts = append(parts, "ours is kept")
	}
	if c.Kind == merge.ConflictRename && c.Base == nil {
		parts = append(parts, "added to a folder that the other side renamed")
	}
	for _, side := range [...]struct {
		name, path string
		entry      *objects.Entry
	}{{"ours", c.OursPath, c.Ours}, {"theirs", c.TheirsPath, c.Theirs}} {
		if side.path != "" {
			parts = append(parts, side.name+" is at "+a.shownPath(side.path))
		} else if side.entry == nil && c.Base != nil {
			parts = append(parts, side.name+" deleted it")
		}
	}
	if c.Kind == merge.ConflictModifyDelete {
		parts = append(parts, "the changed one is kept")
	}
	return strings.Join(parts, "; ")
}

func conflictName(c repo.Conflict, spell func(string) string) string {
	if c.Key {
		return "key " + quotePath(c.Path)
	}
	return spell(c.Path)
}
