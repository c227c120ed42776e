package repo

import (
	"context"
	"time"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/worktree"
)

// SpanRecord is a logged action and the commit that it made, if it changed anything.
type SpanRecord struct {
	Span
	Commit ID
}

// PrepareSpan checks the span of an action that is about to begin, and fills in all but its end. It logs nothing.
func (s *Store) PrepareSpan(span Span) (Span, error) {
	span, err := s.ledger.Spans.Complete(span)
	span.End = time.Time{}
	return span, err
}

// LogSpan records an action that made no commit, and returns it with its blanks filled in.
func (s *Store) LogSpan(ctx context.Context, span Span) (Span, error) {
	span, err := s.ledger.Spans.Complete(span)
	if err != nil {
		return span, err
	}
	return span, s.ledger.Spans.Add(ctx, span, ID{})
}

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

	// ID is what the caller knows a span of [Dir.BeginSpan] by. Any number that have one may be open at once.
	ID string
	// Paths, if any, are all that it writes, from the root. ReadOnly says that it writes none, so it takes no checkpoint.
	Paths    []string
	ReadOnly bool
	// Parent is the id of the open span that the caller is running in, if any. The new span joins its run.
	Parent string
	// Title words the span in full, and Input is what a tool was asked. Like private files, both stay on this machine.
	Title, Input string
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
	// Private is what it changed that no commit shows.
	Private PrivateChanges
	// Checkpointed is set if it has both its checkpoints. Otherwise Private is empty, whatever it did.
	Checkpointed bool
	// Uncommitted says why it could make no commit, such as that the label had moved. Private then has its tracked changes too.
	Uncommitted string
	Added       int64 // the bytes that it added to history
	// Git is what the git commands that it typed did to the files. That is in commits of git's own, and an undo leaves it.
	Git GitWork
	// Shared is set if changes were made that may be its own or another open span's. They are in none of the above.
	Shared bool
	// Steps counts the spans that were opened in it. Revision, Changed and Tally cover theirs too, and Private does not.
	Steps int
}

// GitWork is what a checkout, pull, merge, rebase or stash did to the files.
type GitWork struct {
	Commands []string // such as "pull"
	Files    int
	Unsure   []string // the files in which git's changes may hold some of the action's too
}

func recordedOf(r worktree.Recorded, err error) (Recorded, error) {
	return Recorded{
		Span:         r.Span,
		Label:        r.Label,
		Revision:     r.Revision,
		Changed:      r.Changed,
		Tally:        r.Tally,
		Earlier:      r.Earlier,
		Skipped:      skippedOf(r.Skipped),
		Private:      privateChangesOf(r.Private),
		Checkpointed: r.Checkpointed,
		Uncommitted:  r.Uncommitted,
		Added:        r.Added,
		Git:          GitWork{Commands: r.Git.Verbs, Files: r.Git.Files, Unsure: r.Git.Unsure},
		Shared:       r.Shared,
		Steps:        r.Steps,
	}, err
}

// Action is a span that this process is carrying out. If the process dies, the
// next to open the directory records the span as interrupted.
type Action struct {
	tree *worktree.Dir
	lock *disk.Lock
	span Span
}

// Span is the action as it began.
func (a *Action) Span() Span { return a.span }

// Begin commits any edits made so far, as belonging to no run, and opens a span.
// What changes while several are open is put down to one of them, without saying which.
func (d *Dir) Begin(ctx context.Context, o SpanOptions) (*Action, error) {
	r, lock, err := d.tree.BeginOwnSpan(ctx, worktree.SpanOptions(o))
	if err != nil {
		return nil, err
	}
	if failed := worktree.Failures(r.Skipped); failed != "" {
		d.ledger.Report.Warnf("cannot read %s, so any earlier edits there will count as this action's", failed)
	}
	return &Action{tree: d.tree, lock: lock, span: r.Span}, nil
}

// End commits what changed since Begin, with the span. A path that cannot be read
// keeps its base entry and is named.
func (a *Action) End(ctx context.Context, exitCode int) (Recorded, error) {
	defer a.lock.Release()
	// The files have changed whether or not the caller still cares.
	return recordedOf(a.tree.EndOwnSpan(context.WithoutCancel(ctx), a.span.ID, exitCode))
}

// BeginSpan is [Dir.Begin] for an action that another process will end with [Dir.EndSpan].
func (d *Dir) BeginSpan(ctx context.Context, o SpanOptions) (Recorded, error) {
	return recordedOf(d.tree.BeginHookedSpan(ctx, worktree.SpanOptions(o)))
}

// LogRead records a call that has ended and wrote nothing. It looks at no file, and waits for no other span.
func (d *Dir) LogRead(ctx context.Context, o SpanOptions) error {
	state, err := d.tree.Load(ctx)
	if err != nil {
		return err
	}
	_, err = d.store.LogSpan(ctx, Span{Run: state.Spans.RunInside(o.Parent, o.Run), Name: o.Name, Args: o.Args, Dir: o.Dir})
	return err
}

// EndSpan is [Action.End] for the span that [Dir.BeginSpan] opened with no ID.
func (d *Dir) EndSpan(ctx context.Context, exitCode int) (Recorded, error) {
	return d.EndSpanWith(ctx, SpanEnding{ExitCode: exitCode})
}

// SpanEnding says which span of [Dir.BeginSpan] has ended, and how.
type SpanEnding struct {
	ID string
	// Parent is as in [SpanOptions]. If that span is open, only one that was opened in it can be ended.
	Parent   string
	ExitCode int
	// Expected keeps an exit code from counting as a failure of the run, as when an agent's search finds nothing.
	Expected bool
}

// EndSpanWith is [Dir.EndSpan] for any span of [Dir.BeginSpan].
func (d *Dir) EndSpanWith(ctx context.Context, e SpanEnding) (Recorded, error) {
	return recordedOf(d.tree.EndHookedSpan(ctx, worktree.Ending(e)))
}

// AbandonOptions says which spans [Dir.AbandonSpans] ends.
type AbandonOptions struct {
	Prefix string // of their IDs
	Parent string // as in [SpanEnding]
	// Late says that a person may have edited since they really ended. They then keep only the
	// paths that they declared, and the rest is in no run, marked as possibly theirs.
	Late bool
}

// AbandonSpans ends spans whose own ends will never come. Any that has waited for an hour is ended as late without being asked.
func (d *Dir) AbandonSpans(ctx context.Context, o AbandonOptions) error {
	return d.tree.AbandonSpans(ctx, o.Parent, o.Prefix, o.Late)
}
