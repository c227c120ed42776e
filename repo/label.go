package repo

import (
	"cmp"
	"context"
	"fmt"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/revision"
	"github.com/snap/snap/refs"
)

// Label is a movable name and its head.
type Label struct {
	Name string
	Revision
}

// Labels lists the labels that the policy lets the caller pull, sorted by name.
func (s *Store) Labels(ctx context.Context) ([]Label, error) {
	return labelsOf(s.ledger.Pullable(ctx, refs.Labels))
}

func labelsOf(heads []refs.Entry, err error) ([]Label, error) {
	return convertAll(heads, func(e refs.Entry) Label { return Label{Name: e.Ref.Name, Revision: e.To.Revision()} }), err
}

// Label returns the head of a label, or of the current one for "". Unlike
// [Store.Resolve] it never finds a tag or an id.
func (s *Store) Label(ctx context.Context, name string) (Label, error) {
	name, err := s.names.LabelOrCurrent(ctx, name)
	if err != nil {
		return Label{}, err
	}
	if err := s.ledger.Gate.MayPull(ctx, name); err != nil {
		return Label{}, err
	}
	head, err := s.ledger.LabelHead(ctx, name)
	if err == nil && head.IsZero() {
		err = ledger.NoLabel(name)
	}
	return Label{Name: name, Revision: head}, err
}

// LabelOptions tunes [Store.SetLabel] and [Store.DeleteLabel].
type LabelOptions struct {
	Force     bool // repoint the label if it exists
	Message   string
	RequestID string
}

// SetLabel makes a label at rev, which forks it and copies nothing.
func (s *Store) SetLabel(ctx context.Context, name, rev string, o LabelOptions) (Move, error) {
	r := ledger.Request{Ref: refs.Label(name), Message: o.Message, ID: o.RequestID, Access: ledger.Label, Force: o.Force}
	r.Intent = []string{"label", rev, fmt.Sprint(o.Force)}
	return s.moveTo(ctx, r, rev, func(b *pack.Batch, head Revision, to ledger.Resolved) (Revision, Op, error) {
		if !o.Force {
			if err := ledger.RequireNoLabel(name, head); err != nil {
				return Revision{}, "", err
			}
		}
		commit, err := s.ledger.CommitFor(ctx, b, head, to, o.Message)
		return commit, refs.Reset, err
	})
}

// DeleteLabel removes a label. Its log stays, so [Store.Reset] can bring it back.
func (s *Store) DeleteLabel(ctx context.Context, name string, o LabelOptions) (Move, error) {
	if s.tree != nil {
		current, _, err := s.Head(ctx)
		if err != nil {
			return Move{}, err
		}
		if current == name {
			return Move{}, fault.New(ErrBusy, "this directory is on label %q", name).Try(nextstep.SwitchAway)
		}
	}
	return s.ledger.Delete(ctx, ledger.Request{Ref: refs.Label(name), Message: o.Message, ID: o.RequestID}, ledger.NoLabel(name))
}

// RenameLabel gives a label, or for "" the current one, another name. This directory follows it.
// The old name keeps its reflog. Of o it heeds Force, which replaces a label that has the new name.
func (s *Store) RenameLabel(ctx context.Context, from, to string, o LabelOptions) (Move, error) {
	from, err := s.names.LabelOrCurrent(ctx, from)
	if err != nil {
		return Move{}, err
	}
	if s.tree == nil {
		return s.ledger.Rename(ctx, from, to, o.Force, func() error { return nil })
	}
	tx, err := s.tree.Begin(ctx)
	if err != nil {
		return Move{}, err
	}
	defer tx.End()
	return tx.RenameLabel(ctx, from, to, o.Force)
}

// labelRule says which commit a label goes to, given its head and the revision asked for.
type labelRule func(b *pack.Batch, head Revision, to ledger.Resolved) (Revision, Op, error)

