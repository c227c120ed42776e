package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/snap/snap/internal/dirstate"
	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// Ending says which spans have ended, and how. Package repo repeats it, and describes its fields.
type Ending struct {
	ID       string
	Parent   string
	ExitCode int
	Expected bool
}

// ending is how some open spans end.
type ending struct {
	spans    dirstate.OpenSpans
	status   objects.SpanStatus
	exitCode int
	lapsed   bool // They answer only for the paths that they declared.
}

func endingOf(open dirstate.OpenSpan, exitCode int, expected bool) *ending {
	e := &ending{spans: dirstate.OpenSpans{open}, status: objects.SpanOK, exitCode: exitCode}
	if exitCode != 0 && !expected {
		e.status = objects.SpanFailed
	}
	return e
}

func (d *Dir) beginEnding(ctx context.Context) (*Tx, error) {
	// With no sandbox, an action can delete even the directory itself.
	if err := os.MkdirAll(d.root, 0o777); err != nil {
		return nil, err
	}
	return d.BeginBesideSpan(ctx)
}

func errNoSpan() error {
	return fault.New(fault.ErrNotFound, "no span is open here").Try(nextstep.BeginSpan)
}

// EndOwnSpan commits what the span with an id has changed. It first ends any that were opened in it.
func (d *Dir) EndOwnSpan(ctx context.Context, id string, exitCode int) (Recorded, error) {
	tx, err := d.beginEnding(ctx)
	if err != nil {
		return Recorded{}, err
	}
	defer tx.End()
	if err := tx.lapseOldSpans(ctx, ""); err != nil {
		return Recorded{}, err
	}
	if err := tx.abandon(ctx, tx.State.Spans.Where(func(o dirstate.OpenSpan) bool { return o.Parent == id && o.Hooked }), false); err != nil {
		return Recorded{}, err
	}
	open := tx.State.Spans.Find(id)
	if open == nil {
		return Recorded{}, errNoSpan()
	}
	e := endingOf(*open, exitCode, false)
	r, err := tx.endSpans(ctx, e)
	r.Steps = e.spans[0].Steps
	if tally := e.spans[0].StepsTally; err == nil && tally != (objects.Tally{}) {
		r.setCommit(tx.Base, tally)
	}
	return r, err
}

// EndHookedSpan commits what a hooked span has changed.
func (d *Dir) EndHookedSpan(ctx context.Context, e Ending) (Recorded, error) {
	tx, err := d.beginEnding(ctx)
	if err != nil {
		return Recorded{}, err
	}
	defer tx.End()
	if err := tx.lapseOldSpans(ctx, e.ID); err != nil {
		return Recorded{}, err
	}
	meant := tx.hookedSpans(e.Parent, func(key string) bool { return key == e.ID })
	switch {
	case len(meant) > 0:
		return tx.endSpans(ctx, endingOf(meant[0], e.ExitCode, e.Expected))
	case e.ID != "":
		return Recorded{}, fault.New(fault.ErrNotFound, "no span with the id %.200q is open here", e.ID).Try(nextstep.BeginSpan)
	case len(tx.State.Spans) == 0:
		return Recorded{}, errNoSpan()
	case tx.State.Spans[0].IsKeyed():
		return Recorded{}, fault.New(fault.ErrNotFound, "each span that is open here has an id").Advise("name the one to end")
	}
	return Recorded{}, errSpanOpen(tx.State.Spans[0])
}

// hookedSpans lists those whose keys match. Whoever is inside a span may reach only the spans that were opened in it.
func (tx *Tx) hookedSpans(parent string, matches func(key string) bool) dirstate.OpenSpans {
	isInside := tx.State.Spans.Find(parent) != nil
	return tx.State.Spans.Where(func(o dirstate.OpenSpan) bool {
		return o.Hooked && matches(string(o.Key)) && (!isInside || o.Parent == parent)
	})
}

// AbandonSpans ends the hooked spans whose ids start with prefix, and whose own ends will never come.
// If it is late, they keep only the paths that they declared. parent is as in [Ending].
func (d *Dir) AbandonSpans(ctx context.Context, parent, prefix string, late bool) error {
	matches := func(key string) bool { return key != "" && strings.HasPrefix(key, prefix) }
	state, _, err := d.read()
	if err != nil || len(state.Spans.Where(func(o dirstate.OpenSpan) bool { return matches(string(o.Key)) })) == 0 {
		return err
	}
	tx, err := d.beginEnding(ctx)
	if err != nil {
		return err
	}
	defer tx.End()
	if err := tx.lapseOldSpans(ctx, ""); err != nil {
		return err
	}
	return tx.abandon(ctx, tx.hookedSpans(parent, matches), late)
}

func (tx *Tx) abandon(ctx context.Context, spans dirstate.OpenSpans, late bool) error {
	if len(spans) == 0 {
		return nil
	}
	e := &ending{spans: spans, status: objects.SpanOK, exitCode: ledger.NoResult, lapsed: late}
	if late {
		e.status = objects.SpanInterrupted
	}
	_, err := tx.endSpans(ctx, e)
	return unlessRefused(err)
}

