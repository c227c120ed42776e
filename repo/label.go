package repo

import (
	"context"
	"fmt"

	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/policy"
	"github.com/snap/snap/internal/revision"
	"github.com/snap/snap/refs"
)

// Label is a movable name and its head.
type Label struct {
	Name string
	Revision
}

// Labels lists the labels that the policy lets the caller pull, sorted by name.
func (s *Store) Labels(ctx context.Context) ([]Label, error) { return s.labelsIn(ctx, refs.Labels) }

func (s *Store) labelsIn(ctx context.Context, space refs.Space) ([]Label, error) {
	heads, err := s.pullable(ctx, space)
	var labels []Label
	for _, e := range heads {
		labels = append(labels, Label{e.Ref.Name, revisionOf(e.To)})
	}
	return labels, err
}

// Label returns the head of a label, or of the current one for "". Unlike
// [Store.Resolve] it never finds a tag or an id.
func (s *Store) Label(ctx context.Context, name string) (Label, error) {
	name, err := s.labelOrCurrent(ctx, name)
	if err != nil {
		return Label{}, err
	}
	if err := s.mayPull(ctx, name); err != nil {
		return Label{}, err
	}
	head, err := s.labelHead(ctx, name)
	if err == nil && head.IsZero() {
		err = errNoLabel(name)
	}
	return Label{name, head}, err
}

func (s *Store) labelHead(ctx context.Context, name string) (Revision, error) {
	head, err := s.refs.Head(ctx, labelRef(name))
	return revisionOf(head.To), err
}

func errNoLabel(name string) error {
	return refuse(ErrNotFound, "there is no label %q", name).try("`snap label` lists the labels")
}

// errLabelExists is nil if head is nothing.
func errLabelExists(name string, head Revision) error {
	if head.IsZero() {
		return nil
	}
	return refuse(ErrExists, "label %q already exists", name).
		try("`snap switch %s` goes to it, and `snap label --force %s REV` moves it", name, name)
}

// labelOrCurrent checks a label's name, and reads "" and HEAD as the current label.
func (s *Store) labelOrCurrent(ctx context.Context, name string) (string, error) {
	if name != "" && name != revision.Head {
		return name, request{ref: labelRef(name)}.check()
	}
	name, _, err := s.Head(ctx)
	if err == nil && name == "" {
		err = refuse(ErrInvalid, "this directory is not on any label").try("name a label, or make one here with `snap switch -c NAME`")
	}
	return name, err
}

// LabelOptions tunes [Store.SetLabel] and [Store.DeleteLabel].
type LabelOptions struct {
	Force     bool // repoint the label if it exists
	Message   string
	RequestID string
}

// SetLabel makes a label at rev, which forks it and copies nothing.
func (s *Store) SetLabel(ctx context.Context, name, rev string, o LabelOptions) (Move, error) {
	r := request{ref: labelRef(name), message: o.Message, id: o.RequestID, intent: []string{"label", rev, fmt.Sprint(o.Force)}}
	r.op, r.force = policy.Label, o.Force
	return s.moveTo(ctx, r, rev, func(b *pack.Batch, head Revision, to resolved) (Revision, Op, error) {
		if err := errLabelExists(name, head); err != nil && !o.Force {
			return Revision{}, "", err
		}
		commit, err := s.anyCommit(ctx, b, head, to, o.Message)
		return commit, refs.Reset, err
	})
}

// DeleteLabel removes a label. Its log stays, so [Store.Reset] can bring it back.
func (s *Store) DeleteLabel(ctx context.Context, name string, o LabelOptions) (Move, error) {
	if s.dir != nil {
		if current, _, err := s.Head(ctx); err != nil {
			return Move{}, err
		} else if current == name {
			return Move{}, refuse(ErrBusy, "this directory is on label %q", name).try("`snap switch` to another label first")
		}
	}
	return s.deleteRef(ctx, request{ref: labelRef(name), message: o.Message, id: o.RequestID}, errNoLabel(name))
}

func (s *Store) deleteRef(ctx context.Context, r request, missing error) (Move, error) {
	b, err := s.beginWrite(ctx)
	if err != nil {
		return Move{}, err
	}
	defer b.Close()
	r.op, r.intent = policy.Label, []string{"delete"}
	return s.move(ctx, b, r, func(head refs.Target) (refs.Target, Op, error) {
		if head.IsZero() {
			return refs.Target{}, "", missing
		}
		return refs.Target{}, refs.Delete, nil
	})
}

// labelRule says which commit a label goes to, given its head and the revision asked for.
type labelRule func(b *pack.Batch, head Revision, to resolved) (Revision, Op, error)

// moveTo moves a label towards rev under rule.
func (s *Store) moveTo(ctx context.Context, r request, rev string, rule labelRule) (Move, error) {
	if err := r.check(); err != nil {
		return Move{}, err
	}
	// A repeated "main~1" may no longer resolve.
	if m, found, err := s.earlier(ctx, r); found || err != nil {
		return m, err
	}
	b, err := s.beginWrite(ctx)
	if err != nil {
		return Move{}, err
	}
	defer b.Close()
	to, err := s.resolve(ctx, rev)
	if err != nil {
		return Move{}, err
	}
	return s.move(ctx, b, r, func(head refs.Target) (refs.Target, Op, error) {
		commit, op, err := rule(b, revisionOf(head), to)
		if err != nil {
			commit = to.Revision
		}
		return commit.target(), op, err
	})
}
