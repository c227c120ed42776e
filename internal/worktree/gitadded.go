package worktree

import (
	"context"
	"errors"
	"slices"

	"github.com/snap/snap/internal/dirstate"
	"github.com/snap/snap/internal/gitview"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
)

// What git tracks is tracked, whatever rule of git's ignores it. So a capture is first made by the rules alone, and is
// repeated if it left out a file in git's index. That is rare, since such a file is in the base from then on.
//
// A person's git add says that a private file is meant to be tracked, and a run's does not. The index cannot
// tell the two apart, so the private files that are in it when a span ends are put down to the run.

// admission says which of the files that git tracks a capture takes in.
type admission int

const (
	admitPublic    admission = iota // Those that were not private.
	admitAdded                      // The private ones too that a person has added.
	admitChosen                     // In a person's commit: also those that a .snapignore used to keep out.
	admitCommitted                  // In a run: those that were not private and that git has committed, as after a pull.
)

func admissionFor(state dirstate.State, followGit bool) admission {
	switch {
	case state.Spans.IsWriting():
		return admitCommitted
	case followGit:
		return admitAdded
	}
	return admitPublic
}

// admitTracked repeats the capture now, which was made with o, with those of git's files that it should have had.
// It returns the files that it added.
func (d *Dir) admitTracked(ctx context.Context, store objects.ReadWriter, o workdir.Options, now workdir.Captured, view gitview.View, a admission) (workdir.Captured, []string, error) {
	admitted, err := d.admissible(ctx, store, o, now, view, a)
	if err != nil || len(admitted) == 0 {
		return now, nil, err
	}
	o.Force = slices.Concat(o.Force, admitted)
	now, err = d.files("reading").Capture(ctx, store, o)
	return now, admitted, err
}

func (d *Dir) admissible(ctx context.Context, store objects.Reader, o workdir.Options, now workdir.Captured, view gitview.View, a admission) ([]string, error) {
	leftOut := d.leftOut(now)
	tracked := TrackedByGit(d.root, o, view, leftOut)
	if len(tracked) == 0 {
		return nil, nil
	}
	untracked, err := ReadPaths(d.folder.Untracked())
	if err != nil {
		return nil, err
	}
	byRun, err := ReadPaths(d.folder.AddedByRun())
	if err != nil {
		return nil, err
	}
	overruled, err := ReadPaths(d.folder.Overruled())
	if err != nil {
		return nil, err
	}
	staysOut := slices.Concat(untracked, byRun)
	switch a {
	case admitPublic, admitCommitted:
		staysOut = append(staysOut, o.Withhold...)
	case admitAdded:
		staysOut = append(staysOut, overruled...)
	}
	tracked = slices.DeleteFunc(tracked, trees.SetOf(staysOut...).Holds)
	if a != admitCommitted || len(tracked) == 0 {
		return tracked, nil
	}

	tracked = sortedSet(view.Committed(ctx, tracked))
	others := slices.DeleteFunc(leftOut, trees.SetOf(tracked...).Holds)
	copies, err := d.newScreen(store, others).privateAmong(ctx, tracked)
	return slices.DeleteFunc(tracked, trees.SetOf(copies...).Holds), err
}

// nameAdmitted names those of the admitted files that were private.
func (tx *Tx) nameAdmitted(admitted, private []string) {
	wasPrivate := trees.SetOf(private...)
	for _, path := range admitted {
		if wasPrivate.Holds(path) {
			tx.Ledger.Report.Warnf("%q was private, and is now tracked because it was added to git", path)
		}
	}
}

// noteIndexed records why the private paths that are in git's index are there, after a capture with o.
func (tx *Tx) noteIndexed(o workdir.Options, view gitview.View, private []string) error {
	if view.IsPlain() { // The git folder may come back.
		return nil
	}
	folder := tx.dir.folder
	byRun, byRunErr := ReadPaths(folder.AddedByRun())
	overruled, overruledErr := ReadPaths(folder.Overruled())
	if err := errors.Join(byRunErr, overruledErr); err != nil {
		return err
	}
	// A revert counts, since it can put back an index that a run wrote.
	inAction := tx.State.Spans.IsWriting() || tx.State.Undoing != ""
	if view.Stale {
		if inAction { // Any of them may have been added.
			byRun = append(byRun, private...)
		}
		return WritePaths(folder.Disk, folder.AddedByRun(), sortedSet(byRun))
	}

	// One that has left the index is forgotten, so that a person can add it.
	byRun = inIndex(view, byRun)
	overruled = inIndex(view, overruled)
	unexplained := slices.DeleteFunc(inIndex(view, private), trees.SetOf(slices.Concat(byRun, overruled)...).Holds)
	if inAction {
		byRun = append(byRun, slices.DeleteFunc(unexplained, tx.addedByPerson.Holds)...)
	} else {
		tx.addedByPerson = trees.SetOf(unexplained...)
		rules := rulesOnDisk(tx.dir.root, o)
		for _, path := range unexplained {
			if ignored, _ := rules.IgnoredBySnap(path, false); ignored { // The capture has named rules that cannot be read.
				overruled = append(overruled, path)
			}
		}
	}
	byRunErr = WritePaths(folder.Disk, folder.AddedByRun(), sortedSet(byRun))
	return errors.Join(byRunErr, WritePaths(folder.Disk, folder.Overruled(), sortedSet(overruled)))
}

// inIndex lists the files at or beneath paths that are in git's index.
func inIndex(view gitview.View, paths []string) []string {
	var files []string
	for _, path := range view.Index.Among(paths) {
		files = append(files, view.Index.Within(path)...)
	}
	return files
}

// warnOfAddedByRun names the files that git has come to track during a span, and that stay private.
func (tx *Tx) warnOfAddedByRun(ctx context.Context, o workdir.Options, now workdir.Captured, view gitview.View) error {
	held, err := tx.dir.admissible(ctx, tx.Batch, o, now, view, admitAdded)
	if len(held) > 0 {
		tx.Ledger.Report.Suggest(nextstep.Do(nextstep.TrackPrivate), "added to git during the run, and still private: %s", words.SomeQuoted(held))
	}
	return err
}