// moveTo moves a label towards rev under rule.
func (s *Store) moveTo(ctx context.Context, r ledger.Request, rev string, rule labelRule) (Move, error) {
	if err := r.Check(); err != nil {
		return Move{}, err
	}
	// A repeated "main~1" may no longer resolve.
	if m, found, err := s.ledger.Earlier(ctx, r); found || err != nil {
		return m, err
	}
	b, err := s.ledger.Begin(ctx)
	if err != nil {
		return Move{}, err
	}
	defer b.Close()
	to, err := s.names.Resolve(ctx, rev)
	if err != nil {
		return Move{}, err
	}
	return s.ledger.Move(ctx, b, r, func(head refs.Target) (refs.Target, Op, error) {
		commit, op, err := rule(b, head.Revision(), to)
		if err != nil {
			commit = to.Revision
		}
		return refs.TargetOf(commit), op, err
	})
}

// PushOptions tunes [Store.Push].
type PushOptions struct {
	Label string // the current one if empty
	// Expected is the CA id or commit id that the head must have. Without it, a
	// push can only create the label or move it to a commit that descends from the head.
	Expected  string
	Force     bool // skip that check
	Detach    bool // log the revision as an unlabelled result, and move no label
	DryRun    bool // only say what would happen
	Message   string
	RequestID string
}

// Push advances a label to rev, or fails with a [*RejectedError]. A bare CA id
// becomes a commit that descends from the head, so no history is dropped.
func (s *Store) Push(ctx context.Context, rev string, o PushOptions) (Move, error) {
	ctx = s.ledger.Gate.AskOnce(ctx)
	rule, err := s.pushRule(ctx, rev, o)
	if err != nil {
		return Move{}, err
	}
	return s.moveTo(ctx, rule.Request, rev, func(b *pack.Batch, head Revision, to ledger.Resolved) (Revision, Op, error) {
		return s.ledger.PushTarget(ctx, b, rule, head, to)
	})
}

// pushRule describes a push, in this store or to another. A repeat is known by the
// revision as it was written, since the push itself may change what "main~1" means.
func (s *Store) pushRule(ctx context.Context, rev string, o PushOptions) (ledger.PushRule, error) {
	rule := ledger.PushRule{Expected: s.names.Expected(ctx, o.Expected)}
	rule.Request = ledger.Request{Ref: refs.Results, Message: o.Message, ID: o.RequestID, DryRun: o.DryRun}
	rule.Request.Intent = []string{"push", cmp.Or(rev, revision.Head), o.Expected, fmt.Sprint(o.Force)}
	if o.Detach {
		return rule, nil
	}
	label, err := s.names.LabelOrCurrent(ctx, o.Label)
	rule.Request.Ref = refs.Label(label)
	rule.Request.Force = o.Force
	if s.tree != nil {
		if current, base, _ := s.Head(ctx); current == label {
			rule.DirBase = &base
		}
	}
	return rule, err
}

// ResetOptions tunes [Store.Reset] and [Dir.Reset].
type ResetOptions struct {
	Label         string // the current one if empty
	AllowUnlogged bool   // take a target that the label has never been at or above
	Soft          bool   // for a Dir: leave the files as they are
	Message       string
	RequestID     string
}

func (o ResetOptions) request(rev string) ledger.Request {
	return ledger.Request{
		Ref:     refs.Label(o.Label),
		Message: o.Message,
		ID:      o.RequestID,
		Intent:  []string{"reset", rev, fmt.Sprint(o.AllowUnlogged)},
		Access:  ledger.Reset,
		Force:   o.AllowUnlogged,
	}
}

// Reset moves a label to a revision in its reflog, or to a commit that is an
// ancestor of its head. What it moves past stays in the reflog. No file is touched.
func (s *Store) Reset(ctx context.Context, rev string, o ResetOptions) (Move, error) {
	label, err := s.names.LabelOrCurrent(ctx, o.Label)
	if err != nil {
		return Move{}, err
	}
	o.Label = label
	r := o.request(rev)
	return s.moveTo(ctx, r, rev, func(b *pack.Batch, head Revision, to ledger.Resolved) (Revision, Op, error) {
		commit, err := s.ledger.ResetTarget(ctx, b, r, head, to)
		return commit, refs.Reset, err
	})
}
