package worktree

import (
	"context"
	"slices"
	"strings"

	"github.com/snap/snap/internal/dirstate"
	"github.com/snap/snap/internal/gitfollow"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// Followed is what git did to the files, and what was recorded beside it.
type Followed struct {
	Verbs  []string // The git commands that changed files.
	Files  int      // How many they changed.
	Unsure []string // Those that may hold the writer's edits too.

	// own is the last commit of the edits that came before or between git's changes, and ownTally counts them all.
	own      objects.Revision
	ownTally objects.Tally
}

// record commits each step. It touches no file.
func (f *follower) record(ctx context.Context, steps []gitfollow.Step) error {
	tx := f.tx
	files, err := objects.SnapshotOf(tx.Batch, tx.Base)
	if err != nil {
		return err
	}
	for _, step := range steps {
		changes, err := objects.Diff(tx.Batch, files.Files, step.Snapshot.Files)
		if err != nil {
			return err
		}
		files = step.Snapshot
		if step.ByGit {
			err = f.recordGits(ctx, step, len(changes))
		} else {
			err = f.recordOwn(ctx, step, changes)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// onBase gives a snapshot the keys of the base, which git knows nothing of, and returns the base's too.
func (f *follower) onBase(files objects.Snapshot) (base, next objects.Snapshot, err error) {
	base, err = objects.SnapshotOf(f.tx.Batch, f.tx.Base)
	files.Keys = base.Keys
	return base, files, err
}

func (f *follower) recordOwn(ctx context.Context, step gitfollow.Step, changes []objects.Change) error {
	tx := f.tx
	base, files, err := f.onBase(step.Snapshot)
	if err != nil || files == base {
		return err
	}
	c := objects.Commit{Message: ledger.EditsPrefix + "git " + step.Verbs[0]}
	if f.inRun {
		c = objects.Commit{Message: f.message, Span: f.span}
	}
	commit, err := tx.Ledger.NewCommit(tx.Batch, files, c, tx.Base)
	if err != nil {
		return err
	}
	if err := tx.commitInPlace(ctx, commit, c.Message); err != nil {
		return err
	}
	f.done.own = commit
	f.done.ownTally = objects.Count(f.done.ownTally, changes...)
	return nil
}

// recordGits commits a step of git's, and then again each earlier commit whose changes came with it.
func (f *follower) recordGits(ctx context.Context, step gitfollow.Step, changed int) error {
	tx, l := f.tx, f.tx.Ledger
	left := tx.Base
	if step.Branch != "" {
		if err := tx.followBranch(ctx, step.Branch); err != nil {
			return err
		}
	}
	if changed > 0 {
		f.done.Verbs = slices.Compact(append(f.done.Verbs, step.Verbs...))
		f.done.Files += changed
		f.done.Unsure = append(f.done.Unsure, step.Unsure...)
	}
	base, files, err := f.onBase(step.Snapshot)
	if err != nil || files == base {
		return err
	}

	labels, err := l.RecentLabels(ctx)
	if err != nil {
		return err
	}
	heads := []objects.ID{left.Commit, tx.Base.Commit}
	for _, label := range labels {
		heads = append(heads, label.To.ID)
	}
	split, err := gitfollow.Carry(l.Graph(ctx), tx.Batch, base, files, heads)
	if err != nil {
		return err
	}

	work := ledger.GitWork{Title: "git " + strings.Join(step.Verbs, ", "), Head: step.Head}
	work.Unsure = trees.SetOf(slices.Concat(step.Unsure, split.Unsure)...).Sorted()
	if f.span != nil {
		work.Span = f.span.ID
	}
	commit := tx.Base
	if split.Fresh != base || commit.IsZero() {
		commit, err = l.NewGitCommit(tx.Batch, split.Fresh, work, commit)
		if err != nil {
			return err
		}
	}
	for _, c := range split.Carried {
		commit, err = l.NewCarriedCommit(tx.Batch, c.Snapshot, c.Original.Commit, commit)
		if err != nil {
			return err
		}
	}
	return tx.commitInPlace(ctx, commit, work.Title)
}

// commitInPlace moves the label to a commit that descends from the base, and stages the files on that.
func (tx *Tx) commitInPlace(ctx context.Context, commit objects.Revision, message string) error {
	if err := tx.advance(ctx, commit, message); err != nil {
		return err
	}
	return tx.SetPosition(ctx, tx.At(commit))
}

func (tx *Tx) advance(ctx context.Context, commit objects.Revision, message string) error {
	r := ledger.Request{Ref: tx.Ref(), Follower: tx.dir, Message: words.Title(message)}
	_, err := tx.Advance(ctx, r, commit, objects.ID{})
	return err
}

// followBranch goes to the label of a branch. A new one starts at the commit just left.
func (tx *Tx) followBranch(ctx context.Context, branch string) error {
	l := tx.Ledger
	if branch == tx.Label {
		return nil
	}
	if err := ledger.CheckLabel(branch); err != nil {
		l.Report.Warnf("snap stays on the label %q, since %v", tx.Label, err)
		return nil
	}
	head, err := l.LabelHead(ctx, branch)
	if err != nil {
		return err
	}
	if head.IsZero() {
		head = tx.Base
		err = createBranchLabel(ctx, l, tx.Batch, branch, head)
	} else {
		err = l.Gate.MayPull(ctx, branch)
	}
	if err != nil {
		return err
	}
	tx.State.Previous = new(tx.At(tx.Base))
	return tx.SetPosition(ctx, dirstate.At(branch, head))
}

func createBranchLabel(ctx context.Context, l *ledger.Ledger, b *pack.Batch, branch string, at objects.Revision) error {
	return createLabel(ctx, l, b, branch, at, "git made the branch")
}

func createLabel(ctx context.Context, l *ledger.Ledger, b *pack.Batch, name string, at objects.Revision, message string) error {
	r := ledger.Request{Ref: refs.Label(name), Access: ledger.Label, Message: message}
	_, err := l.Move(ctx, b, r, func(found refs.Target) (refs.Target, refs.Op, error) {
		return refs.TargetOf(at), refs.Create, ledger.RequireNoLabel(name, found.Revision())
	})
	return err
}