// unlessRefused drops the error of a span that has ended, though its commit could not go on the label.
func unlessRefused(err error) error {
	if fault.Is[*refs.RejectedError](err) || errors.Is(err, fault.ErrDenied) {
		return nil
	}
	return err
}

// lapseOldSpans ends the spans with ids that have waited too long for their ends, but for one whose end has just come.
func (tx *Tx) lapseOldSpans(ctx context.Context, spared string) error {
	return tx.abandon(ctx, tx.State.Spans.Where(func(o dirstate.OpenSpan) bool {
		return o.IsKeyed() && string(o.Key) != spared && tx.isOld(o)
	}), true)
}

// endSpans records what has changed, and logs the spans as ended. It returns what the first of them did.
func (tx *Tx) endSpans(ctx context.Context, e *ending) (Recorded, error) {
	if e.spans.IsWriting() {
		c, err := tx.cut(ctx, e)
		return c.recorded, err
	}
	first := e.finish(e.spans[0], tx.Ledger.Now())
	for _, open := range e.spans {
		if err := tx.closeSpan(ctx, e, open); err != nil {
			return Recorded{}, err
		}
	}
	return Recorded{Span: first, Label: tx.Label, Revision: tx.Base, Checkpointed: true}, tx.dir.save(ctx, tx.State)
}

// finish returns a span as it ends.
func (e *ending) finish(open dirstate.OpenSpan, now time.Time) objects.Span {
	span := open.Decode()
	span.Status = e.status
	span.ExitCode = e.exitCode
	span.End = now
	return span
}

// closeSpan logs a span as ended, and takes it out of the state, which the caller must save.
func (tx *Tx) closeSpan(ctx context.Context, e *ending, open dirstate.OpenSpan) error {
	tx.forgetSpan(open)
	return tx.Ledger.Spans.Add(ctx, e.finish(open, tx.Ledger.Now()), open.Committed.Commit)
}

func (tx *Tx) forgetSpan(open dirstate.OpenSpan) {
	tx.State.Spans = tx.State.Spans.Without(open.ID())
	if !open.Hooked {
		_ = os.Remove(tx.dir.folder.ActionLock(open.ID())) // One that is left is only an empty file.
	}
}

// reapSpans closes the spans whose processes have died. An action lock is taken only
// during a transaction, so this probe never makes a new action fail.
func (tx *Tx) reapSpans(ctx context.Context) error {
	if err := tx.forgetCommittedSpan(ctx); err != nil {
		return err
	}
	for _, open := range tx.State.Spans.Where(func(o dirstate.OpenSpan) bool { return !o.Hooked }) {
		lock, err := tx.dir.folder.Disk.TryExclusive(tx.dir.folder.ActionLock(open.ID()))
		if errors.Is(err, disk.ErrBusy) {
			continue
		}
		if err != nil {
			return err
		}
		lock.Release()
		if err := tx.interrupt(ctx, open); err != nil {
			return err
		}
	}
	return nil
}

// forgetCommittedSpan closes a span whose process died between making its last commit and recording that it had.
func (tx *Tx) forgetCommittedSpan(ctx context.Context) error {
	if len(tx.State.Spans) == 0 || tx.Base.IsZero() {
		return nil
	}
	c, err := tx.Ledger.Graph(ctx).Read(tx.Base.Commit)
	if err != nil || c.Span == nil || !ledger.HasResult(*c.Span) {
		return err
	}
	open := tx.State.Spans.Find(c.Span.ID)
	if open == nil {
		return nil
	}
	tx.forgetSpan(*open)
	if err := tx.Ledger.Spans.Add(ctx, *c.Span, tx.Base.Commit); err != nil {
		return err
	}
	return tx.SetPosition(ctx, tx.State.Position)
}

// InterruptSpans records every open span as interrupted, and warns of each.
func (tx *Tx) InterruptSpans(ctx context.Context) error {
	for len(tx.State.Spans) > 0 {
		if err := tx.interrupt(ctx, tx.State.Spans[len(tx.State.Spans)-1]); err != nil {
			return err
		}
	}
	return nil
}

// interrupt records a span as interrupted, with those that were opened in it.
func (tx *Tx) interrupt(ctx context.Context, open dirstate.OpenSpan) error {
	children := tx.State.Spans.Where(func(o dirstate.OpenSpan) bool { return o.Parent == open.ID() && o.Hooked })
	e := &ending{spans: append(dirstate.OpenSpans{open}, children...), status: objects.SpanInterrupted, exitCode: -1, lapsed: tx.isOld(open)}
	r, err := tx.endSpans(ctx, e)
	if unlessRefused(err) != nil {
		return err
	}
	note := fmt.Sprintf("%q of run %q was interrupted", r.Span.Name, r.Span.Run)
	if r.Changed {
		note += "; what changed since it began is recorded as " + r.Short()
	}
	tx.Ledger.Report.Warn(note)
	return nil
}
