package worktree

import (
	"context"
	"errors"
	"slices"

	"github.com/snap/snap/internal/dirstate"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/gitview"
	"github.com/snap/snap/internal/ignore"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
)

// Capture stores the files as they are now, for a commit or a rewrite whose contents no person chose.
// It leaves out the private paths, even those that no rule ignores any more, and their new copies and renames.
// It brings the list of those paths up to date, durably. o.Base defaults to the tracked snapshot.
func (tx *Tx) Capture(ctx context.Context, o workdir.Options) (workdir.Captured, error) {
	return tx.capture(ctx, o, false)
}

// capture takes followGit, which lets in the private files that a person has added to git.
func (tx *Tx) capture(ctx context.Context, o workdir.Options, followGit bool) (workdir.Captured, error) {
	d := tx.dir
	o, view, err := tx.completeOptions(ctx, o)
	if err != nil {
		return workdir.Captured{}, err
	}
	private, err := d.readPrivate()
	if err != nil {
		return workdir.Captured{}, err
	}
	o.Withhold = slices.Concat(o.Withhold, private.names, private.untracked)

	now, screened, err := d.captureScreened(ctx, tx.Batch, o)
	if err != nil {
		return workdir.Captured{}, err
	}
	o.Withhold = append(o.Withhold, screened...)
	if d.IsMount() && !d.isUnmounted() && len(now.Withheld) > 0 { // A mount asks git only who added such a file.
		view, err = d.viewer().Look(ctx)
		if err != nil {
			return workdir.Captured{}, err
		}
	}
	now, admitted, err := d.admitTracked(ctx, tx.Batch, o, now, view, admissionFor(tx.State, followGit))
	if err != nil {
		return workdir.Captured{}, err
	}
	tx.nameAdmitted(admitted, private.names)
	if tx.State.Spans.IsWriting() {
		tx.warnOfLostRules(o.Base, now.Withheld)
		if err := tx.warnOfAddedByRun(ctx, o, now, view); err != nil {
			return workdir.Captured{}, err
		}
	}
	if err := tx.noteIndexed(o, view, slices.Concat(d.leftOut(now), private.names)); err != nil {
		return workdir.Captured{}, err
	}
	if err := tx.updatePrivate(private.names, o, now); err != nil {
		return workdir.Captured{}, err
	}
	if !o.NoIgnore {
		d.writeFingerprints(o, now)
	}
	withheld := trees.SetOf(now.Withheld...)
	screened = slices.DeleteFunc(screened, func(path string) bool { return !withheld[path] })
	if len(screened) > 0 {
		tx.Ledger.Report.Suggest(nextstep.Do(nextstep.CommitPrivate), "not recorded, as copied or moved from a private file: %s", words.SomeQuoted(screened))
	}
	return now, nil
}

// warnOfLostRules names the withheld paths that base's rules ignore, since a person's next commit would take them in.
func (tx *Tx) warnOfLostRules(base objects.Snapshot, withheld []string) {
	rules := ignore.OfTree(tx.Batch, base.Files)
	var exposed []string
	for _, path := range withheld {
		st, _ := tx.dir.statPath(path)
		if ignored, err := rules.Ignored(path, st.isDir); err == nil && ignored {
			exposed = append(exposed, path)
		}
	}
	if len(exposed) > 0 {
		tx.Ledger.Report.Warnf("no longer ignored, and left out until you commit by hand: %s", words.SomeQuoted(exposed))
	}
}

// completeOptions fills in what every capture of this directory has in common.
func (tx *Tx) completeOptions(ctx context.Context, o workdir.Options) (_ workdir.Options, _ gitview.View, err error) {
	if err := tx.confirmFirst(ctx); err != nil {
		return o, gitview.View{}, err
	}
	if o.Base == (objects.Snapshot{}) {
		o.Base, err = tx.State.Tracked(tx.Batch)
		if err != nil {
			return o, gitview.View{}, err
		}
	}
	o.Distrust = tx.Ledger.Packs.Damaged()
	return tx.dir.withRules(ctx, o)
}

// CommitEdits commits what the files hold as belonging to no run, ahead of the action that is named.
// The revision is zero if there were no edits.
func (tx *Tx) CommitEdits(ctx context.Context, action string) (workdir.Captured, objects.Revision, error) {
	tx.recordCheckout(ctx)
	now, err := tx.capture(ctx, workdir.Options{Unlock: true}, true)
	if err != nil {
		return workdir.Captured{}, objects.Revision{}, err
	}
	published, err := tx.Commit(ctx, ledger.Proposal{Snapshot: now.Snapshot, Summary: ledger.EditsPrefix + action})
	if errors.Is(err, fault.ErrUnchanged) {
		return now, objects.Revision{}, nil
	}
	return now, published.To, err
}

// Chosen is a capture that a person asked to commit.
type Chosen struct {
	workdir.Captured
	// WasPrivate lists the private files that it starts to track.
	WasPrivate []string

	options workdir.Options
	before  privatePaths
}

