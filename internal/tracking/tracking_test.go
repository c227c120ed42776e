package tracking_test

import (
	"testing"

	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/tracking"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/ledgertest"
)

type files = ledgertest.Files

var originMain = refs.Tracking("origin", "main")

// see records where a remote's label is, and returns the kind of move.
func see(t *testing.T, s *ledgertest.Store, remote, label string, at objects.Revision) refs.Op {
	var target refs.Target
	if !at.IsZero() {
		target = refs.TargetOf(at)
	}
	return assert.Must(tracking.Record(t.Context(), s.Ledger, s.Batch(), remote, label, "Fetch", target))(t).Op
}

func TestOnlyAMoveThatIsNotForwardsDropsCommits(t *testing.T) {
	s := ledgertest.New(t).Denying(func(ledger.Question) bool { return true })
	kept := s.Commit("main", files{"a": "1"})
	s.Commit("main", files{"a": "2"})
	newest := s.Commit("main", files{"a": "3"})
	own := s.Commit("main", files{"a": "4"})
	dropped := func(ours objects.Revision) tracking.Dropped {
		return assert.Must(tracking.DroppedFrom(t.Context(), s.Ledger, originMain, ours))(t)
	}
	needed := func() int { return len(assert.Must(tracking.StillNeeded(t.Context(), s.Ledger))(t)) }

	assert.Equal(t, "the first move", see(t, s, "origin", "main", kept), refs.Create)
	assert.Equal(t, "a move forwards", see(t, s, "origin", "main", newest), refs.Push)
	assert.Equal(t, "dropped while merely ahead", dropped(own).Count, 0)

	assert.Equal(t, "a move backwards", see(t, s, "origin", "main", kept), refs.Force)
	assert.Equal(t, "dropped", dropped(own), tracking.Dropped{Count: 2, Newest: newest, OwnWork: 1})
	assert.Equal(t, "logs that must not expire", needed(), 1)

	s.Set(refs.Label("main"), kept)
	assert.Equal(t, "logs that must not expire, once the label here has followed", needed(), 0)

	assert.Equal(t, "a deletion", see(t, s, "origin", "main", objects.Revision{}), refs.Delete)
	see(t, s, "origin", "main", kept)
	assert.Equal(t, "dropped by a label that was made again", dropped(own).Count, 0)
}

func TestCommitsThatTheRemoteTookBackAreNotDropped(t *testing.T) {
	s := ledgertest.New(t)
	first := s.Commit("main", files{"a": "1"})
	second := s.Commit("main", files{"a": "2"})
	for _, at := range []objects.Revision{second, first, s.Write(files{"b": "1"}, second)} {
		see(t, s, "origin", "main", at)
	}
	assert.Equal(t, "dropped", assert.Must(tracking.DroppedFrom(t.Context(), s.Ledger, originMain, second))(t).Count, 0)
}

func TestPruneKeepsToOneRemote(t *testing.T) {
	s := ledgertest.New(t)
	commit := s.Write(files{"a": "1"})
	see(t, s, "origin", "main", commit)
	see(t, s, "origin", "feature/x", commit)
	see(t, s, "origin2", "feature/x", commit)
	for _, want := range []int{1, 0} {
		moves := assert.Must(tracking.Prune(t.Context(), s.Ledger, s.Batch(), "origin", []refs.Entry{{Ref: refs.Label("main")}}))(t)
		assert.Equal(t, "moves", len(moves), want)
	}
	assert.Equal(t, "the label that is left", s.At(originMain), commit)
	assert.Equal(t, "the label that has gone", s.At(refs.Tracking("origin", "feature/x")), objects.Revision{})
	assert.Equal(t, "the other remote's", s.At(refs.Tracking("origin2", "feature/x")), commit)
}
