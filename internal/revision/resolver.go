package revision

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// HeadFunc returns the current label ("" if detached) and the commit that HEAD names.
type HeadFunc func(ctx context.Context) (label string, at objects.Revision, err error)

// Resolver finds what revisions name in one store, under its policy.
type Resolver struct {
	ledger *ledger.Ledger
	Head   HeadFunc
	// Workspace is the id of the working directory whose stashes can be named, if there is one.
	Workspace string
}

// NewResolver returns the resolver of a store. For a nil head, HEAD is the default label.
func NewResolver(l *ledger.Ledger, head HeadFunc) Resolver {
	if head == nil {
		head = func(ctx context.Context) (string, objects.Revision, error) {
			at, err := l.LabelHead(ctx, refs.DefaultLabel)
			return refs.DefaultLabel, at, err
		}
	}
	return Resolver{ledger: l, Head: head}
}

// Resolve finds what a revision names. The empty string is HEAD.
func (r Resolver) Resolve(ctx context.Context, text string) (ledger.Resolved, error) {
	expr, err := Parse(text, r.ledger.Now())
	if err != nil {
		return ledger.Resolved{}, fault.New(fault.ErrInvalid, "cannot read the revision %.200q: %v", text, err).
			Advise("a revision is a label, tag, HEAD or id, followed by any of ~N, ^N, @{N}, @{2h} and @{2026-01-31}")
	}
	if err := r.ledger.Grafts.Refresh(ctx); err != nil {
		return ledger.Resolved{}, err
	}
	var at ledger.Resolved
	switch {
	case r.isStash(ctx, expr):
		at, err = r.stashed(ctx, expr.Back)
	case expr.Back != nil:
		at, err = r.earlier(ctx, expr.Name, *expr.Back)
	default:
		at, err = r.byName(ctx, expr.Name)
	}
	if err != nil {
		return ledger.Resolved{}, err
	}
	for _, step := range expr.Steps {
		for range step.Count {
			at.Revision, err = r.parent(ctx, at.Revision, step.Parent, text)
			if err != nil {
				return ledger.Resolved{}, err
			}
		}
		at.Label = ""
	}
	return at, nil
}

// Commit returns the commit that a revision names. For a bare CA id, that is the newest logged commit of it.
func (r Resolver) Commit(ctx context.Context, text string) (graph.Commit, error) {
	resolved, err := r.Resolve(ctx, text)
	if err != nil {
		return graph.Commit{}, err
	}
	at := resolved.Revision
	if at.Commit.IsZero() {
		at, err = r.ledger.Producer(ctx, at.CA)
		if err != nil {
			return graph.Commit{}, err
		}
		if at.IsZero() {
			return graph.Commit{}, fault.New(fault.ErrNotFound, "%q is a CA id that no logged commit has", text).Try(nextstep.ListFilesOfID, text)
		}
	}
	return r.ledger.Graph(ctx).Commit(at.Commit)
}

// Whole resolves a revision that history is about to be built on. known is as for [ledger.Ledger.RequireWhole].
func (r Resolver) Whole(ctx context.Context, text string, known objects.Revision) (objects.Revision, error) {
	at, err := r.Resolve(ctx, text)
	if err != nil {
		return objects.Revision{}, err
	}
	if at.Commit.IsZero() {
		logged, err := r.ledger.FindLogged(ctx, refs.Results, at.Revision)
		if err != nil || !logged.IsZero() {
			return at.Revision, err
		}
	}
	return at.Revision, r.ledger.RequireWhole(ctx, known, at)
}

// Base finds the whole commit that work on a revision starts from, and the label that the work advances, if
// it names one. A label that does not exist starts from nothing. Any commit that has to be made goes to b.
func (r Resolver) Base(ctx context.Context, b *pack.Batch, text string) (label string, base objects.Revision, err error) {
	at, err := r.Resolve(ctx, text)
	if errors.Is(err, fault.ErrNotFound) {
		if label, err := r.LabelOrCurrent(ctx, text); err == nil {
			return label, objects.Revision{}, nil
		}
	}
	if err != nil {
		return "", objects.Revision{}, err
	}
	if at.Commit.IsZero() && !at.IsZero() {
		base, err = r.ledger.CommitFor(ctx, b, objects.Revision{}, at, "")
		return at.Label, base, err
	}
	return at.Label, at.Revision, r.ledger.RequireWhole(ctx, objects.Revision{}, at)
}

