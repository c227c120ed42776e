package repo

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
)

// SpanOptions describes an action that is about to change a working directory.
type SpanOptions struct {
	Run     string // made up if empty
	Name    string
	Args    []string
	Dir     string // where it runs, relative to the root
	Message string // of its commit; the name and arguments if empty
	// Takeover ends a span that [Dir.BeginSpan] left open, as interrupted, rather than refuse.
	Takeover bool
	// NoIgnore records the files that the action makes even if they are ignored. Ignored
	// files that were there before it began stay out.
	NoIgnore bool
}

// Recorded is an action and what it did.
type Recorded struct {
	Span     Span
	Label    string
	Revision      // the files as it left them: its commit, or the base if it changed nothing
	Changed  bool // it made a commit
	Tally    Tally
	Earlier  Revision // the commit of edits that were made beforehand, if there were any
	Skipped  []Skipped
}

// openSpan is the action under way in a directory.
type openSpan struct {
	Span    []byte // encoded
	Message rawString
	Earlier Revision
	// Hooked is set if no process stands behind it. Otherwise it lives as long as the action lock is held.
	Hooked   bool
	NoIgnore bool `json:",omitempty"`
}

// Action is a span that this process is carrying out. If the process dies, the
// next to open the directory records the span as interrupted.
type Action struct {
	dir  *Dir
	lock *disk.Lock
	span Span
}

// Span is the action as it began.
func (a *Action) Span() Span { return a.span }

// Begin commits any edits made so far, as belonging to no run, and opens a span.
// Two actions in one directory cannot be told apart, so a second fails with [ErrBusy].
func (d *Dir) Begin(ctx context.Context, o SpanOptions) (*Action, error) {
	a := &Action{dir: d}
	r, err := d.begin(ctx, o, a)
	a.span = r.Span
	if err != nil {
		a.lock.Release()
		return nil, err
	}
	if failed := failures(r.Skipped); len(failed) > 0 {
		d.store.options.Warn("cannot read " + some(failed) + ", so any earlier edits there will count as this action's")
	}
	return a, nil
}

// End commits what changed since Begin, with the span. A path that cannot be read
// keeps its base entry and is named.
func (a *Action) End(ctx context.Context, exitCode int) (Recorded, error) {
	defer a.lock.Release()
	// The files have changed whether or not the caller still cares.
	return a.dir.end(context.WithoutCancel(ctx), exitCode, a.span.ID)
}

// BeginSpan is [Dir.Begin] for an action that another process will end with [Dir.EndSpan].
func (d *Dir) BeginSpan(ctx context.Context, o SpanOptions) (Recorded, error) {
	return d.begin(ctx, o, nil)
}

// EndSpan is [Action.End] for the span that [Dir.BeginSpan] opened.
func (d *Dir) EndSpan(ctx context.Context, exitCode int) (Recorded, error) {
	return d.end(ctx, exitCode, "")
}

func (d *Dir) begin(ctx context.Context, o SpanOptions, owner *Action) (r Recorded, err error) {
	span, err := d.store.completeSpan(Span{Run: o.Run, Name: o.Name, Args: o.Args, Dir: o.Dir, Status: objects.SpanRunning})
	if err != nil {
		return r, err
	}
	t, err := d.joinTurn(ctx)
	if err != nil {
		return r, err
	}
	defer t.end()
	if open := t.state.Span; open != nil && open.Hooked && o.Takeover {
		if err := t.interrupt(ctx); err != nil {
			return r, err
		}
	}
	if err := cmp.Or(t.alone(), t.idle(), t.current(ctx)); err != nil {
		return r, err
	}
	// An action that could not be recorded had better not start.
	if err := t.mayPush(ctx, ID{}); err != nil {
		return r, err
	}
	now, err := t.capture(ctx, workdir.Options{Unlock: true})
	if err != nil {
		return r, err
	}
	earlier, err := t.commitEdits(ctx, now.Snapshot, span.Run)
	if err != nil && !errors.Is(err, ErrUnchanged) {
		return r, err
	}
	withheld := now.Ignored
	if o.NoIgnore { // The action's new files count even inside a folder that is ignored already.
		withheld = workdir.Leaves(d.root, withheld)
	}
	if err := d.setIgnored(withheld); err != nil {
		return r, err
	}
	if owner != nil {
		if owner.lock, err = disk.WaitExclusive(ctx, d.file("action.lock"), "the last run in this directory to end"); err != nil {
			return r, err
		}
	}
	span.Start = d.store.options.Now()
	span.End = span.Start
	t.state.Span = &openSpan{objects.EncodeSpan(span), rawString(cmp.Or(o.Message, commandLine(span))), earlier.To, owner == nil, o.NoIgnore}
	if err := d.save(ctx, t.state); err != nil {
		return r, err
	}
	r = Recorded{Span: span, Label: t.label, Revision: t.base, Earlier: earlier.To, Skipped: skippedOf(now.Skipped)}
	return r, d.store.logSpan(ctx, span, ID{})
}

