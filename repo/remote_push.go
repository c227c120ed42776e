package repo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/snap/snap/internal/policy"
	"github.com/snap/snap/refs"
)

// PushTo is [Store.Push] to a remote: a name, "" as for [Store.Remote], a URL or an absolute
// path. It sends what the remote lacks, and that store's policy decides. Unless o names
// a label, a rev that is the name of a label or tag is pushed under that name.
//
// Without o.Force or o.Expected, it is rejected if it would bring back commits that the label has dropped.
func (s *Store) PushTo(ctx context.Context, remote, rev string, o PushOptions) (m RemoteMove, err error) {
	err = s.sending(ctx, remote, true, func(x *sender) error {
		if tag, err := s.tagCalled(ctx, rev); err != nil {
			return err
		} else if !tag.To.IsZero() && o.Label == "" && !o.Detach {
			moves, err := x.pushTags(ctx, request{message: o.Message, id: o.RequestID}, tag)
			if err == nil {
				m = moves[0]
			}
			return err
		}
		moved, err := x.push(ctx, rev, o)
		m = s.remoteMove(x.remote, refs.Labels, moved)
		return err
	})
	return m, err
}

// tagCalled finds the tag that name resolves to, if it does.
func (s *Store) tagCalled(ctx context.Context, name string) (refs.Entry, error) {
	head, err := s.refCalled(ctx, name)
	if err != nil || head.Ref.Space != refs.Tags {
		return refs.Entry{}, err
	}
	return head, s.mayPull(ctx, head.Ref.Name)
}

// refCalled finds the label or tag that name means, or nothing.
func (s *Store) refCalled(ctx context.Context, name string) (refs.Entry, error) {
	for _, ref := range refsCalled(name) {
		if ref.Space == refs.Remotes {
			continue
		}
		if head, err := s.refs.Head(ctx, ref); err != nil || !head.To.IsZero() {
			return head, err
		}
	}
	return refs.Entry{}, nil
}

func (x *sender) push(ctx context.Context, rev string, o PushOptions) (Move, error) {
	s := x.from
	to, unresolved := s.resolve(ctx, rev)
	o.Label = cmp.Or(o.Label, to.label)
	r, err := s.pushRequest(ctx, rev, o)
	if unresolved != nil {
		// A repeated "origin/main~1" may no longer resolve.
		if m, found, _ := x.to.earlier(ctx, r); found {
			return m, nil
		}
		return Move{}, unresolved
	}
	if err != nil {
		return Move{}, err
	}
	var former []ID
	if !o.Force && !o.Detach && o.Expected == "" {
		if former, err = x.formerHeads(ctx, r.ref.Name); err != nil {
			return Move{}, err
		}
	}
	rule := s.pushRule(ctx, r, o)
	if err := x.to.mayMove(ctx, r, to.CA); err != nil { // A push that is denied uploads nothing.
		return Move{}, err
	}
	m, err := x.to.move(ctx, x.there, r, func(head refs.Target) (_ refs.Target, _ Op, err error) {
		if to.Commit.IsZero() && !o.Detach && !head.IsZero() { // A bare CA id becomes a commit on top of the head.
			if _, err := s.receiveFrom(ctx, x.here, x.remote, x.to, head); err != nil {
				return to.target(), "", err
			}
		}
		commit, op, err := rule(x.here, revisionOf(head), to)
		if err != nil {
			return to.target(), "", x.explain(ctx, err, to, o)
		}
		if err := x.checkDropped(ctx, r.ref.Name, revisionOf(head), to, former); err != nil {
			return to.target(), "", err
		}
		twins, err := s.twins()
		if err == nil && (commit.target() != head || anyJoined(twins)) { // History may have grown at its root, too.
			err = x.send(ctx, head, commit.target())
		}
		return commit.target(), op, err
	})
	if err == nil {
		x.track(ctx, m)
	}
	return m, err
}

