package hosting_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/hosting"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/peer"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/ledgertest"
)

type files = ledgertest.Files

// entry is a client's move of main.
func entry(op refs.Op, from, to objects.Revision) refs.Entry {
	e := refs.Entry{Ref: refs.Label("main"), Op: op}
	if !from.IsZero() {
		e.From = refs.TargetOf(from)
	}
	if !to.IsZero() {
		e.To = refs.TargetOf(to)
	}
	return e
}

func TestAClientsMoveMustStartAtTheHeadAndBeWhole(t *testing.T) {
	s := ledgertest.New(t)
	old := s.Commit("main", files{"a": "1"})
	head := s.Commit("main", files{"a": "2"})
	next := s.Write(files{"a": "3"}, head)
	host := hosting.New(s.Ledger)
	refuses := func(what string, e refs.Entry, kind error) {
		assert.Equal(t, what+" is refused", errors.Is(host.Append(t.Context(), e, peer.Claim{}), kind), true)
	}
	refuses("a stale head", entry(refs.Push, old, next), refs.ErrRaced)
	refuses("a commit that was not sent", entry(refs.Push, head, objects.Revision{Commit: objects.ID{1}, CA: next.CA}), refs.ErrCollected)
	refuses("another commit's CA id", entry(refs.Push, head, objects.Revision{Commit: next.Commit, CA: old.CA}), fault.ErrInvalid)
	refuses("a graft that names nothing", refs.Entry{Ref: refs.Grafts, Op: refs.Push, To: refs.TargetOf(next)}, fault.ErrInvalid)
	assert.Equal(t, "the head", s.Head("main"), head)

	e := entry(refs.Push, head, next)
	e.RequestID = "id"
	e.Actor = "someone else"
	assert.NoError(t, host.Append(ledger.WithActor(t.Context(), "ann"), e, peer.Claim{}))
	assert.Equal(t, "the actor", assert.Must(s.Receipt(t.Context(), "id"))(t).Actor, "ann")
	refuses("a repeat", e, refs.ErrRaced)
}

func TestThePolicyHearsWhatAMoveDoesWhateverIsClaimed(t *testing.T) {
	s := ledgertest.New(t)
	old := s.Commit("main", files{"a": "1"})
	head := s.Commit("main", files{"a": "2"})
	stranger := s.Write(files{"a": "3"})
	var asked ledger.Question
	host := hosting.New(s.Denying(func(q ledger.Question) bool {
		asked = q
		return true
	}).Ledger)
	for _, c := range []struct {
		entry       refs.Entry
		claim, want string
	}{
		{entry: entry(refs.Delete, head, objects.Revision{}), claim: "push", want: "label false"},
		{entry: entry(refs.Force, head, stranger), claim: "push", want: "push true"},
		{entry: entry(refs.Push, head, stranger), claim: "label", want: "label true"},
		{entry: entry(refs.Reset, head, old), claim: "push", want: "reset false"},
		{entry: entry(refs.Reset, head, stranger), claim: "reset", want: "reset true"},
		{entry: entry(refs.Push, head, stranger), claim: "pull", want: "push false"},
	} {
		assert.Refused(t, host.Append(t.Context(), c.entry, peer.Claim{Op: c.claim}), fault.ErrDenied)
		assert.Equal(t, fmt.Sprintf("a %s that claims to be a %s", c.entry.Op, c.claim), fmt.Sprint(asked.Access, " ", asked.Force), c.want)
	}
}

func TestWhatMayNotBePulledIsNotServed(t *testing.T) {
	s := ledgertest.New(t)
	s.Commit("main", files{"a": "1"})
	s.Commit("secret", files{"a": "2"})
	id := assert.Must(s.Refs.Head(t.Context(), refs.Label("secret")))(t).RequestID
	host := hosting.New(s.Denying(func(q ledger.Question) bool { return q.Label == "secret" }).Ledger)
	assert.Equal(t, "labels", len(assert.Must(host.List(t.Context(), refs.Labels))(t)), 1)
	for _, err := range host.Log(t.Context(), refs.Label("secret")) {
		assert.Refused(t, err, fault.ErrDenied)
	}
	_, _, err := host.Receipt(t.Context(), id)
	assert.Refused(t, err, fault.ErrDenied)

	name := assert.Must(host.Packs(t.Context()))(t)[0].Name
	host = hosting.New(s.Denying(func(q ledger.Question) bool { return q.Label != "main" }).Ledger)
	assert.Refused(t, assert.ErrOf(host.Packs(t.Context())), fault.ErrDenied)
	assert.Refused(t, assert.ErrOf(host.Pack(t.Context(), name)), fault.ErrDenied)
}

func TestAnUploadNeedsLeaveToPushSomewhere(t *testing.T) {
	s := ledgertest.New(t)
	host := hosting.New(s.Denying(func(q ledger.Question) bool { return q.Label != "drafts" }).Ledger)
	assert.Refused(t, host.Permit(t.Context(), peer.Question{}), fault.ErrDenied)
	s.Commit("drafts", files{"a": "1"})
	assert.NoError(t, host.Permit(t.Context(), peer.Question{}))
	assert.Refused(t, host.Permit(t.Context(), peer.Question{Claim: peer.Claim{Op: "pull"}}), fault.ErrInvalid)
}

func TestOnlyASoundPackIsReceived(t *testing.T) {
	client := ledgertest.New(t)
	commit := client.Write(files{"a": "1"})
	theirs := hosting.New(client.Ledger)
	name := assert.Must(theirs.Packs(t.Context()))(t)[0].Name
	data := assert.Must(io.ReadAll(assert.Must(theirs.Pack(t.Context(), name))(t)))(t)

	s := ledgertest.New(t)
	host := hosting.New(s.Ledger)
	assert.Equal(t, "a short one is invalid", errors.Is(host.Receive(t.Context(), name, bytes.NewReader(data[:len(data)-1])), fault.ErrInvalid), true)
	assert.NoError(t, host.Receive(t.Context(), name, bytes.NewReader(data)))
	assert.Equal(t, "the files", s.Files(commit).String(), "a=1")
}
