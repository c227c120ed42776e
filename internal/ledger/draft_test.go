package ledger_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/ledgertest"
)

func draft(s *ledgertest.Store, base objects.Revision) *ledger.Draft {
	return &ledger.Draft{Ledger: s.Ledger, Batch: s.Batch(), Label: "main", Base: base}
}

func propose(t *testing.T, d *ledger.Draft, changes files) ledger.Proposal {
	base := assert.Must(objects.SnapshotOf(d.Batch, d.Base))(t)
	return ledger.Proposal{Snapshot: ledgertest.Edit(t, d.Batch, base, changes)}
}

func TestOfRacingDraftsOneLandsAndTheRestAreKept(t *testing.T) {
	const writers = 6
	s := ledgertest.New(t)
	base := s.Commit("main", files{"a": "base"})
	outcomes := make([]error, writers)
	var group sync.WaitGroup
	for i := range writers {
		d := draft(s.Reopen(), base)
		p := propose(t, d, files{"a": fmt.Sprint(i)})
		group.Go(func() { _, outcomes[i] = d.Publish(t.Context(), p) })
	}
	group.Wait()

	for i, err := range outcomes {
		commit := s.Head("main")
		if err != nil {
			rejected := assert.As[*refs.RejectedError](t, err)
			assert.Equal(t, "the head that was reported", rejected.Current, commit)
			commit = rejected.Kept
		}
		assert.Equal(t, "the writer's files", s.Files(commit).String(), fmt.Sprint("a=", i))
	}
	assert.Equal(t, "moves", moves(t, s, mainLabel), 2)
	assert.Equal(t, "results", moves(t, s, refs.Results), writers-1)
}

func TestACommitWithNoMessageSaysWhatChanged(t *testing.T) {
	s := ledgertest.New(t)
	d := draft(s, objects.Revision{})
	for _, c := range []struct {
		changes files
		want    string
	}{
		{changes: files{"a": "1", "b": "1", "c": "1"}, want: "Add a and 2 more"},
		{changes: files{"b": "2"}, want: "Update b"},
		{changes: files{"c": ledgertest.Deleted}, want: "Delete c"},
	} {
		assert.Equal(t, "the message", assert.Must(d.Publish(t.Context(), propose(t, d, c.changes)))(t).Message, c.want)
	}
}

func TestAPersonsMessageNeverPassesForSnapsOwn(t *testing.T) {
	message := ledger.EditsPrefix + "lunch"
	assert.Equal(t, "snap's own", ledger.IsAutomatic(objects.Commit{Message: message}), true)
	assert.Equal(t, "a person's", ledger.IsAutomatic(objects.Commit{Message: ledger.PersonsMessage(message)}), false)
}

func TestARequestThatChangedNothingCannotOverwriteLaterWork(t *testing.T) {
	s := ledgertest.New(t)
	d := draft(s, s.Commit("main", files{"a": "1"}))
	p := propose(t, d, files{"a": "1"})
	p.RequestID = "id"
	assert.Refused(t, assert.ErrOf(d.Publish(t.Context(), p)), fault.ErrUnchanged)

	later := s.Commit("main", files{"a": "2"})
	assert.Refused(t, assert.ErrOf(draft(s, later).Publish(t.Context(), p)), fault.ErrUnchanged)
	assert.Equal(t, "the head", s.Head("main"), later)
}

func TestALabelCatchesUpWithDetachedCommits(t *testing.T) {
	s := ledgertest.New(t)
	base := s.Commit("main", files{"a": "1"})
	d := draft(s, base)
	p := propose(t, d, files{"a": "2"})
	p.Detach = true
	detached := assert.Must(d.Publish(t.Context(), p))(t).To
	assert.Equal(t, "the head meanwhile", s.Head("main"), base)

	assert.Must(d.Publish(t.Context(), propose(t, d, nil)))(t)
	assert.Equal(t, "the head", s.Head("main"), detached)
}

func TestASpanIsLoggedHoweverItsCommitEnds(t *testing.T) {
	s := ledgertest.New(t)
	base := s.Commit("main", files{"a": "1"})
	publish := func(name string, changes files) error {
		d := draft(s, base)
		p := propose(t, d, changes)
		p.Span = &objects.Span{Name: name}
		return assert.ErrOf(d.Publish(t.Context(), p))
	}
	assert.Refused(t, publish("idle", nil), fault.ErrUnchanged)
	assert.NoError(t, publish("landed", files{"a": "2"}))
	kept := assert.As[*refs.RejectedError](t, publish("late", files{"a": "3"})).Kept
	assert.Refused(t, publish("", files{"a": "4"}), fault.ErrInvalid)

	logged := map[string]objects.ID{}
	assert.NoError(t, s.Spans.Each(func(r ledger.SpanRecord) { logged[r.Name] = r.Commit }))
	assert.Equal(t, "the spans", fmt.Sprint(logged), fmt.Sprint(map[string]objects.ID{"idle": {}, "landed": s.Head("main").Commit, "late": kept.Commit}))
}
