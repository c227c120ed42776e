package repo

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/revision"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// PushOptions tunes [Store.Push].
type PushOptions struct {
	Label string // the current one if empty
	// Expected is the CA id or commit id that the head must have. Without it, a
	// push can only create the label or move it to a commit that descends from the head.
	Expected  string
	Force     bool // skip that check
	Detach    bool // log the revision as an unlabelled result, and move no label
	Message   string
	RequestID string
}

// Push advances a label to rev, or fails with a [*RejectedError]. A bare CA id
// becomes a commit that descends from the head, so no history is dropped.
func (s *Store) Push(ctx context.Context, rev string, o PushOptions) (Move, error) {
	ctx = s.askOnce(ctx)
	r, err := s.pushRequest(ctx, rev, o)
	if err != nil {
		return Move{}, err
	}
	return s.moveTo(ctx, r, rev, s.pushRule(ctx, r, o))
}

// pushRequest makes the request of a push, in this store or another. A repeat is known
// by the revision as it was written, since the push itself may change what "main~1" means.
func (s *Store) pushRequest(ctx context.Context, rev string, o PushOptions) (request, error) {
	r := request{ref: results, message: o.Message, id: o.RequestID}
	r.intent = []string{"push", cmp.Or(rev, revision.Head), o.Expected, fmt.Sprint(o.Force)}
	if o.Detach {
		return r, nil
	}
	label, err := s.labelOrCurrent(ctx, o.Label)
	r.ref, r.force = labelRef(label), o.Force
	return r, err
}

// pushRule decides where the push r goes.
func (s *Store) pushRule(ctx context.Context, r request, o PushOptions) labelRule {
	// It is read once, for after a lost race a name such as "main" would mean the winner.
	expectation := sync.OnceValues(func() (ID, error) { return s.expectation(ctx, o.Expected) })
	return func(b *pack.Batch, head Revision, to resolved) (Revision, Op, error) {
		if o.Detach {
			commit, err := s.anyCommit(ctx, b, Revision{}, to, o.Message)
			return commit, refs.Push, err
		}
		expected, err := expectation()
		if err != nil {
			return Revision{}, "", err
		}
		op := refs.Force
		if !o.Force {
			op = refs.Push
			if err := s.mayPush(ctx, r.ref.Name, head, expected, to.Revision); err != nil {
				return Revision{}, "", err
			}
		}
		commit, err := s.commitAbove(ctx, b, head, to, o.Message)
		return commit, op, err
	}
}

// expectation reads an expected head, which the store need not hold if it is a full id.
func (s *Store) expectation(ctx context.Context, text string) (ID, error) {
	if id, err := objects.ParseID(text); text == "" || err == nil && !id.IsZero() {
		return id, nil
	}
	r, err := s.Resolve(ctx, text)
	return r.id(), err
}

// checkExpected rejects a head that has neither the commit id nor the CA id expected.
func checkExpected(label string, head Revision, expected ID) error {
	switch {
	case head.IsZero():
		return &RejectedError{Label: label, reason: "does not exist, but was expected at " + expected.Short(), hint: "leave out the expected id to create it"}
	case expected != head.Commit && expected != head.CA:
		return &RejectedError{
			Label: label, Current: head,
			reason: fmt.Sprintf("is at commit %s (CA id %s), not at the expected %s", head.Short(), head.CA.Short(), expected.Short()),
			hint:   fmt.Sprintf("`snap merge %s` brings in what is new; then push again, expecting %s", label, head.Short()),
		}
	}
	return nil
}

func (s *Store) mayPush(ctx context.Context, label string, head Revision, expected ID, to Revision) error {
	switch {
	case !expected.IsZero():
		return checkExpected(label, head, expected)
	case head.IsZero():
		return nil
	case to.Commit.IsZero():
		return &RejectedError{
			Label: label, Current: head, reason: "exists, and a bare CA id does not say what it was based on",
			hint: fmt.Sprintf("say which head you expect, as in --expected %s", head.CA),
		}
	}
	// The head of a remote's label may be unknown here, and then nothing here descends from it.
	descends, err := s.packs.Has(objects.KindCommit, head.Commit)
	if descends {
		descends, err = s.isAncestor(head, to)
	}
	if err != nil || descends {
		return err
	}
	catchUp := "snap merge " + label
	if current, base, _ := s.Head(ctx); current == label && base != head {
		catchUp = "snap pull"
	}
	return &RejectedError{
		Label: label, Current: head, reason: fmt.Sprintf("is at %s, which %s does not descend from", head.Short(), to.Short()),
		hint: fmt.Sprintf("`%s` brings in what is new; then push again", catchUp),
	}
}

func (s *Store) isAncestor(ancestor, of Revision) (bool, error) {
	if ancestor.IsZero() || of.Commit.IsZero() {
		return ancestor.IsZero(), nil
	}
	return merge.IsAncestor(s.readCommit, ancestor.Commit, of.Commit)
}

// commitAbove returns a whole commit for to. For a bare CA id that is the logged
// commit which produced it if that descends from head, else a new one on top of both.
func (s *Store) commitAbove(ctx context.Context, b *pack.Batch, head Revision, to resolved, message string) (Revision, error) {
	if !to.Commit.IsZero() {
		return to.Revision, s.checkWhole(ctx, head, to)
	}
	if to.CA == head.CA {
		return head, nil
	}
	logged, err := s.producer(ctx, to.CA)
	if err != nil {
		return Revision{}, err
	}
	if !logged.IsZero() {
		if descends, err := s.isAncestor(head, logged); err != nil || descends {
			return logged, err
		}
	} else if err := s.checkWhole(ctx, head, to); err != nil {
		return Revision{}, err
	}
	snapshot, err := to.snapshot(b)
	if err != nil {
		return Revision{}, err
	}
	return s.newCommit(b, snapshot, objects.Commit{Message: cmp.Or(message, "Push snapshot "+to.CA.Short())}, head, logged)
}

// anyCommit is commitAbove for a move that need not keep head in its history.
func (s *Store) anyCommit(ctx context.Context, b *pack.Batch, head Revision, to resolved, message string) (Revision, error) {
	if to.Commit.IsZero() && to.CA != head.CA {
		if logged, err := s.producer(ctx, to.CA); err != nil || !logged.IsZero() {
			return logged, err
		}
	}
	return s.commitAbove(ctx, b, head, to, message)
}

// producer finds the newest logged commit of a snapshot, or nothing.
func (s *Store) producer(ctx context.Context, ca ID) (Revision, error) {
	if r, err := s.findLogged(ctx, results, Revision{CA: ca}); err != nil || !r.IsZero() {
		return r, err
	}
	labels, err := s.everyLabel(ctx)
	for _, label := range labels {
		if r, err := s.findLogged(ctx, label.Ref, Revision{CA: ca}); err != nil || !r.IsZero() {
			return r, err
		}
	}
	return Revision{}, err
}

// findLogged searches one log, newest first, for a commit or for any commit of a bare CA id.
func (s *Store) findLogged(ctx context.Context, ref refs.Ref, want Revision) (Revision, error) {
	for e, err := range s.refs.Log(ctx, ref) {
		if err != nil {
			return Revision{}, err
		}
		for _, t := range held(e) {
			if r := revisionOf(t); r == want || want.Commit.IsZero() && r.CA == want.CA {
				return r, nil
			}
		}
	}
	return Revision{}, nil
}