// Expected returns a function that reads an expected head once. The store need not hold a full id, and "" is zero.
func (r Resolver) Expected(ctx context.Context, text string) func() (objects.ID, error) {
	return sync.OnceValues(func() (objects.ID, error) {
		if id, err := objects.ParseID(text); text == "" || err == nil && !id.IsZero() {
			return id, nil
		}
		at, err := r.Resolve(ctx, text)
		return objects.IDOf(at.Revision), err
	})
}

// LabelOrCurrent checks a label's name, and reads "" and HEAD as the current label.
func (r Resolver) LabelOrCurrent(ctx context.Context, name string) (string, error) {
	if name != "" && name != Head {
		return name, ledger.CheckLabel(name)
	}
	name, _, err := r.Head(ctx)
	if err != nil {
		return "", err
	}
	if name == "" {
		return "", fault.New(fault.ErrInvalid, "this directory is not on any label").Try(nextstep.NameOrCreateLabel)
	}
	return name, nil
}

// Abbreviate shortens a revision as it was typed, for a message.
func Abbreviate(text string) string {
	if id, err := objects.ParseID(text); err == nil {
		return id.Short()
	}
	return cmp.Or(text, Head)
}

func (r Resolver) parent(ctx context.Context, at objects.Revision, n int, text string) (objects.Revision, error) {
	if at.Commit.IsZero() {
		return objects.Revision{}, fault.New(fault.ErrInvalid, "%q asks for the parent of a CA id, which names content and has no history", text).
			Try(nextstep.UseCommitID)
	}
	g := r.ledger.Graph(ctx)
	c, err := g.Read(at.Commit)
	if err != nil {
		return objects.Revision{}, err
	}
	if n > len(c.Parents) {
		return objects.Revision{}, fault.New(fault.ErrNotFound, "unknown revision %q: commit %s has %s", text, at.Short(), words.Count(len(c.Parents), "parent")).
			Try(nextstep.SeeHistory)
	}
	return g.Revision(c.Parents[n-1])
}

// earlier finds where a label stood some moves or some time ago.
func (r Resolver) earlier(ctx context.Context, label string, back Back) (ledger.Resolved, error) {
	label, err := r.LabelOrCurrent(ctx, label)
	if err != nil {
		return ledger.Resolved{}, err
	}
	if err := r.ledger.Gate.MayPull(ctx, label); err != nil {
		return ledger.Resolved{}, err
	}
	ref, err := r.LoggedRef(ctx, label)
	if err != nil {
		return ledger.Resolved{}, err
	}
	var oldest refs.Entry
	moves := 0
	for e, err := range r.ledger.Refs.Log(ctx, ref) {
		if err != nil {
			return ledger.Resolved{}, err
		}
		reached := moves == back.Moves
		if !back.At.IsZero() {
			reached = !e.At.After(back.At)
		}
		if reached && e.To.IsZero() {
			return ledger.Resolved{}, fault.New(fault.ErrNotFound, "label %q was deleted at that point", label).Try(nextstep.SeeReflogMoves, label)
		}
		if reached {
			return ledger.Resolved{Revision: e.To.Revision(), Logged: true}, nil
		}
		oldest = e
		moves++
	}
	if moves == 0 {
		return ledger.Resolved{}, ledger.NoLabel(label)
	}
	start := oldest.At.In(r.ledger.Now().Location()).Format(time.DateTime)
	return ledger.Resolved{}, fault.New(fault.ErrNotFound, "the log of %q has %s and starts at %s", label, words.Count(moves, "move"), start).
		Try(nextstep.SeeReflog, label)
}
