package transfer

import (
	"fmt"
	"testing"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/tracking"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/ledgertest"
)

func origin(s *ledgertest.Store) Remote {
	return Remote{Ledger: s.Ledger, Name: "origin", Location: s.Folder.Path}
}

// push sends a commit to the remote's main.
func push(t *testing.T, local, remote *ledgertest.Store, commit objects.Revision) error {
	rule := ledger.PushRule{Request: ledger.Request{Ref: refs.Label("main")}, Expected: func() (objects.ID, error) { return objects.ID{}, nil }}
	former := assert.Must(tracking.FormerHeads(t.Context(), local.Refs, refs.Tracking("origin", "main")))(t)
	return Send(t.Context(), local.Ledger, origin(remote), func(s *Sender) error {
		return assert.ErrOf(s.Push(t.Context(), Push{Rule: rule, To: ledger.Resolved{Revision: commit}, Former: former}))
	})
}

func holds(t *testing.T, s *ledgertest.Store, commit objects.Revision) bool {
	return assert.Must(s.Reopen().Objects(t.Context()).Has(objects.KindSnapshot, commit.CA))(t)
}

func TestFetchFollowsLabelsAndNeverMovesATag(t *testing.T) {
	hub := ledgertest.New(t)
	s := ledgertest.New(t)
	head := hub.Commit("main", files{"a": "1"})
	hub.Commit("gone", files{"a": "2"})
	secret := hub.Commit("secret", files{"a": "3"})
	hub.Set(refs.Tag("new"), head)
	hub.Set(refs.Tag("clash"), head)
	ours := s.Write(files{"a": "ours"})
	s.Set(refs.Tag("clash"), ours)
	remote := origin(hub.Denying(func(q ledger.Question) bool { return q.Label == "secret" }))

	f := assert.Must(Fetch(t.Context(), s.Ledger, remote))(t)
	assert.Equal(t, "commits, moves and tags left", fmt.Sprint(f.Commits, len(f.Moves), f.LeftTags), "2 3 [clash]")
	assert.Equal(t, "origin/main", s.At(refs.Tracking("origin", "main")), head)
	assert.Equal(t, "the new tag", s.At(refs.Tag("new")), head)
	assert.Equal(t, "our tag", s.At(refs.Tag("clash")), ours)
	assert.Equal(t, "what is denied came", holds(t, s, secret), false)

	assert.Must(hub.Delete(t.Context(), ledger.Request{Ref: refs.Label("gone")}, nil))(t)
	f = assert.Must(Fetch(t.Context(), s.Ledger, remote))(t)
	assert.Equal(t, "commits and moves the next time", fmt.Sprint(f.Commits, len(f.Moves)), "0 1")
	assert.Equal(t, "origin/gone", s.At(refs.Tracking("origin", "gone")), objects.Revision{})
}

func TestAPushThatIsRefusedUploadsNothing(t *testing.T) {
	hub := ledgertest.New(t)
	s := ledgertest.New(t)
	first := s.Commit("main", files{"a": "1"})
	assert.NoError(t, push(t, s, hub, first))
	assert.Equal(t, "the remote's files", hub.Files(hub.Head("main")).String(), "a=1")
	assert.Equal(t, "origin/main", s.At(refs.Tracking("origin", "main")), first)

	second := s.Commit("main", files{"a": "2"})
	assert.Refused(t, push(t, s, hub.Denying(func(q ledger.Question) bool { return q.Access == ledger.Push }), second), fault.ErrDenied)
	theirs := hub.Commit("main", files{"b": "1"})
	assert.Equal(t, "the head in the way", assert.As[*refs.RejectedError](t, push(t, s, hub, second)).Current, theirs)
	assert.Equal(t, "it was uploaded", holds(t, hub, second), false)
}

func TestAPushDoesNotBringBackWhatTheRemoteDropped(t *testing.T) {
	hub := ledgertest.New(t)
	s := ledgertest.New(t)
	kept := s.Commit("main", files{"a": "1"})
	assert.NoError(t, push(t, s, hub, s.Commit("main", files{"leak": "1"})))
	hub.Set(refs.Label("main"), kept)
	_ = assert.As[*refs.RejectedError](t, push(t, s, hub, s.Commit("main", files{"a": "2"})))
	assert.NoError(t, push(t, s, hub, s.Write(files{"a": "2"}, kept)))
}

func TestTagsThatDifferDoNotHoldBackTheRest(t *testing.T) {
	hub := ledgertest.New(t)
	s := ledgertest.New(t)
	ours := s.Write(files{"a": "ours"})
	theirs := hub.Write(files{"a": "theirs"})
	s.Set(refs.Tag("clash"), ours)
	s.Set(refs.Tag("new"), ours)
	hub.Set(refs.Tag("clash"), theirs)
	err := Send(t.Context(), s.Ledger, origin(hub), func(s *Sender) error { return assert.ErrOf(s.PushMissingTags(t.Context(), false)) })
	assert.Refused(t, err, fault.ErrExists)
	assert.Equal(t, "their tag", hub.At(refs.Tag("clash")), theirs)
	assert.Equal(t, "the new tag", hub.Files(hub.At(refs.Tag("new"))).String(), "a=ours")
}

func TestSendStartsAgainAfterASweepButNotForever(t *testing.T) {
	s := ledgertest.New(t)
	attempts := 0
	err := Send(t.Context(), s.Ledger, origin(ledgertest.New(t)), func(*Sender) error {
		attempts++
		return refs.ErrCollected
	})
	assert.Refused(t, err, fault.ErrBusy)
	assert.Equal(t, "attempts", attempts, sendAttempts)
}
