package timeline

import (
	"context"
	"errors"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/repo"
)

// Lines is a stretch of the file at Path as some work left it. Lines count from 0, and End is not among them.
type Lines struct {
	Path       string
	Start, End int
}

// PickLines returns the undo of only what some work did to a stretch of lines, which may have moved since.
func (r *Reader) PickLines(ctx context.Context, w Work, lines Lines) (repo.RevertOptions, error) {
	o := w.Undo
	o.Paths = []string{lines.Path}
	done, err := r.dir.Store().DiffCommits(ctx, w.Commits, lines.Path)
	if err != nil {
		return o, err
	}
	dry := o
	dry.DryRun = true
	plan, err := r.dir.Revert(ctx, dry)
	if fault.Is[*repo.ConflictError](err) {
		return o, fault.New(repo.ErrInvalid, "later work overlaps in %q, so one hunk of it cannot be undone alone", lines.Path).
			Advise("undo the whole file, and choose which side wins")
	}
	if err != nil {
		return o, err
	}
	isUndone := fault.New(repo.ErrUnchanged, "those lines are already as they were before")
	if len(done.Changes) != 1 || len(plan.Diff.Changes) != 1 {
		return o, isUndone
	}
	pick := repo.Pick{Change: plan.Diff.Changes[0]}
	then, _, thenErr := done.Open.ReadText(lines.Path, done.Changes[0].To, false)
	now, _, nowErr := plan.Diff.Open.ReadText(lines.Path, pick.From, true)
	undone, _, undoneErr := plan.Diff.Open.ReadText(lines.Path, pick.To, false)
	if err := errors.Join(thenErr, nowErr, undoneErr); err != nil {
		return o, err
	}
	since := merge.DiffText(then, now)
	start, end := lineNow(since, lines.Start), lineNow(since, lines.End)
	for i, edit := range merge.DiffText(now, undone) {
		if edit.A <= end && edit.A+edit.ALen >= start {
			pick.Edits = append(pick.Edits, i)
		}
	}
	if len(pick.Edits) == 0 {
		return o, isUndone
	}
	o.Picks = []repo.Pick{pick}
	return o, nil
}

// lineNow is where a place between two lines has gone, after some edits.
func lineNow(edits []merge.Hunk, line int) int {
	shift := 0
	for _, e := range edits {
		if e.A+e.ALen > line {
			return min(line, e.A) + shift
		}
		shift += e.BLen - e.ALen
	}
	return line + shift
}
