package ledger_test

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/ledgertest"
)

type files = ledgertest.Files

var mainLabel = refs.Label("main")

func to(commit objects.Revision) ledger.Decide { return ledger.To(refs.TargetOf(commit), refs.Push) }

func move(t *testing.T, s *ledgertest.Store, r ledger.Request, decide ledger.Decide) (refs.Move, error) {
	b := s.Batch()
	defer b.Close()
	return s.Move(t.Context(), b, r, decide)
}

func moves(t *testing.T, s *ledgertest.Store, ref refs.Ref) int {
	return len(assert.Must(s.Entries(t.Context(), ref, 0))(t))
}

func TestAMoveIsLoggedOnlyIfItGoesSomewhere(t *testing.T) {
	s := ledgertest.New(t)
	commit := s.Write(files{"a": "1"})
	r := ledger.Request{Ref: mainLabel, Message: "first"}
	m := assert.Must(s.Move(ledger.WithActor(t.Context(), "ann"), s.Batch(), r, to(commit)))(t)
	assert.Equal(t, "the move", fmt.Sprint(m.Op, " ", m.Actor, " ", m.Message), "create ann first")
	assert.Equal(t, "its receipt", assert.Must(s.Receipt(t.Context(), m.RequestID))(t).To, commit)

	assert.Must(move(t, s, r, to(commit)))(t)
	assert.Equal(t, "moves", moves(t, s, mainLabel), 1)
}

func TestAMoveThatLosesARaceDecidesAgain(t *testing.T) {
	s := ledgertest.New(t)
	first := s.Commit("main", files{"a": "1"})
	ours := s.Write(files{"a": "ours"}, first)
	var winner objects.Revision
	var seen []objects.Revision
	m, err := move(t, s, ledger.Request{Ref: mainLabel}, func(head refs.Target) (refs.Target, refs.Op, error) {
		seen = append(seen, head.Revision())
		if winner.IsZero() {
			winner = s.Reopen().Commit("main", files{"a": "theirs"})
		}
		return refs.TargetOf(ours), refs.Force, nil
	})
	assert.NoError(t, err)
	assert.Equal(t, "the heads seen", fmt.Sprint(seen), fmt.Sprint([]objects.Revision{first, winner}))
	assert.Equal(t, "where it came from", m.From, winner)
}

func TestARequestIdMovesOnce(t *testing.T) {
	s := ledgertest.New(t)
	commit := s.Write(files{"a": "1"})
	r := ledger.Request{Ref: mainLabel, ID: "once", Intent: []string{"push"}}
	assert.Refused(t, assert.ErrOf(s.Receipt(t.Context(), r.ID)), fault.ErrNotFound)

	var firsts atomic.Int32
	var group errgroup.Group
	for range 6 {
		process := s.Reopen()
		b := process.Batch()
		group.Go(func() error {
			m, err := process.Move(t.Context(), b, r, to(commit))
			if !m.Repeated {
				firsts.Add(1)
			}
			return err
		})
	}
	assert.NoError(t, group.Wait())
	assert.Equal(t, "moves that were not repeats", firsts.Load(), 1)

	later := s.Commit("main", files{"a": "2"})
	assert.Equal(t, "a late repeat's outcome", assert.Must(move(t, s, r, to(commit)))(t).To, commit)
	assert.Equal(t, "the head after it", s.Head("main"), later)

	for _, other := range []ledger.Request{{Ref: mainLabel, ID: r.ID, Intent: []string{"reset"}}, {Ref: refs.Label("other"), ID: r.ID, Intent: r.Intent}} {
		assert.Refused(t, assert.ErrOf(move(t, s, other, to(commit))), fault.ErrInvalid)
	}
	denied := s.Denying(func(q ledger.Question) bool { return q.Access == ledger.Pull })
	assert.Refused(t, assert.ErrOf(denied.Receipt(t.Context(), r.ID)), fault.ErrDenied)
}

