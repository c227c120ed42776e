package worktree

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/snap/snap/internal/checkpoint"
	"github.com/snap/snap/internal/dirstate"
	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/rawjson"
	"github.com/snap/snap/internal/redact"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// SpanOptions describes an action that is about to change a directory. Package repo repeats it, and describes its fields.
type SpanOptions struct {
	Run          string
	Name         string
	Args         []string
	Dir          string
	Message      string
	Takeover     bool
	NoIgnore     bool
	ID           string
	Paths        []string
	ReadOnly     bool
	Parent       string
	Title, Input string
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
	Shared       bool
	Steps        int
}

const (
	maxOpenSpans = 256
	maxDeclared  = 256 // A span that declares more paths may write anything.
	maxKey       = 1024
)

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

func (o SpanOptions) check() error {
	switch {
	case len(o.ID) > maxKey:
		return fault.New(fault.ErrInvalid, "a span's id may have at most %d bytes", maxKey).Advise("shorten it")
	case o.ReadOnly && len(o.Paths) > 0:
		return fault.New(fault.ErrInvalid, "a span cannot both write paths and be read-only").Advise("leave out one or the other")
	}
	return trees.CheckPaths(o.Paths...)
}

// declared is the paths that limit what the span answers for. What is done in a git folder cannot be divided by path.
func (o SpanOptions) declared() []rawjson.String {
	inGit := func(path string) bool { return slices.Contains(strings.Split(path, "/"), ".git") }
	if trees.IsWhole(o.Paths) || len(o.Paths) > maxDeclared || slices.ContainsFunc(o.Paths, inGit) {
		return nil
	}
	return rawjson.Strings(o.Paths)
}

func (d *Dir) beginSpan(ctx context.Context, o SpanOptions, hooked bool) (Recorded, *disk.Lock, error) {
	if err := o.check(); err != nil {
		return Recorded{}, nil, err
	}
	span, err := d.Ledger.Spans.Complete(objects.Span{Run: o.Run, Name: o.Name, Args: o.Args, Dir: o.Dir, Status: objects.SpanRunning})
	if err != nil {
		return Recorded{}, nil, err
	}
	tx, err := d.BeginBesideSpan(ctx)
	if err != nil {
		return Recorded{}, nil, err
	}
	defer tx.End()
	open := dirstate.OpenSpan{
		Message:  rawjson.String(cmp.Or(redact.Text(o.Message), ledger.CommandLine(span))),
		Hooked:   hooked,
		NoIgnore: o.NoIgnore,
		Paths:    o.declared(),
		ReadOnly: o.ReadOnly,
	}
	if hooked {
		open.Key = rawjson.String(o.ID)
	}
	if tx.State.Spans.Find(o.Parent) != nil {
		open.Parent = o.Parent
	}
	span.Run = tx.State.Spans.RunInside(o.Parent, span.Run)
	if err := tx.makeRoomFor(ctx, open, o.Takeover); err != nil {
		return Recorded{}, nil, err
	}
	r := Recorded{Label: tx.Label, Revision: tx.Base}
	if !o.ReadOnly {
		r, err = tx.prepareSpan(ctx, span, o)
		if err != nil {
			return Recorded{}, nil, err
		}
	}
	var lock *disk.Lock
	if !hooked {
		lock, err = d.folder.Disk.TryExclusive(d.folder.ActionLock(span.ID))
		if err != nil {
			return Recorded{}, nil, err
		}
	}
	span.Start = d.Ledger.Now()
	span.End = span.Start
	open.Span = objects.EncodeSpan(span)
	open.Earlier = r.Earlier
	open.Uncommitted = r.Uncommitted
	open.Checkpointed = r.Checkpointed
	r.Checkpointed = false // It has only one of the two so far.
	if parent := tx.State.Spans.Find(open.Parent); parent != nil {
		parent.Steps++
	}
	tx.State.Spans = append(tx.State.Spans, open)
	if err := d.save(ctx, tx.State); err != nil {
		return Recorded{}, lock, err
	}
	r.Span = span
	return r, lock, d.Ledger.Spans.Add(ctx, span, objects.ID{})
}

// prepareSpan records all that has changed before a span, and takes the checkpoint from before it.
func (tx *Tx) prepareSpan(ctx context.Context, span objects.Span, o SpanOptions) (Recorded, error) {
	if !tx.State.Spans.IsWriting() {
		if o.ID != "" {
			defer tx.dir.overlookMountPoints()()
		}
		return tx.prepareFirstSpan(ctx, span, o)
	}
	c, err := tx.cut(ctx, nil)
	if err != nil {
		return Recorded{}, err
	}
	r := Recorded{Label: tx.Label, Revision: tx.Base, Skipped: c.now.Skipped, Uncommitted: c.uncommitted}
	if c.checkpoint.IsZero() {
		return r, nil
	}
	a := tx.spanAction(span, o)
	a.GitFolder = c.template.GitFolder
	a.Uncommitted = c.uncommitted != ""
	a.Before = c.checkpoint
	err = tx.writer.Record(ctx, a)
	if err != nil {
		tx.warnNoCheckpoint(err)
	}
	r.Checkpointed = err == nil
	return r, nil
}

