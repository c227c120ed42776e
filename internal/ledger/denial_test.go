package ledger_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/ledgertest"
)

func TestADenialComesBeforeAnyOtherRefusalAndLeavesNothing(t *testing.T) {
	open := ledgertest.New(t)
	stale := open.Commit("main", files{"a": "1"})
	head := open.Commit("main", files{"a": "2"})
	s := open.Denying(func(q ledger.Question) bool { return q.Access != ledger.Pull })

	d := draft(s, stale)
	p := propose(t, d, files{"secret": "text"})
	assert.Refused(t, assert.ErrOf(d.Publish(t.Context(), p)), fault.ErrDenied)
	d.Batch.Close()
	assert.Refused(t, assert.ErrOf(s.Delete(t.Context(), ledger.Request{Ref: refs.Label("none")}, ledger.NoLabel("none"))), fault.ErrDenied)

	after := open.Reopen()
	assert.Equal(t, "the head", after.Head("main"), head)
	assert.Equal(t, "results", moves(t, after, refs.Results), 0)
	assert.Equal(t, "the snapshot is stored", assert.Must(after.Objects(t.Context()).Has(objects.KindSnapshot, p.Snapshot.ID()))(t), false)

	assert.NoError(t, s.Keep(t.Context(), s.Batch(), "work can always be saved", stale))
}

func TestEachPolicyHearsAQuestionOnceWithItsCaller(t *testing.T) {
	var asked []string
	listen := func(_ context.Context, caller string, q ledger.Question) (bool, error) {
		asked = append(asked, fmt.Sprintf("%s: %s, force %t", caller, q, q.Force))
		return true, nil
	}
	s := ledgertest.New(t).Reopen(listen, listen)
	commit := s.Write(files{"a": "1"})
	ctx := s.Gate.AskOnce(ledger.WithActor(t.Context(), "ann"))
	r := ledger.Request{Ref: mainLabel, Access: ledger.Reset, Force: true}
	assert.NoError(t, s.Gate.MayMove(ctx, r, commit.CA))
	assert.Must(s.Move(ctx, s.Batch(), r, to(commit)))(t)
	assert.Equal(t, "the questions", strings.Join(asked, "; "), `ann: reset on "main", force true; ann: reset on "main", force true`)
}

func TestAListHidesWhatIsDeniedButFailsIfThePolicyDoes(t *testing.T) {
	s := ledgertest.New(t)
	s.Commit("main", files{"a": "1"})
	s.Commit("secret", files{"a": "2"})
	heads := assert.Must(s.Denying(func(q ledger.Question) bool { return q.Label == "secret" }).Pullable(t.Context(), refs.Labels))(t)
	assert.Equal(t, "only main is listed", len(heads) == 1 && heads[0].Ref == mainLabel, true)

	broken := s.Reopen(func(context.Context, string, ledger.Question) (bool, error) { return true, fs.ErrNotExist })
	_, err := broken.Pullable(t.Context(), refs.Labels)
	assert.Refused(t, err, fault.ErrDenied)
	assert.Equal(t, "it passes for a missing label", errors.Is(err, fault.ErrNotFound), false)
}