// Whichever step fails, the outcome is known or is said to be ambiguous, and a repeat lands the commit exactly once.
func TestAMoveFailedAtEachStepCanBeRepeated(t *testing.T) {
	ambiguous := 0
	for step := 1; ; step++ {
		s := ledgertest.New(t)
		base := s.Commit("main", files{"a": "1"})
		p := ledger.Proposal{Snapshot: s.Snapshot(base), AllowEmpty: true, RequestID: "id"}
		reached := s.FailFrom(step)
		d := draft(s, base)
		_, err := d.Publish(t.Context(), p)
		d.Batch.Close()
		if !reached() {
			assert.NoError(t, err)
			break
		}

		after := s.Reopen()
		if e, ok := errors.AsType[*refs.AmbiguousError](err); ok {
			ambiguous++
			assert.Equal(t, "the id to ask about", e.RequestID, "id")
		} else {
			assert.Equal(t, fmt.Sprintf("step %d (%v): the label moved", step, err), after.Head("main") != base, err == nil)
		}
		assert.Must(draft(after, base).Publish(t.Context(), p))(t)
		assert.Equal(t, fmt.Sprintf("step %d: moves", step), moves(t, after, mainLabel), 2)
		assert.Must(after.Graph(t.Context()).Read(after.Head("main").Commit))(t)
	}
	assert.Equal(t, "some step was ambiguous", ambiguous > 0, true)
}

func TestObjectsAreDurableBeforeTheLogNamesThem(t *testing.T) {
	s := ledgertest.New(t)
	b := s.Batch()
	commit := assert.Must(s.NewCommit(b, ledgertest.Snapshot(t, b, files{"a": "1"}), objects.Commit{}))(t)
	seen := ""
	s.Faults.Set(func(op disk.Op, path string) error {
		if op == disk.OpWrite && strings.HasPrefix(path, s.Folder.Refs()) && seen == "" {
			seen = s.Reopen().Files(commit).String()
		}
		return nil
	})
	assert.Must(s.Move(t.Context(), b, ledger.Request{Ref: mainLabel}, to(commit)))(t)
	assert.Equal(t, "what another process could read by then", seen, "a=1")
}

func TestADeletedLabelKeepsItsLog(t *testing.T) {
	s := ledgertest.New(t)
	commit := s.Commit("main", files{"a": "1"})
	r := ledger.Request{Ref: mainLabel}
	assert.Equal(t, "what was deleted", assert.Must(s.Delete(t.Context(), r, ledger.NoLabel("main")))(t).From, commit)
	assert.Refused(t, assert.ErrOf(s.Delete(t.Context(), r, ledger.NoLabel("main"))), fault.ErrNotFound)
	assert.Equal(t, "labels", len(assert.Must(s.Pullable(t.Context(), refs.Labels))(t)), 0)
	assert.Equal(t, "the commit of its CA id", assert.Must(s.Producer(t.Context(), commit.CA))(t), commit)
}

func TestOutcomeOf(t *testing.T) {
	isAncestor := func(a, of string) (bool, error) { return strings.HasPrefix(of, a), nil }
	for _, c := range []struct {
		old, next    string
		isTag, force bool
		want         ledger.Outcome
	}{
		{old: "", next: "a", want: ledger.Created},
		{old: "a", next: "a", force: true, want: ledger.Unchanged},
		{old: "a", next: "ab", force: true, want: ledger.Advanced},
		{old: "ab", next: "a", want: ledger.Ahead},
		{old: "ab", next: "a", force: true, want: ledger.Forced},
		{old: "ab", next: "ac", want: ledger.Diverged},
		{old: "a", next: "ab", isTag: true, want: ledger.Diverged},
		{old: "a", next: "ab", isTag: true, force: true, want: ledger.Forced},
	} {
		assert.Equal(t, fmt.Sprintf("%+v", c), assert.Must(ledger.OutcomeOf(c.old, c.next, c.isTag, c.force, isAncestor))(t), c.want)
	}
}
