package worktree

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/snap/snap/internal/dirstate"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/ignore"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// Update is the outcome of anything that may overwrite files. Package repo repeats it, and describes its fields.
type Update struct {
	Label      string
	From, To   objects.Revision
	Changes    []objects.Change
	Saved      objects.Revision
	Replaced   []string
	ReplacedIn string
	Skipped    []workdir.Skipped
	Neighbours []string
}

// Rewrite is a change to the files, the directory's position and perhaps its label.
type Rewrite struct {
	What    string // What is being done, such as "merging main", for messages.
	Present objects.Snapshot
	Target  objects.Snapshot
	Next    dirstate.Position
	Prepare func() error // It runs once the target is known to be whole, and may be nil.
	Move    func() error // It moves the current label, and is nil to leave that.

	// GuardsUntracked refuses to replace what a person has untracked with other content.
	// A switch sets it, since switching back would not bring that content back.
	GuardsUntracked bool
	// Committed says that a commit which is being logged holds Present already, so it need not be saved.
	Committed bool

	Unread     []workdir.Skipped // The paths that Present may be wrong about.
	Neighbours []string          // Those of the merge that made Target.
}

// Apply is the only way that working files are overwritten. Its order is what makes that safe:
//
//  1. Save the private files that the target would displace, in the private store.
//  2. Read every object that will be needed, and see that no process is writing the files.
//  3. Log the present files, unless they are just the base.
//  4. Record the intent, and move the label.
//  5. Change the files, each only if it still holds what was saved.
//  6. Record the new position.
//
// A failure before 5 changes no file. After a crash, the next transaction finishes the files
// if the label has moved, and otherwise drops the intent.
func (tx *Tx) Apply(ctx context.Context, r Rewrite) (Update, error) {
	u := Update{Label: string(r.Next.Label), From: tx.Base, To: r.Next.Base, Neighbours: r.Neighbours}
	tracked, err := tx.State.Tracked(tx.Batch)
	if err != nil {
		return Update{}, err
	}
	r.Present, err = withoutNewlyIgnored(tx.Batch, tracked, r.Present, r.Target)
	if err != nil {
		return Update{}, err
	}
	if err := tx.SpareUntracked(&r); err != nil {
		return Update{}, err
	}
	files, err := tx.filesFor(r)
	if err != nil {
		return Update{}, err
	}
	displaced, err := tx.saveObstacles(ctx, files, r)
	if errors.Is(err, fault.ErrDirty) { // A refusal has public words of its own.
		return Update{}, err
	}
	if err != nil {
		return Update{}, ConcealFailure(err)
	}

	if err := tx.verify(ctx, files, r); err != nil {
		return Update{}, err
	}
	outputs, err := tx.protectOpenFiles(&r, tracked, displaced.files)
	if err != nil {
		return Update{}, err
	}
	if r.Prepare != nil {
		if err := r.Prepare(); err != nil {
			return Update{}, err
		}
	}
	planned, err := objects.Diff(tx.Batch, r.Present.Files, r.Target.Files)
	if err != nil {
		return Update{}, err
	}

	// Written now, the two snapshots share a pack and a sync with the saved files.
	for _, snapshot := range []objects.Snapshot{r.Present, r.Target} {
		if _, err := objects.WriteSnapshot(tx.Batch, snapshot); err != nil {
			return Update{}, err
		}
	}
	u.Saved, err = tx.SavePresent(ctx, r)
	if err != nil {
		return Update{}, err
	}
	if err := tx.recordIntent(ctx, r); err != nil {
		return Update{}, err
	}
	if err := tx.moveLabel(ctx, r); err != nil {
		return Update{}, err
	}
	u.Replaced = displaced.files
	u.ReplacedIn = displaced.action
	if err := displaced.remove(ctx, tx, r.What); err != nil {
		return Update{}, ConcealFailure(err)
	}
	skipped, err := files.Apply(ctx, tx.Batch, r.Present, r.Target)
	if err != nil {
		return u, fmt.Errorf("%s stopped partway, and the next command here will finish it: %w", r.What, err)
	}
	tx.dir.folder.Disk.Point("files-restored")
	unwritten := PathsOf(skipped)
	u.Changes = slices.DeleteFunc(planned, func(c objects.Change) bool { return unwritten.Holds(c.Path) })
	wasWritten := func(path string) bool {
		return slices.ContainsFunc(u.Changes, func(c objects.Change) bool { return c.Path == path && c.To.Exists() })
	}
	if err := tx.dir.release(wasWritten); err != nil {
		return u, err
	}
	u.Skipped = append(withUnread(skipped, r.Unread), outputs...)

	if err := tx.SetPosition(ctx, r.Next); err != nil {
		if r.Move == nil {
			return u, err
		}
		// The label has moved and the files have followed, so to fail now would mislead.
		tx.Ledger.Report.Warnf("%s is done, but the next command here will have to record that: %v", r.What, err)
	}
	return u, Incomplete(u.Skipped, nextstep.Do(nextstep.RestoreUnwritten))
}