// prepareFirstSpan is prepareSpan when no other is open, so that the edits are in no run.
// If no commit can be made, the checkpoint holds the tracked files too. If neither can, the action had better not start.
func (tx *Tx) prepareFirstSpan(ctx context.Context, span objects.Span, o SpanOptions) (Recorded, error) {
	now, earlier, obstacle := tx.commitEditsIfAllowed(ctx, span.Run)
	if obstacle != nil && (!keepsFromCommitting(obstacle) || !tx.dir.takesCheckpoints()) {
		return Recorded{}, obstacle
	}
	r := Recorded{Label: tx.Label, Revision: tx.Base, Earlier: earlier, Skipped: now.Skipped}
	if o.NoIgnore {
		if err := tx.narrowPrivate(); err != nil {
			return Recorded{}, err
		}
	}
	if tx.dir.takesCheckpoints() {
		a := tx.spanAction(span, o)
		a.Uncommitted = obstacle != nil
		_, err := tx.beginAction(ctx, &a, now)
		r.Checkpointed = err == nil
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
	}
	if err := tx.dir.noteNested(); err != nil {
		return Recorded{}, err
	}
	return r, tx.dir.watchGitPrograms(ctx)
}

// spanAction describes a span that is about to begin.
func (tx *Tx) spanAction(span objects.Span, o SpanOptions) checkpoint.Action {
	a := tx.newSpanAction(cmp.Or(words.Title(o.Title), ledger.CommandLine(span)), span.Run)
	a.ID = span.ID
	a.Key = rawjson.String(o.ID)
	a.Args = rawjson.Strings(unmasked(o, span))
	a.Input = rawjson.String(o.Input)
	return a
}

// newSpanAction is newAction with a run, and with git's position.
func (tx *Tx) newSpanAction(name, run string) checkpoint.Action {
	a := tx.dir.newAction(checkpoint.Span, name, tx.Base)
	a.Run = rawjson.String(run)
	if git := tx.State.Git; git != nil {
		a.GitHead = git.Head
		if !git.Detached {
			a.GitBranch = git.Branch
		}
	}
	return a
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
	if err := tx.requireCommittable(ctx); err != nil {
		return workdir.Captured{}, objects.Revision{}, err
	}
	return tx.CommitEdits(ctx, run)
}

func (tx *Tx) requireCommittable(ctx context.Context) error {
	if err := tx.RequireNoMerge(); err != nil {
		return err
	}
	if err := tx.RequireUpToDate(ctx); err != nil {
		return err
	}
	return tx.mayCommit(ctx, objects.ID{})
}

// keepsFromCommitting reports whether err says that a merge is open, the label has moved or a policy refuses.
func keepsFromCommitting(err error) bool {
	return errors.Is(err, fault.ErrBusy) || fault.Is[*refs.RejectedError](err) || errors.Is(err, fault.ErrDenied)
}

// isAnonymous reports whether a span is hooked and has no id, so that only its being the one such span tells its end.
func isAnonymous(o dirstate.OpenSpan) bool { return o.Hooked && !o.IsKeyed() }

// makeRoomFor refuses a span that cannot be told from one that is open. With takeover it ends a hooked one instead.
func (tx *Tx) makeRoomFor(ctx context.Context, next dirstate.OpenSpan, takeover bool) error {
	if err := tx.lapseOldSpans(ctx, ""); err != nil {
		return err
	}
	for _, open := range tx.State.Spans {
		isTwin := open.Hooked && next.Hooked && open.Key == next.Key
		// One with no id has the directory to itself, but for the command that it is in, and those that have ids.
		isInTheWay := (isAnonymous(open) || isAnonymous(next)) && !open.IsKeyed() && !next.IsKeyed() && open.ID() != next.Parent
		switch {
		case !isTwin && !isInTheWay:
		case open.Hooked && takeover && (next.Parent == "" || open.Parent == next.Parent):
			if err := tx.interrupt(ctx, open); err != nil {
				return err
			}
		default:
			return errSpanOpen(open)
		}
	}
	if len(tx.State.Spans) >= maxOpenSpans {
		return fault.New(fault.ErrBusy, "%d spans are open in this directory, which is the most", maxOpenSpans).Advise("end some first")
	}
	return nil
}

func errSpanOpen(open dirstate.OpenSpan) error {
	span := open.Decode()
	if open.IsKeyed() {
		return fault.New(fault.ErrExists, "run %q has a span with that id open already", span.Run).Advise("give each span its own id")
	}
	err := fault.New(fault.ErrBusy, "run %q is still running %q in this directory", span.Run, span.Name)
	if open.Hooked {
		return err.Try(nextstep.EndSpan)
	}
	return err.Advise("wait for it to end, or work in a copy of the directory")
}

// settleSpans readies the directory for a command that changes it. Spans that have ids stay open, with all that they
// have done so far recorded, so that an agent can undo its own step. Any other span refuses it.
func (tx *Tx) settleSpans(ctx context.Context) error {
	if err := tx.lapseOldSpans(ctx, ""); err != nil {
		return err
	}
	writers := tx.State.Spans.Writers()
	if len(writers) == 0 {
		return nil
	}
	if i := slices.IndexFunc(writers, func(o dirstate.OpenSpan) bool { return !o.IsKeyed() }); i >= 0 {
		return errSpanOpen(writers[i])
	}
	_, err := tx.cut(ctx, nil)
	return err
}

// lapseAfter is how long a hooked span may go without its end before it is doubted.
const lapseAfter = time.Hour

func (tx *Tx) isOld(open dirstate.OpenSpan) bool {
	return open.Hooked && tx.Ledger.Now().Sub(open.Decode().Start) >= lapseAfter
}
