package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/snap/snap/internal/checkpoint"
	"github.com/snap/snap/internal/dirstate"
	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/rawjson"
	"github.com/snap/snap/internal/redact"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// SpanOptions describes an action that is about to change a directory. Package repo repeats it, and describes its fields.
type SpanOptions struct {
	Run      string
	Name     string
	Args     []string
	Dir      string
	Message  string
	Takeover bool
	NoIgnore bool
}

// Recorded is an action and what it did. Package repo repeats it, and describes its fields.
type Recorded struct {
	Span  objects.Span
	Label string
	objects.Revision
	Changed      bool
	Tally        objects.Tally
	Earlier      objects.Revision
	Skipped      []workdir.Skipped
	Private      checkpoint.Changes
	Checkpointed bool
	Uncommitted  string
	Added        int64
	Git          Followed
}

// BeginHookedSpan commits any edits made so far, as belonging to no run, and opens a span that another process will end.
func (d *Dir) BeginHookedSpan(ctx context.Context, o SpanOptions) (Recorded, error) {
	r, _, err := d.beginSpan(ctx, o, true)
	return r, err
}

// BeginOwnSpan is [Dir.BeginHookedSpan] for an action that this process carries out. The span lives as long
// as the lock is held. If the process dies, the next to open the directory records it as interrupted.
func (d *Dir) BeginOwnSpan(ctx context.Context, o SpanOptions) (Recorded, *disk.Lock, error) {
	r, lock, err := d.beginSpan(ctx, o, false)
	if err != nil {
		lock.Release()
	}
	return r, lock, err
}

func (d *Dir) beginSpan(ctx context.Context, o SpanOptions, hooked bool) (Recorded, *disk.Lock, error) {
	span, err := d.Ledger.Spans.Complete(objects.Span{Run: o.Run, Name: o.Name, Args: o.Args, Dir: o.Dir, Status: objects.SpanRunning})
	if err != nil {
		return Recorded{}, nil, err
	}
	tx, err := d.BeginBesideSpan(ctx)
	if err != nil {
		return Recorded{}, nil, err
	}
	defer tx.End()
	if err := tx.requireRoomForSpan(ctx, o.Takeover); err != nil {
		return Recorded{}, nil, err
	}
	r, err := tx.prepareSpan(ctx, span, o)
	if err != nil {
		return Recorded{}, nil, err
	}

	if err := d.noteNested(); err != nil {
		return Recorded{}, nil, err
	}
	if err := d.watchGitPrograms(ctx); err != nil {
		return Recorded{}, nil, err
	}

	var lock *disk.Lock
	if !hooked {
		lock, err = d.folder.Disk.WaitExclusive(ctx, d.folder.ActionLock(), "the last run in this directory to end")
		if err != nil {
			return Recorded{}, nil, err
		}
	}
	span.Start = d.Ledger.Now()
	span.End = span.Start
	tx.State.Span = &dirstate.OpenSpan{
		Span:        objects.EncodeSpan(span),
		Message:     rawjson.String(cmp.Or(redact.Text(o.Message), ledger.CommandLine(span))),
		Earlier:     r.Earlier,
		Uncommitted: r.Uncommitted,
		Hooked:      hooked,
		NoIgnore:    o.NoIgnore,
	}
	if err := d.save(ctx, tx.State); err != nil {
		return Recorded{}, lock, err
	}
	r.Span = span
	return r, lock, d.Ledger.Spans.Add(ctx, span, objects.ID{})
}

// prepareSpan commits the edits that were made before a span, and takes the checkpoint from before it.
// If no commit can be made, the checkpoint holds the tracked files too. If neither can, the action had better not start.
func (tx *Tx) prepareSpan(ctx context.Context, span objects.Span, o SpanOptions) (Recorded, error) {
	r := Recorded{Label: tx.Label}
	now, earlier, obstacle := tx.commitEditsIfAllowed(ctx, span.Run)
	if obstacle != nil && (!keepsFromCommitting(obstacle) || !tx.dir.takesCheckpoints()) {
		return Recorded{}, obstacle
	}
	r.Revision = tx.Base
	r.Earlier = earlier
	r.Skipped = now.Skipped
	if o.NoIgnore {
		if err := tx.narrowPrivate(); err != nil {
			return Recorded{}, err
		}
	}

	if !tx.dir.takesCheckpoints() {
		return r, nil
	}

	a := tx.dir.newAction(checkpoint.Span, ledger.CommandLine(span), tx.Base)
	a.ID = span.ID
	a.Run = rawjson.String(span.Run)
	a.Uncommitted = obstacle != nil
	if git := tx.State.Git; git != nil {
		a.GitHead = git.Head
		if !git.Detached {
			a.GitBranch = git.Branch
		}
	}
	for _, arg := range unmasked(o, span) {
		a.Args = append(a.Args, rawjson.String(arg))
	}
	_, err := tx.beginAction(ctx, &a, now)
	switch {
	case ctx.Err() != nil:
		return Recorded{}, ctx.Err()
	case err != nil && obstacle != nil:
		return Recorded{}, obstacle
	case err != nil:
		tx.warnNoCheckpoint(err)
	case obstacle != nil:
		r.Uncommitted = obstacle.Error()
		tx.Ledger.Report.Suggest(fault.NextStep(obstacle), "this can be undone, but its changes will stay uncommitted, since %v", obstacle)
	}
	return r, nil
}