// CaptureChosen is [Tx.Capture] for a person's commit. It leaves out only what a rule ignores and no person has added to git,
// and what was untracked and is not named in o.Paths. Nothing is less private until [Tx.AcceptChosen].
func (tx *Tx) CaptureChosen(ctx context.Context, o workdir.Options) (Chosen, error) {
	o, view, err := tx.completeOptions(ctx, o)
	if err != nil {
		return Chosen{}, err
	}
	c := Chosen{options: o}
	c.before, err = tx.dir.readPrivate()
	if err != nil {
		return Chosen{}, err
	}
	c.Captured, err = tx.dir.captureChosen(ctx, tx.Batch, o, view, c.before.untracked)
	if err != nil {
		return Chosen{}, err
	}
	if err := tx.noteIndexed(o, view, tx.dir.leftOut(c.Captured)); err != nil {
		return Chosen{}, err
	}
	c.WasPrivate, err = addedWithin(tx.Batch, o.Base, c.Snapshot, slices.Concat(c.before.names, c.before.untracked))
	return c, err
}

// fewPrivate is how many private paths a person's commit can fingerprint without being slowed.
const fewPrivate = 200

// AcceptChosen brings the private paths up to date, once the base holds c.
func (tx *Tx) AcceptChosen(c Chosen) error {
	d := tx.dir
	if err := tx.updatePrivate(c.before.names, c.options, c.Captured); err != nil {
		return err
	}
	if len(c.Ignored)+len(c.Withheld) <= fewPrivate {
		d.writeFingerprints(c.options, c.Captured)
	}
	isNamed := func(path string) bool { return slices.Contains(c.options.Paths, path) }
	if err := d.release(isNamed); err != nil {
		return err
	}
	return WritePaths(d.folder.Disk, d.folder.Untracked(), slices.DeleteFunc(c.before.untracked, isNamed))
}

// Preview is [Dir.Hash] of what the next commit would take in: that of the open span, or else a person's.
func (d *Dir) Preview(ctx context.Context, state dirstate.State, store objects.ReadWriter, o workdir.Options) (workdir.Captured, error) {
	o, view, err := d.withRules(ctx, o)
	if err != nil {
		return workdir.Captured{}, err
	}
	o.HashOnly = true
	untracked, err := ReadPaths(d.folder.Untracked())
	if err != nil {
		return workdir.Captured{}, err
	}
	if !state.Spans.IsWriting() {
		return d.captureChosen(ctx, store, o, view, untracked)
	}
	private, err := d.readPrivate()
	if err != nil {
		return workdir.Captured{}, err
	}
	o.Withhold = slices.Concat(private.names, untracked)
	now, screened, err := d.captureScreened(ctx, store, o)
	if err != nil {
		return workdir.Captured{}, err
	}
	o.Withhold = append(o.Withhold, screened...)
	now, _, err = d.admitTracked(ctx, store, o, now, view, admitCommitted)
	return now, err
}

// captureChosen withholds the untracked paths, except where o.Paths names one or something in one.
func (d *Dir) captureChosen(ctx context.Context, store objects.ReadWriter, o workdir.Options, view gitview.View, untracked []string) (workdir.Captured, error) {
	wanted := trees.SetOf(o.Paths...)
	var named []string
	for _, path := range untracked {
		reachedInto := slices.ContainsFunc(o.Paths, func(inner string) bool { return objects.Within(inner, path) })
		switch {
		case slices.Contains(o.Paths, path):
			named = append(named, path)
		case !reachedInto || wanted.Holds(path):
			o.Withhold = append(o.Withhold, path)
		}
	}
	files := d.files("reading")
	now, err := files.Capture(ctx, store, o)
	if err != nil {
		return workdir.Captured{}, err
	}
	// Only a path that is itself ignored is forced, since that overrides the rules for all that it holds.
	o.Force = slices.DeleteFunc(named, func(path string) bool { return !slices.Contains(now.Ignored, path) })
	if len(o.Force) > 0 {
		now, err = files.Capture(ctx, store, o)
		if err != nil {
			return workdir.Captured{}, err
		}
	}
	now, _, err = d.admitTracked(ctx, store, o, now, view, admitChosen)
	return now, err
}

// addedWithin lists the files that to has and from lacks, at or beneath any of paths.
func addedWithin(r objects.Reader, from, to objects.Snapshot, paths []string) ([]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	set := trees.SetOf(paths...)
	var added []string
	err := objects.Compare(r, from.Files, to.Files, func(c objects.Change) error {
		if !c.To.Exists() {
			return objects.Skip
		}
		isNew := !c.From.Exists() || c.From.Type == objects.Dir
		if isNew && c.To.Type != objects.Dir && set.Holds(c.Path) {
			added = append(added, c.Path)
		}
		return nil
	})
	return added, err
}
