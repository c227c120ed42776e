package worktree

import (
	"cmp"
	"context"
	"syscall"

	"github.com/snap/snap/internal/checkpoint"
	"github.com/snap/snap/internal/dirstate"
	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/home"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/objects"
)

// Tx is one operation's exclusive hold on a directory. Its draft is the next commit on the directory's base.
type Tx struct {
	*ledger.Draft
	State dirstate.State

	dir         *Dir
	lock        *disk.Lock
	checkpoints *checkpoint.Store  // nil until it is needed
	writer      *checkpoint.Writer // likewise
	confirmed   bool               // A first snapshot has been agreed to.
	keptPrivate []string           // The paths given to [Tx.KeepPrivate].

	addedByPerson trees.PathSet // The private files that a person had added to git, at the latest capture outside an action.
}

// Begin waits for the directory, and refuses while a command, or a span that has no id, is under way in it. The caller must call [Tx.End].
func (d *Dir) Begin(ctx context.Context) (*Tx, error) {
	tx, err := d.BeginBesideSpan(ctx)
	if err != nil {
		return nil, err
	}
	if err := tx.settleSpans(ctx); err != nil {
		tx.End()
		return nil, err
	}
	return tx, nil
}

// BeginBesideSpan is [Dir.Begin] for what may happen during an action.
func (d *Dir) BeginBesideSpan(ctx context.Context) (*Tx, error) {
	if d.readOnly {
		return nil, fault.New(syscall.EROFS, "%s is mounted read-only", d.root).Try(nextstep.MountWritable)
	}
	lock, err := d.lock(ctx)
	if err != nil {
		return nil, err
	}
	b, err := d.Ledger.Begin(ctx)
	if err != nil {
		lock.Release()
		return nil, err
	}
	tx := &Tx{Draft: &ledger.Draft{Ledger: d.Ledger, Batch: b, Follower: d}, dir: d, lock: lock}
	if err := tx.recover(ctx); err != nil {
		tx.End()
		return nil, err
	}
	return tx, nil
}

// recover loads the state, finishes whatever a killed process left undone, and catches up with git.
func (tx *Tx) recover(ctx context.Context) (err error) {
	tx.State, err = tx.dir.Load(ctx)
	if err != nil {
		return err
	}
	tx.Label = string(tx.State.Label)
	tx.Base = tx.State.Base
	if tx.Base.IsZero() && tx.dir.canRelyOnUpkeep() {
		tx.Batch.Hurry()
	}
	if err := tx.resumeRewrite(ctx); err != nil {
		return err
	}
	if err := tx.resumeRevert(ctx); err != nil {
		return err
	}
	if err := tx.reapSpans(ctx); err != nil || tx.State.Spans.IsWriting() {
		return err
	}
	_, err = tx.followGit(ctx, writer{})
	return err
}

// End lets go of the directory. What was not recorded is dropped.
func (tx *Tx) End() {
	tx.lock.Release()
	tx.Batch.Close()
	tx.closeCheckpoints()
	if tx.Batch.Hurried() {
		tx.dir.watcher.Ensure()
	}
}

// SetPosition records that the files are now staged on at.
func (tx *Tx) SetPosition(ctx context.Context, at dirstate.Position) error {
	moved := at.Base != tx.State.Base
	tx.State.Position = at
	tx.State.Intent = nil
	tx.Label = string(at.Label)
	tx.Base = at.Base
	// The files and the label have changed by now, so a cancelled caller must not stop the record.
	ctx = context.WithoutCancel(ctx)
	if err := tx.dir.save(ctx, tx.State); err != nil {
		return err
	}
	if moved {
		tx.dir.unstage(ctx, at.Base)
	}
	return nil
}

// At is the position on the current label at a commit. A rebase or cherry-pick that has stopped goes on from there.
func (tx *Tx) At(base objects.Revision) dirstate.Position {
	at := dirstate.At(tx.Label, base)
	at.Sequence = tx.State.Sequence
	return at
}

// RequireNoMerge refuses to start something new in the middle of a merge.
func (tx *Tx) RequireNoMerge() error {
	verb := tx.State.Unfinished()
	switch verb {
	case "":
		return nil
	case "merge", "revert":
		return fault.New(fault.ErrBusy, "a %s is in progress", verb).Try(nextstep.FinishMerge, verb)
	}
	return fault.New(fault.ErrBusy, "a %s is in progress", verb).Try(nextstep.EditThenContinue, verb)
}

// RequireUpToDate refuses to build on a base that the label has left.
func (tx *Tx) RequireUpToDate(ctx context.Context) error {
	if tx.Label == "" {
		return nil
	}
	head, err := tx.Ledger.LabelHead(ctx, tx.Label)
	if err != nil {
		return err
	}
	return tx.CheckBase(head)
}

// mayCommit asks the policy about a commit here, whose CA id may not be known yet.
func (tx *Tx) mayCommit(ctx context.Context, ca objects.ID) error {
	return tx.Ledger.Gate.MayMove(ctx, ledger.Request{Ref: tx.Ref()}, ca)
}

// confirmFirst asks before the first snapshot of a folder that could fill the disk.
// A span or a rewrite that is under way was agreed to when it began.
func (tx *Tx) confirmFirst(ctx context.Context) error {
	d := tx.dir
	if !tx.Base.IsZero() || tx.confirmed || d.IsMount() || tx.State.Spans.IsWriting() || tx.State.Intent != nil {
		return nil
	}
	userHome, err := home.RealPath(cmp.Or(d.UserHome, "/"))
	if d.root != "/" && (err != nil || !home.IsInside(userHome, d.root)) {
		return nil
	}
	tx.confirmed = d.ConfirmFirst != nil && d.ConfirmFirst(d.root)
	if tx.confirmed {
		return nil
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return fault.New(fault.ErrInvalid, "a first snapshot of %s would copy your whole home folder, and could fill the disk", d.root).
		Try(nextstep.ConfirmHome)
}

// Commit publishes a snapshot that the files already hold, and makes it the directory's base.
// Unless p has a digest of its edits, a repeat is known by that snapshot.
func (tx *Tx) Commit(ctx context.Context, p ledger.Proposal) (ledger.Published, error) {
	if p.Edits.IsZero() {
		p.Edits = p.Snapshot.ID()
	}
	p.Detach = false
	before := tx.Base
	published, err := tx.Publish(ctx, p)
	if err != nil || published.Repeated {
		return published, err
	}
	tx.suggestUntracking(before, p.Snapshot)
	if err := tx.SetPosition(ctx, tx.At(published.To)); err != nil && tx.Label == "" {
		return published, err
	}
	return published, nil // With a label, the next command learns of the commit from its log.
}
