package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

type mergeJSON struct {
	Status repo.MergeOutcome `json:"status"`
	updateJSON
	Conflicts  []wire.ConflictName `json:"conflicts"`
	Neighbours []wire.Text         `json:"neighbours"`
}

func mergeOf(m repo.MergeUpdate, conflicts []repo.Conflict) mergeJSON {
	return mergeJSON{
		Status:     m.Outcome,
		updateJSON: updateOf(m.Update),
		Conflicts:  wire.List(conflicts, wire.ConflictNameOf),
		Neighbours: wire.List(m.Neighbours, wire.TextOf),
	}
}

// conflictsIn lists the conflicts that err stopped for, if any.
func conflictsIn(err error) []repo.Conflict {
	if e, ok := errors.AsType[*repo.ConflictError](err); ok {
		return e.Conflicts
	}
	return nil
}

// merge shows how a merge into the files ended, and returns err. back is as for finishUpdate.
func (r *reporter) merge(m repo.MergeUpdate, back string, err error) error {
	conflicts := conflictsIn(err)
	if conflicts == nil && hasNoOutcome(err) {
		return err
	}
	if r.ui.json {
		r.out.JSON(mergeOf(m, conflicts))
	}
	r.printMerge(m, conflicts)
	switch m.Outcome {
	case repo.MergeConflicted: // The hint of that error is the way back.
	case repo.MergeSquashed:
		r.ui.hint("`snap commit` ends the merge, and `snap merge --abort` goes back")
	default:
		r.hintBack(m.Update, back)
	}
	return err
}

func (r *reporter) printMerge(m repo.MergeUpdate, conflicts []repo.Conflict) {
	r.mergeNotes(conflicts, m.Neighbours)
	switch m.Outcome {
	case repo.MergeConflicted:
	case repo.MergeUpToDate:
		r.ui.confirm("Already up to date, at %s", r.idAndSubject(m.To))
	case repo.MergeFastForward:
		r.ui.confirm("Updated to %s", r.idAndSubject(m.To))
	case repo.MergeSquashed:
		r.ui.confirm("Squashed into the files, which are yours to commit")
	case repo.MergeApplied:
		r.ui.confirm("Changed the files, and made no commit")
	default:
		r.ui.confirm("[%s %s] %s", r.out.Paint(term.Green, cmp.Or(m.Label, "no label")), r.ui.id(m.To), r.subjectOf(m.To))
	}
	r.changes(m.Update)
	r.warnSkipped(m.Skipped)
}

func (r *reporter) mergeNotes(conflicts []repo.Conflict, neighbours []string) {
	if r.ui.json {
		return
	}
	for _, path := range neighbours {
		r.ui.warn(fmt.Sprintf("both sides changed neighbouring lines of %s, and both changes were kept; --strict stops at those", r.paths.shown(path)))
	}
	o := r.out
	for _, c := range conflicts {
		o.Printf("%s %s", o.Paint(term.Red, "CONFLICT ("+string(c.Kind)+"):"), conflictName(c, r.paths.shown))
		if detail := r.explainConflict(c); detail != "" {
			o.Printf(" (%s)", detail)
		}
		o.Printf("\n")
	}
}

// explainConflict says what the merge keeps, where no markers can.
func (r *reporter) explainConflict(c repo.Conflict) string {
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
	}{{name: "ours", path: c.OursPath, entry: c.Ours}, {name: "theirs", path: c.TheirsPath, entry: c.Theirs}} {
		if side.path != "" {
			parts = append(parts, side.name+" is at "+r.paths.shown(side.path))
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
		return "key " + term.QuotePath(c.Path)
	}
	return spell(c.Path)
}
