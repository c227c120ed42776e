package undo_test

import (
	"testing"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/undo"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/ledgertest"
)

type files = ledgertest.Files

// plan takes commits, newest first, out of now.
func plan(t *testing.T, s *ledgertest.Store, b *pack.Batch, now objects.Revision, taken ...objects.Revision) undo.Plan {
	g := s.Graph(t.Context())
	var commits []graph.Commit
	for _, at := range taken {
		commits = append(commits, assert.Must(g.Commit(at.Commit))(t))
	}
	return assert.Must(undo.Commits(g, b, s.Snapshot(now), commits, merge.Options{}))(t)
}

func TestWorkBetweenAndAfterTheUndoneCommitsStays(t *testing.T) {
	s := ledgertest.New(t)
	s.Commit("main", files{"f": "1\n2\n3\n4\n5\n"})
	first := s.Commit("main", files{"f": "run\n2\n3\n4\n5\n"})
	s.Commit("main", files{"f": "run\n2\n3\n4\nperson\n"})
	second := s.Commit("main", files{"junk": "x"})
	now := s.Commit("main", files{"later": "y"})
	b := s.Batch()
	p := plan(t, s, b, now, second, first)
	assert.Equal(t, "the files", ledgertest.Read(t, b, p.Snapshot).String(), "f=1\n2\n3\n4\nperson\n later=y")

	p = plan(t, s, b, s.Write(files{"junk": ledgertest.Deleted}, now), second)
	assert.Equal(t, "what is undone already changes nothing", p.ChangesNothing(), true)
}

func TestALimitLeavesOutOtherConflictsButNeverHalfOfARename(t *testing.T) {
	s := ledgertest.New(t)
	s.Commit("main", files{"old": "some text\n", "f": "1\n"})
	run := s.Commit("main", files{"old": ledgertest.Deleted, "new": "some text\n", "f": "2\n"})
	now := s.Commit("main", files{"f": "3\n"})
	b := s.Batch()
	p := plan(t, s, b, now, run)
	assert.Equal(t, "conflicts", len(p.Conflicts), 1)
	assert.NoError(t, p.Limit(b, []string{"new"}))
	assert.Equal(t, "conflicts within the limit", len(p.Conflicts), 0)
	assert.Equal(t, "the files", ledgertest.Read(t, b, p.Snapshot).String(), "f=3\n old=some text\n")
}

func TestLastLooksPastSnapsOwnCommitsOnlyForARun(t *testing.T) {
	s := ledgertest.New(t)
	last := func(head objects.Revision) (graph.Commit, error) { return undo.Last(s.Graph(t.Context()), head.Commit) }
	edits := func(parent objects.Revision) objects.Revision {
		return s.WriteCommit(objects.Commit{Message: ledger.EditsPrefix + "a run"}, nil, parent)
	}
	person := s.Write(files{"a": "1"})
	span := assert.Must(s.Spans.Complete(objects.Span{Name: "sh"}))(t)
	run := s.WriteCommit(objects.Commit{Span: &span}, files{"a": "2"}, person)
	assert.Equal(t, "a person's commit", assert.Must(last(person))(t).ID, person.Commit)
	assert.Equal(t, "edits after a run", assert.Must(last(edits(edits(run))))(t).ID, run.Commit)
	assert.Refused(t, assert.ErrOf(last(edits(person))), fault.ErrInvalid)
	assert.Refused(t, assert.ErrOf(last(edits(objects.Revision{}))), fault.ErrInvalid)
}