// unmasked is the line as it was given, if the span has had a credential masked. A name stands for the line if there are no arguments.
func unmasked(o SpanOptions, span objects.Span) []string {
	switch {
	case !slices.Equal(o.Args, span.Args):
		return o.Args
	case len(o.Args) == 0 && o.Name != span.Name:
		return []string{o.Name}
	}
	return nil
}

func (tx *Tx) commitEditsIfAllowed(ctx context.Context, run string) (workdir.Captured, objects.Revision, error) {
	if err := tx.confirmFirst(ctx); err != nil {
		return workdir.Captured{}, objects.Revision{}, err
	}
	if err := tx.RequireNoMerge(); err != nil {
		return workdir.Captured{}, objects.Revision{}, err
	}
	if err := tx.RequireUpToDate(ctx); err != nil {
		return workdir.Captured{}, objects.Revision{}, err
	}
	if err := tx.mayCommit(ctx, objects.ID{}); err != nil {
		return workdir.Captured{}, objects.Revision{}, err
	}
	return tx.CommitEdits(ctx, run)
}

// keepsFromCommitting reports whether err says that a merge is open, the label has moved or a policy refuses.
func keepsFromCommitting(err error) bool {
	return errors.Is(err, fault.ErrBusy) || fault.Is[*refs.RejectedError](err) || errors.Is(err, fault.ErrDenied)
}

// requireRoomForSpan refuses an action while another is under way.
func (tx *Tx) requireRoomForSpan(ctx context.Context, takeover bool) error {
	if open := tx.State.Span; open != nil && open.Hooked && takeover {
		if err := tx.InterruptSpan(ctx); err != nil {
			return err
		}
	}
	return tx.requireNoSpan()
}

// requireNoSpan refuses to change anything under an action's feet.
func (tx *Tx) requireNoSpan() error {
	open := tx.State.Span
	if open == nil {
		return nil
	}
	span := open.Decode()
	err := fault.New(fault.ErrBusy, "run %q is still running %q in this directory", span.Run, span.Name)
	if open.Hooked {
		return err.Try(nextstep.EndSpan)
	}
	return err.Advise("wait for it to end, or work in a copy of the directory")
}

// EndSpan commits what changed since the open span began. That span must have the given id or, for "", be a hooked one.
func (d *Dir) EndSpan(ctx context.Context, id string, exitCode int) (Recorded, error) {
	// With no sandbox, an action can delete even the directory itself.
	if err := os.MkdirAll(d.root, 0o777); err != nil {
		return Recorded{}, err
	}
	tx, err := d.BeginBesideSpan(ctx)
	if err != nil {
		return Recorded{}, err
	}
	defer tx.End()
	open := tx.State.Span
	switch {
	case open == nil || id != "" && open.Decode().ID != id:
		return Recorded{}, fault.New(fault.ErrNotFound, "no span is open here").Try(nextstep.BeginSpan)
	case id == "" && !open.Hooked:
		return Recorded{}, tx.requireNoSpan()
	case exitCode != 0:
		return tx.closeSpan(ctx, objects.SpanFailed, exitCode)
	}
	return tx.closeSpan(ctx, objects.SpanOK, 0)
}

func (tx *Tx) closeSpan(ctx context.Context, status objects.SpanStatus, exitCode int) (Recorded, error) {
	open := tx.State.Span
	r := Recorded{Span: open.Decode(), Label: tx.Label, Revision: tx.Base, Earlier: open.Earlier}
	r.Span.Status = status
	r.Span.ExitCode = exitCode
	r.Span.End = tx.Ledger.Now()
	if open.Uncommitted == "" {
		if err := tx.followGitInSpan(ctx, &r); err != nil {
			return r, err
		}
	}
	now, err := tx.Capture(ctx, workdir.Options{NoIgnore: open.NoIgnore, Unlock: true})
	if err != nil {
		return r, err
	}
	if err := tx.dir.blameGitPrograms(ctx, r.Span.Run); err != nil {
		return r, err
	}
	r.Skipped = now.Skipped
	r.Private, r.Checkpointed = tx.checkpointAfter(ctx, r, now, false)
	tx.State.Span = nil
	if open.Uncommitted != "" {
		r.Uncommitted = open.Uncommitted
		if err := tx.Ledger.Spans.Add(ctx, r.Span, objects.ID{}); err != nil {
			return Recorded{}, err
		}
		return r, tx.SetPosition(ctx, tx.State.Position)
	}

	p, outcome := tx.Commit(ctx, ledger.Proposal{Snapshot: now.Snapshot, Message: string(open.Message), Span: &r.Span})
	r.Added = tx.Batch.Written()
	var whole checkpoint.Changes
	if keepsFromCommitting(outcome) {
		whole, _ = tx.checkpointAfter(ctx, r, now, true)
	}
	next := tx.State.Position
	rejected, isRejected := errors.AsType[*refs.RejectedError](outcome)
	switch {
	case outcome == nil:
		r.setCommit(p.To, p.Tally)
		return r, nil
	case isRejected:
		// As a parent of the next commit, the action's own stays in history.
		kept := rejected.Kept
		r.setCommit(kept, p.Tally)
		next.Merge = &dirstate.PendingMerge{Theirs: kept, Message: rawjson.String("Merge run " + r.Span.Run), Staged: kept.CA, Before: kept.CA, BeforeBase: tx.Base}
		outcome = refs.Reword(rejected, "", nextstep.Do(nextstep.PullThenCommit))
	case errors.Is(outcome, fault.ErrDenied): // The span ends all the same, and its changes stay uncommitted.
		r.Private = whole
		r.Uncommitted = "a policy refuses them"
		if err := tx.Ledger.Spans.Add(ctx, r.Span, objects.ID{}); err != nil {
			return r, err
		}
	case errors.Is(outcome, fault.ErrUnchanged):
		outcome = nil
	default:
		return r, outcome
	}
	if err := tx.SetPosition(ctx, next); err != nil {
		return r, err
	}
	return r, outcome
}

