package repo

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/repeats"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// Workspace stages changes over a base commit. Content goes to the store as it
// is written, but nothing becomes history until [Workspace.Publish]. It is not
// safe for concurrent use, and must be closed.
type Workspace struct {
	store *Store
	batch *pack.Batch
	label string // "" when detached
	base  Revision
	// labelAt is where the label was left when detached commits took the base ahead of it, and otherwise nil.
	labelAt *Revision

	files, keys *objects.Editor
	unedited    objects.Snapshot // what those started from
	links       *linkGroups      // nil until an edit needs them
	copies      *repeats.Meter   // of what has been copied since the last commit; nil if nothing
	edits       ID               // a digest of what was asked for, to recognise a repeated request
	summary     string           // the message, if the caller gives none
	willRetry   bool             // a rejected commit is about to be made again, so it need not be kept

	owner   string   // the working directory that this stages for, if any
	merging Revision // a second parent for the next commit
}

// Workspace stages on the head of a label, which publishing then advances, or
// on any other revision, detached. A label that does not exist starts empty.
func (s *Store) Workspace(ctx context.Context, rev string) (*Workspace, error) {
	b, err := s.beginWrite(ctx)
	if err != nil {
		return nil, err
	}
	base, err := s.resolve(ctx, rev)
	if errors.Is(err, ErrNotFound) {
		if label, nameErr := s.labelOrCurrent(ctx, rev); nameErr == nil {
			base, err = resolved{label: label, logged: true}, nil
		}
	}
	if err == nil && base.Commit.IsZero() && !base.IsZero() {
		base.Revision, err = s.anyCommit(ctx, b, Revision{}, base, "")
	} else if err == nil {
		err = s.checkWhole(ctx, Revision{}, base)
	}
	var w *Workspace
	if err == nil {
		w, err = s.newWorkspace(b, base.label, base.Revision)
	}
	if err != nil {
		b.Close()
	}
	return w, err
}

func (s *Store) newWorkspace(b *pack.Batch, label string, base Revision) (*Workspace, error) {
	w := &Workspace{store: s, batch: b, label: label, base: base}
	snapshot, err := base.snapshot(b)
	if err != nil {
		return nil, err
	}
	w.stage(snapshot)
	return w, nil
}

// stage replaces all that is staged.
func (w *Workspace) stage(s objects.Snapshot) {
	w.files, w.keys = objects.NewEditor(w.batch, s.Files), objects.NewEditor(w.batch, s.Keys)
	w.unedited, w.links = s, nil
}

// staged writes the trees of what is staged.
func (w *Workspace) staged() (s objects.Snapshot, err error) {
	if s.Files, err = w.files.Tree(); err != nil {
		return s, err
	}
	if s.Keys, err = w.keys.Tree(); err != nil {
		return s, err
	}
	s.Links = w.unedited.Links
	if w.links != nil {
		s.Links, err = objects.WriteLinks(w.batch, s.Files, w.links.list())
	}
	return s, err
}

// Base is the commit that changes are staged on: zero for a new label, and the last one published afterwards.
func (w *Workspace) Base() Revision { return w.base }

// Close drops whatever has not been published.
func (w *Workspace) Close() error {
	w.batch.Close()
	return nil
}

// PublishOptions tunes [Workspace.Publish].
type PublishOptions struct {
	Message string // made up from the changes if empty
	// Expected is a CA id or commit id that the label's head must have. The head
	// must be the workspace's base in any case.
	Expected   string
	Detach     bool // log the commit as an unlabelled result
	AllowEmpty bool // commit even if nothing changed
	// Span is the action that made the changes. Only its Name is needed.
	Span *Span
	// RequestID makes the call safe to repeat: the same edits with the same id
	// return the first outcome.
	RequestID string
}

// Published is a new commit, which is To, and how much it changed.
type Published struct {
	Move
	Tally Tally
}

// Publish commits what is staged and advances the label. If the label is no
// longer at the base it fails with a [*RejectedError], and keeps the commit as an
// unlabelled result. If nothing changed it fails with [ErrUnchanged], after checking
// o.Expected and logging o.RequestID. A span is logged in each of these cases.
//
// After a publish with o.Detach, the next one without it takes the label past the detached commits too.
func (w *Workspace) Publish(ctx context.Context, o PublishOptions) (Published, error) {
	if o.Span == nil {
		return w.record(ctx, o)
	}
	span, err := w.store.completeSpan(*o.Span)
	if err != nil {
		return Published{}, err
	}
	o.Span = &span
	p, err := w.record(ctx, o)
	if p.Repeated || w.willRetry && is[*RejectedError](err) {
		return p, err
	}
	return p, w.store.logPublished(ctx, span, p.To, err)
}

func (w *Workspace) request(o PublishOptions) request {
	r := request{ref: labelRef(w.label), id: o.RequestID, workspace: w.owner, intent: []string{"publish", o.Message, w.edits.String()}}
	if w.label == "" || o.Detach {
		r.ref = results
	}
	return r
}