// end closes the open span, which must have the given id or, for "", be a hooked one.
func (d *Dir) end(ctx context.Context, exitCode int, id string) (Recorded, error) {
	// With no sandbox, an action can delete even the directory itself.
	if err := os.MkdirAll(d.root, 0o777); err != nil {
		return Recorded{}, err
	}
	t, err := d.joinTurn(ctx)
	if err != nil {
		return Recorded{}, err
	}
	defer t.end()
	switch open := t.state.Span; {
	case open == nil || id != "" && open.span().ID != id:
		return Recorded{}, refuse(ErrNotFound, "no span is open here").try("`snap span begin NAME` opens one")
	case id == "" && !open.Hooked:
		return Recorded{}, t.alone()
	case exitCode != 0:
		return t.closeSpan(ctx, objects.SpanFailed, exitCode)
	default:
		return t.closeSpan(ctx, objects.SpanOK, 0)
	}
}

func (o *openSpan) span() Span {
	span, _ := objects.DecodeSpan(o.Span) // It was checked before it was written, and its record is checksummed.
	return span
}

// alone refuses to change anything under an action's feet.
func (t *turn) alone() error {
	open := t.state.Span
	if open == nil {
		return nil
	}
	err := refuse(ErrBusy, "%q of run %q is under way in this directory, and two sets of changes cannot be told apart", open.span().Name, open.span().Run)
	if open.Hooked {
		return err.try("`snap span end` ends it")
	}
	return err.try("wait for it to end, or work in a copy of the directory")
}

func (t *turn) closeSpan(ctx context.Context, status SpanStatus, exitCode int) (r Recorded, err error) {
	open := t.state.Span
	r = Recorded{Span: open.span(), Label: t.label, Revision: t.base, Earlier: open.Earlier}
	r.Span.Status, r.Span.ExitCode, r.Span.End = status, exitCode, t.store.options.Now()
	// What was ignored at the start may be secret, and undoing the action must not delete it.
	ignored, err := t.dir.ignored()
	if err != nil {
		return r, err
	}
	now, err := t.capture(ctx, workdir.Options{Withhold: ignored, NoIgnore: open.NoIgnore, Unlock: true})
	if err != nil {
		return r, err
	}
	r.Skipped, t.state.Span = skippedOf(now.Skipped), nil
	p, err := t.commit(ctx, now.Snapshot, PublishOptions{Message: string(open.Message), Span: &r.Span})
	if rejected, ok := errors.AsType[*RejectedError](err); ok {
		// As a parent of the next commit, the action's own stays in history.
		at, kept := t.here(t.base), rejected.Kept
		at.Merge = &pendingMerge{Theirs: kept, Message: rawString("Merge run " + r.Span.Run), Staged: kept.CA, Before: kept.CA, BeforeBase: t.base}
		r.Revision, r.Changed, r.Tally = kept, true, p.Tally
		rejected.hint = "the run is recorded; `snap pull` and then `snap commit` put it on the label"
		return r, cmp.Or(t.settle(ctx, at), err)
	}
	if errors.Is(err, ErrDenied) { // The span ends all the same, and its changes stay uncommitted.
		return r, cmp.Or(t.store.logSpan(ctx, r.Span, ID{}), t.settle(ctx, t.state.position), err)
	}
	if errors.Is(err, ErrUnchanged) {
		return r, t.settle(ctx, t.state.position)
	}
	if err == nil {
		r.Revision, r.Changed, r.Tally = p.To, true, p.Tally
	}
	return r, err
}

// reap closes a span whose process has died. The action lock is taken only
// during a turn, so this probe never makes a new action wait.
func (t *turn) reap(ctx context.Context) error {
	open := t.state.Span
	if open == nil {
		return nil
	}
	// It may have died between making its commit and recording that it had.
	if !t.base.IsZero() {
		c, err := t.store.readCommit(t.base.Commit)
		if err != nil {
			return err
		}
		if c.Span != nil && c.Span.ID == open.span().ID {
			t.state.Span = nil
			return cmp.Or(t.store.logSpan(ctx, *c.Span, t.base.Commit), t.settle(ctx, t.state.position))
		}
	}
	if open.Hooked {
		return nil
	}
	lock, err := disk.TryExclusive(t.dir.file("action.lock"))
	if errors.Is(err, disk.ErrBusy) {
		return nil
	} else if err != nil {
		return err
	}
	lock.Release()
	return t.interrupt(ctx)
}

func (t *turn) interrupt(ctx context.Context) error {
	r, err := t.closeSpan(ctx, objects.SpanInterrupted, -1)
	if err != nil && !is[*RejectedError](err) && !errors.Is(err, ErrDenied) {
		return err
	}
	note := fmt.Sprintf("%q of run %q was interrupted", r.Span.Name, r.Span.Run)
	if r.Changed {
		note += "; what changed since it began is recorded as " + r.Short()
	}
	t.store.options.Warn(note)
	return nil
}

// ignored returns the paths that were ignored when the open span began.
func (d *Dir) ignored() ([]string, error) {
	data, err := os.ReadFile(d.file("ignored"))
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return strings.Split(string(data), "\x00"), err
}

func (d *Dir) setIgnored(paths []string) error {
	data := []byte(strings.Join(paths, "\x00"))
	if old, err := os.ReadFile(d.file("ignored")); bytes.Equal(old, data) && (err == nil || errors.Is(err, fs.ErrNotExist)) {
		return nil
	}
	return disk.WriteFile(d.file("ignored"), data)
}