// followGitInSpan records what git did during a span, with the span's own edits that came before that.
func (tx *Tx) followGitInSpan(ctx context.Context, r *Recorded) (err error) {
	r.Git, err = tx.followGit(ctx, &r.Span)
	r.Label = tx.Label
	r.Revision = tx.Base
	if !r.Git.own.IsZero() {
		r.setCommit(r.Git.own, r.Git.ownTally)
	}
	return err
}

// baseSnapshot is the CA id of the base, which is that of no files if there is no commit.
func (tx *Tx) baseSnapshot() objects.ID {
	if tx.Base.IsZero() {
		return objects.EmptySnapshot().ID()
	}
	return tx.Base.CA
}

// checkpointAfter ends a span's action, and returns what it changed, if that is known.
// With uncommitted, it does so anew for a span whose commit was refused.
func (tx *Tx) checkpointAfter(ctx context.Context, r Recorded, now workdir.Captured, uncommitted bool) (_ checkpoint.Changes, known bool) {
	if !tx.dir.takesCheckpoints() {
		return checkpoint.Changes{}, false
	}
	a, err := tx.action(r.Span.ID)
	if err == nil && a.Before.IsZero() { // It could not be taken, or the action has deleted it.
		err = errors.New("the one from before this action is missing")
	}
	if err != nil {
		tx.warnNoCheckpoint(err)
		return checkpoint.Changes{}, false
	}
	a.Uncommitted = a.Uncommitted || uncommitted
	a.Commits = !a.Uncommitted && (r.Changed || now.Snapshot.ID() != tx.baseSnapshot())
	a.GitWrote = r.Git.Files > 0
	changes, err := tx.endAction(ctx, &a, now)
	if err != nil {
		tx.warnNoCheckpoint(err)
	}
	return changes, err == nil
}

func (r *Recorded) setCommit(commit objects.Revision, tally objects.Tally) {
	r.Revision = commit
	r.Changed = true
	r.Tally.Added += tally.Added
	r.Tally.Modified += tally.Modified
	r.Tally.Deleted += tally.Deleted
}

// reapSpan closes a span whose process has died. The action lock is taken only
// during a transaction, so this probe never makes a new action wait.
func (tx *Tx) reapSpan(ctx context.Context) error {
	open := tx.State.Span
	if open == nil {
		return nil
	}
	// It may have died between making its commit and recording that it had.
	if !tx.Base.IsZero() {
		c, err := tx.Ledger.Graph(ctx).Read(tx.Base.Commit)
		if err != nil {
			return err
		}
		if c.Span != nil && c.Span.ID == open.Decode().ID {
			tx.State.Span = nil
			if err := tx.Ledger.Spans.Add(ctx, *c.Span, tx.Base.Commit); err != nil {
				return err
			}
			return tx.SetPosition(ctx, tx.State.Position)
		}
	}
	if open.Hooked {
		return nil
	}
	lock, err := tx.dir.folder.Disk.TryExclusive(tx.dir.folder.ActionLock())
	if errors.Is(err, disk.ErrBusy) {
		return nil
	}
	if err != nil {
		return err
	}
	lock.Release()
	return tx.InterruptSpan(ctx)
}

// InterruptSpan records the open span as interrupted, and warns of it.
func (tx *Tx) InterruptSpan(ctx context.Context) error {
	r, err := tx.closeSpan(ctx, objects.SpanInterrupted, -1)
	if err != nil && !fault.Is[*refs.RejectedError](err) && !errors.Is(err, fault.ErrDenied) {
		return err
	}
	note := fmt.Sprintf("%q of run %q was interrupted", r.Span.Name, r.Span.Run)
	if r.Changed {
		note += "; what changed since it began is recorded as " + r.Short()
	}
	tx.Ledger.Report.Warn(note)
	return nil
}