// SavePresent logs the present files as an unlabelled result, unless nothing of them would be lost.
func (tx *Tx) SavePresent(ctx context.Context, r Rewrite) (objects.Revision, error) {
	base, err := objects.SnapshotOf(tx.Batch, tx.Base)
	if err != nil {
		return objects.Revision{}, err
	}
	untouched := r.Present.Files == r.Target.Files && r.Present.Links == r.Target.Links && r.Next.Base == tx.Base
	if r.Present == base || untouched || r.Committed {
		return objects.Revision{}, nil
	}
	message := ledger.SavedPrefix + r.What
	saved, err := tx.Ledger.NewCommit(tx.Batch, r.Present, objects.Commit{Message: message}, tx.Base)
	if err != nil {
		return objects.Revision{}, err
	}
	return saved, tx.Ledger.Keep(ctx, tx.Batch, words.Title(message), saved)
}

// recordIntent makes both snapshots durable, and then writes them into the state.
func (tx *Tx) recordIntent(ctx context.Context, r Rewrite) error {
	from, to := r.Present.ID(), r.Target.ID()
	if r.Next.Merge != nil && r.Next.Merge.Before.IsZero() {
		r.Next.Merge.Before = from
	}
	if err := tx.Batch.Sync(); err != nil {
		return err
	}
	tx.State.Intent = &dirstate.Intent{From: from, To: to, Next: r.Next, AwaitsMove: r.Move != nil && tx.Label != ""}
	if err := tx.dir.save(ctx, tx.State); err != nil {
		return err
	}
	tx.dir.folder.Disk.Point("intent-recorded")
	return nil
}

// moveLabel makes the rewrite's move, if it has one. If that is refused, it drops the intent.
func (tx *Tx) moveLabel(ctx context.Context, r Rewrite) error {
	if r.Move == nil {
		return nil
	}
	err := r.Move()
	if fault.Is[*refs.AmbiguousError](err) {
		return err // The next transaction learns from the log whether the intent counts.
	}
	if err != nil {
		return errors.Join(err, tx.SetPosition(ctx, tx.State.Position))
	}
	// A move that changed nothing was not logged, and the intent must count all the same.
	state, err := tx.dir.Load(ctx)
	if err != nil || !state.Intent.AwaitsMove {
		return err
	}
	state.Intent.AwaitsMove = false
	return tx.dir.save(ctx, state)
}

// PathsOf is the set of the paths that were skipped.
func PathsOf(skipped []workdir.Skipped) trees.PathSet {
	set := trees.PathSet{}
	for _, s := range skipped {
		set.Add(s.Path)
	}
	return set
}

// Incomplete is the error for the paths that could not be written, or nil if there are none.
func Incomplete(skipped []workdir.Skipped, step nextstep.Step) error {
	if failed := Failures(skipped); failed != "" {
		return fault.New(fault.ErrIncomplete, "cannot write %s", failed).Then(step)
	}
	return nil
}

// withUnread adds the paths that were left alone only because they could not be read.
func withUnread(skipped, unread []workdir.Skipped) []workdir.Skipped {
	named := map[string]bool{}
	for _, s := range skipped {
		named[s.Path] = true
	}
	for _, s := range unread {
		if !named[s.Path] {
			skipped = append(skipped, s)
		}
	}
	return skipped
}

// withoutNewlyIgnored takes out of present the uncommitted paths that target lacks and ignores, so that
// they are left alone. Putting a damaged .gitignore back must not delete the files that it was there to keep out.
func withoutNewlyIgnored(s objects.ReadWriter, tracked, present, target objects.Snapshot) (objects.Snapshot, error) {
	rules := ignore.OfTree(s, target.Files)
	var kept []string
	err := objects.Compare(s, tracked.Files, present.Files, func(c objects.Change) error {
		if !c.To.Exists() {
			return objects.Skip
		}
		if c.From.Exists() {
			return nil
		}
		wanted, err := objects.Lookup(s, target.Files, c.Path)
		if err != nil {
			return err
		}
		if wanted.Same(c.To) {
			return objects.Skip
		}
		if wanted.Exists() {
			return nil
		}
		ignored, err := rules.Ignored(c.Path, c.To.Type == objects.Dir)
		if err != nil || !ignored {
			return err
		}
		kept = append(kept, c.Path)
		return objects.Skip
	})
	if err != nil || len(kept) == 0 {
		return present, err
	}
	return trees.Splice(s, present, tracked, kept)
}
