package repo

import (
	"context"

	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/repeats"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/objects"
)

// Workspace stages changes over a base commit. Content goes to the store as it
// is written, but nothing becomes history until [Workspace.Publish]. It is not
// safe for concurrent use, and must be closed.
type Workspace struct {
	store *Store
	draft *ledger.Draft
	batch *pack.Batch // The draft's.

	files, keys *objects.Editor
	unedited    objects.Snapshot  // What those started from.
	links       *trees.LinkGroups // nil until an edit needs them
	copies      *repeats.Meter    // Of what has been copied since the last commit; nil if nothing.
	edits       ID                // A digest of what was asked for, by which a repeated request is known.
	summary     string            // The message, if the caller gives none.
}

// Workspace stages on the head of a label, which publishing then advances, or
// on any other revision, detached. A label that does not exist starts empty.
func (s *Store) Workspace(ctx context.Context, rev string) (*Workspace, error) {
	b, err := s.ledger.BeginLasting(ctx)
	if err != nil {
		return nil, err
	}
	label, base, err := s.names.Base(ctx, b, rev)
	var content objects.Snapshot
	if err == nil {
		content, err = objects.SnapshotOf(b, base)
	}
	if err != nil {
		b.Close()
		return nil, err
	}
	return newWorkspace(s, &ledger.Draft{Ledger: s.ledger, Batch: b, Label: label, Base: base}, content), nil
}

// EmptyWorkspace stages on the empty snapshot, detached.
func (s *Store) EmptyWorkspace() (*Workspace, error) {
	b, err := s.ledger.Begin(context.Background())
	if err != nil {
		return nil, err
	}
	return newWorkspace(s, &ledger.Draft{Ledger: s.ledger, Batch: b}, objects.EmptySnapshot()), nil
}

func newWorkspace(s *Store, draft *ledger.Draft, content objects.Snapshot) *Workspace {
	w := &Workspace{store: s, draft: draft, batch: draft.Batch}
	w.stage(content)
	return w
}

// stage replaces all that is staged.
func (w *Workspace) stage(s objects.Snapshot) {
	w.files = objects.NewEditor(w.batch, s.Files)
	w.keys = objects.NewEditor(w.batch, s.Keys)
	w.unedited = s
	w.links = nil
}

// staged writes the trees of what is staged.
func (w *Workspace) staged() (s objects.Snapshot, err error) {
	s.Files, err = w.files.Tree()
	if err != nil {
		return objects.Snapshot{}, err
	}
	s.Keys, err = w.keys.Tree()
	if err != nil {
		return objects.Snapshot{}, err
	}
	s.Links = w.unedited.Links
	if w.links != nil {
		s.Links, err = w.links.Write(w.batch, s.Files)
	}
	return s, err
}

// Base is the commit that changes are staged on: zero for a new label, and the last one published afterwards.
func (w *Workspace) Base() Revision { return w.draft.Base }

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
	return w.publish(ctx, w.proposal(ctx, o))
}

// proposal is all of a publish but its snapshot.
func (w *Workspace) proposal(ctx context.Context, o PublishOptions) ledger.Proposal {
	return ledger.Proposal{
		Message:    o.Message,
		Summary:    w.summary,
		Span:       o.Span,
		RequestID:  o.RequestID,
		Edits:      w.edits,
		Expected:   w.store.names.Expected(ctx, o.Expected),
		Detach:     o.Detach,
		AllowEmpty: o.AllowEmpty,
	}
}

func (w *Workspace) publish(ctx context.Context, p ledger.Proposal) (_ Published, err error) {
	p.Snapshot, err = w.staged()
	if err != nil {
		return Published{}, err
	}
	published, err := w.draft.Publish(ctx, p)
	if !published.Repeated && published.From != published.To {
		w.edits = ID{}
		w.copies = nil
	}
	return Published(published), err
}

// earlier returns the outcome of publishing the edits so far, if o has the id of a request that did so.
func (w *Workspace) earlier(ctx context.Context, o PublishOptions) (Move, bool, error) {
	return w.store.ledger.Earlier(ctx, w.draft.Request(w.proposal(ctx, o)))
}