func (w *Workspace) record(ctx context.Context, o PublishOptions) (p Published, err error) {
	s, r := w.store, w.request(o)
	if err := r.check(); err != nil {
		return p, err
	}
	if o.Detach && w.label != "" { // The result is a copy of the label under another id.
		if err := s.mayPull(ctx, w.label); err != nil {
			return p, err
		}
	}
	if m, found, err := s.earlier(ctx, r); found || err != nil {
		return outcome(m, err)
	}
	expected, err := s.expectation(ctx, o.Expected)
	if err != nil {
		return p, err
	}
	snapshot, err := w.staged()
	if err != nil {
		return p, err
	}
	base, err := w.base.snapshot(w.batch)
	if err != nil {
		return p, err
	}
	if snapshot == base && w.merging.IsZero() && !o.AllowEmpty {
		if w.labelAt != nil && r.ref != results {
			return w.attach(ctx, r, o.Message, expected)
		}
		return w.stay(ctx, r, expected)
	}
	var summary string
	if p.Tally, summary, err = tally(w.batch, base, snapshot); err != nil {
		return p, err
	}
	message := cmp.Or(personsMessage(o.Message), w.summary, summary)
	r.message = subject(message)
	commit, err := s.newCommit(w.batch, snapshot, objects.Commit{Message: message, Span: o.Span}, w.base, w.merging)
	if err != nil {
		return p, err
	}
	if p.Move, err = w.advance(ctx, r, commit, expected); err != nil {
		if rejected, ok := errors.AsType[*RejectedError](err); ok && !w.willRetry {
			if _, err := s.keep(ctx, w.batch, request{message: "rejected: " + r.message}, commit); err != nil {
				return p, err
			}
			rejected.Kept = commit
		}
		return p, err
	}
	if !p.Repeated {
		if r.ref == results && w.label != "" {
			w.labelAt = new(w.expectedHead())
		} else {
			w.labelAt = nil
		}
		w.base, w.merging, w.edits = commit, Revision{}, ID{}
		w.copies = nil
	}
	return p, nil
}

// expectedHead is where the label must be for the workspace to advance it.
func (w *Workspace) expectedHead() Revision {
	if w.labelAt != nil {
		return *w.labelAt
	}
	return w.base
}

// attach advances the label to the base, which was published detached and has not been edited since.
func (w *Workspace) attach(ctx context.Context, r request, message string, expected ID) (Published, error) {
	from, to, err := snapshots(w.batch, w.expectedHead(), w.base)
	if err != nil {
		return Published{}, err
	}
	changes, summary, err := tally(w.batch, from, to)
	if err != nil {
		return Published{}, err
	}
	r.message = subject(cmp.Or(message, summary))
	m, err := w.advance(ctx, r, w.base, expected)
	if rejected, ok := errors.AsType[*RejectedError](err); ok {
		rejected.Kept = w.base
	}
	if err != nil {
		return Published{}, err
	}
	if !m.Repeated {
		w.labelAt, w.edits = nil, ID{}
	}
	return Published{Move: m, Tally: changes}, nil
}

// stay publishes no change. What was expected must hold all the same, and a request id
// is logged, for otherwise a late repeat would overwrite whatever had come since.
func (w *Workspace) stay(ctx context.Context, r request, expected ID) (Published, error) {
	if r.ref == results || r.id == "" && expected.IsZero() {
		// Syncing keeps any good copies that were stored in place of damaged ones.
		return Published{}, cmp.Or(w.batch.Sync(), errNothingToCommit())
	}
	r.workspace, r.message = "", "No change"
	return outcome(w.store.move(ctx, w.batch, r, func(head refs.Target) (_ refs.Target, _ Op, err error) {
		if !expected.IsZero() {
			err = checkExpected(w.label, revisionOf(head), expected)
		}
		if err = cmp.Or(err, w.checkBase(revisionOf(head))); err == nil && head.IsZero() {
			err = errNothingToCommit()
		}
		return head, refs.Push, err
	}))
}

// outcome reads a move that went nowhere as ErrUnchanged.
func outcome(m Move, err error) (Published, error) {
	if err == nil && m.From == m.To {
		err = errNothingToCommit()
	}
	return Published{Move: m}, err
}

func errNothingToCommit() error {
	return refuse(ErrUnchanged, "nothing to commit").try("--allow-empty commits anyway; `snap status --ignored` lists what is left out")
}

// advance moves r's ref to a commit, provided that a label is still at the base.
func (w *Workspace) advance(ctx context.Context, r request, commit Revision, expected ID) (Move, error) {
	return w.store.move(ctx, w.batch, r, func(head refs.Target) (_ refs.Target, _ Op, err error) {
		if r.ref != results {
			if !expected.IsZero() {
				err = checkExpected(w.label, revisionOf(head), expected)
			}
			err = cmp.Or(err, w.checkBase(revisionOf(head)))
		}
		return commit.target(), refs.Push, err
	})
}

func (w *Workspace) checkBase(head Revision) error {
	switch {
	case head == w.expectedHead():
		return nil
	case head.IsZero():
		return &RejectedError{
			Label: w.label, reason: "has been deleted",
			hint: fmt.Sprintf("your work is kept; `snap label %s` brings the label back", w.label),
		}
	}
	return &RejectedError{
		Label: w.label, Current: head, reason: fmt.Sprintf("has moved to %s since this work began", head.Short()),
		hint: "your work is kept; `snap pull` merges in what is new, and then you can try again",
	}
}