// explain says how to get past a rejection by a remote's label.
func (x *sender) explain(ctx context.Context, err error, to resolved, o PushOptions) error {
	e, rejected := errors.AsType[*RejectedError](err)
	if !rejected {
		return err
	}
	e.reason = "on " + x.remote.title() + " " + e.reason
	switch current, _, _ := x.from.Head(ctx); {
	case e.Current.IsZero(), to.Commit.IsZero() && o.Expected == "":
	case x.remote.Name == "":
		e.hint = "name it with `snap remote add`, so that `snap pull` can bring in what is new; then push again"
	case to.label != "" && to.label != current:
		e.hint = fmt.Sprintf("`snap switch %s` and `snap pull %s %s` bring in what is new; then push again", to.label, x.remote.Name, e.Label)
	default:
		e.hint = fmt.Sprintf("`snap pull %s %s` brings in what is new; then push again", x.remote.Name, e.Label)
	}
	if o.Expected != "" && !e.Current.IsZero() {
		e.hint += ", expecting " + e.Current.Commit.String()
	}
	return e
}

// PushTags sends every tag that a remote lacks. If some differ there, the rest still go, and the error is [ErrExists].
func (s *Store) PushTags(ctx context.Context, remote string) (moves []RemoteMove, err error) {
	err = s.sending(ctx, remote, true, func(x *sender) error {
		ours, err := s.pullable(ctx, refs.Tags)
		if err != nil {
			return err
		}
		theirs, err := x.to.refs.List(ctx, refs.Tags)
		if err != nil {
			return err
		}
		there := map[refs.Ref]refs.Target{}
		for _, e := range theirs {
			there[e.Ref] = e.To
		}
		var missing []refs.Entry
		var differing []string
		for _, e := range ours {
			if at := there[e.Ref]; at.IsZero() {
				missing = append(missing, e)
			} else if at != e.To {
				differing = append(differing, e.Ref.Name)
			}
		}
		made, err := x.pushTags(ctx, request{}, missing...)
		moves = append(moves, made...)
		if err == nil && len(differing) > 0 {
			return errTagsDiffer(differing...)
		}
		return err
	})
	return moves, err
}

func (x *sender) pushTags(ctx context.Context, r request, tags ...refs.Entry) (moves []RemoteMove, err error) {
	var targets []refs.Target
	for _, e := range tags {
		if err := x.to.mayMove(ctx, request{ref: e.Ref, op: policy.Label}, e.To.Snapshot); err != nil {
			return nil, err
		}
		targets = append(targets, e.To)
	}
	if err := x.send(ctx, refs.Target{}, targets...); err != nil {
		return nil, err
	}
	for _, e := range tags {
		r.ref = e.Ref
		m, err := x.to.copyTag(ctx, x.there, r, e.To)
		if err != nil {
			return moves, err
		}
		moves = append(moves, x.from.remoteMove(x.remote, refs.Tags, m))
	}
	return moves, nil
}

// DeleteFrom deletes a label, or else a tag, from a remote. Of o it heeds Expected, Message and RequestID.
func (s *Store) DeleteFrom(ctx context.Context, remote, name string, o PushOptions) (m RemoteMove, err error) {
	r := request{ref: labelRef(name), message: o.Message, id: o.RequestID, op: policy.Label, intent: []string{"delete"}}
	expected, err := s.expectation(ctx, o.Expected)
	if err = cmp.Or(r.check(), err); err != nil {
		return m, err
	}
	err = s.sending(ctx, remote, false, func(x *sender) error {
		found, err := x.to.refCalled(ctx, name)
		if err == nil && found.To.IsZero() && r.id != "" { // A repeat finds the name gone.
			found, _, err = x.to.refs.Receipt(ctx, r.id)
			if !slices.Contains(refsCalled(name), found.Ref) {
				found = refs.Entry{}
			}
		}
		if err != nil {
			return err
		}
		r.ref = cmp.Or(found.Ref, r.ref)
		moved, err := x.to.move(ctx, x.there, r, func(head refs.Target) (_ refs.Target, _ Op, err error) {
			if head.IsZero() {
				err = refuse(ErrNotFound, "%s has no label or tag %q", x.remote.title(), name).try("`snap fetch`, then `snap label -r`, lists its labels")
			} else if !expected.IsZero() {
				err = x.explain(ctx, checkExpected(name, revisionOf(head), expected), resolved{}, o)
			}
			return refs.Target{}, refs.Delete, err
		})
		m = s.remoteMove(x.remote, r.ref.Space, moved)
		if err == nil && !m.Tag {
			x.track(ctx, moved)
		}
		return err
	})
	return m, err
}
