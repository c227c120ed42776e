package ledger_test

import (
	"testing"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/ledgertest"
)

func TestAPushDropsNothingThatItsCallerHasNotSeen(t *testing.T) {
	s := ledgertest.New(t)
	base := s.Commit("main", files{"a": "1"})
	head := s.Commit("main", files{"a": "2"})
	child := s.Write(files{"a": "3"}, head)
	fork := s.Write(files{"a": "4"}, base)
	push := func(target objects.Revision, expected objects.ID, force bool) (objects.Revision, error) {
		rule := ledger.PushRule{Request: ledger.Request{Ref: mainLabel, Force: force}, Expected: func() (objects.ID, error) { return expected, nil }}
		b := s.Batch()
		commit, _, err := s.PushTarget(t.Context(), b, rule, head, ledger.Resolved{Revision: target})
		assert.NoError(t, b.Sync())
		return commit, err
	}
	var none objects.ID
	bare := objects.Revision{CA: fork.CA}
	assert.Equal(t, "a descendant", assert.Must(push(child, none, false))(t), child)
	assert.Equal(t, "a fork, forced", assert.Must(push(fork, none, true))(t), fork)
	assert.Equal(t, "a fork, expecting the commit", assert.Must(push(fork, head.Commit, false))(t), fork)
	_ = assert.As[*refs.RejectedError](t, assert.ErrOf(push(fork, none, false)))
	_ = assert.As[*refs.RejectedError](t, assert.ErrOf(push(child, base.Commit, false)))
	_ = assert.As[*refs.RejectedError](t, assert.ErrOf(push(bare, none, false)))
	assert.Refused(t, assert.ErrOf(push(objects.Revision{CA: objects.ID{1}}, head.CA, false)), fault.ErrNotFound)

	made := assert.Must(push(bare, head.CA, false))(t)
	assert.Equal(t, "a bare CA id keeps its files", made.CA, fork.CA)
	assert.Equal(t, "and goes on top of the head", assert.Must(s.Graph(t.Context()).IsAncestor(head, made))(t), true)
}

func TestAResetGoesOnlyWhereTheLabelHasBeen(t *testing.T) {
	s := ledgertest.New(t)
	ancestor := s.Write(files{"a": "1"})
	former := s.Commit("main", files{"a": "2"})
	head := s.Write(files{"a": "3"}, ancestor)
	s.Set(mainLabel, head)
	stranger := s.Commit("other", files{"a": "4"})
	reset := func(target objects.Revision, force bool) (objects.Revision, error) {
		return s.ResetTarget(t.Context(), s.Batch(), ledger.Request{Ref: mainLabel, Force: force}, head, ledger.Resolved{Revision: target})
	}
	assert.Equal(t, "an ancestor", assert.Must(reset(ancestor, false))(t), ancestor)
	assert.Equal(t, "a former head, by its CA id", assert.Must(reset(objects.Revision{CA: former.CA}, false))(t), former)
	assert.Refused(t, assert.ErrOf(reset(stranger, false)), fault.ErrInvalid)
	assert.Equal(t, "any other, forced", assert.Must(reset(stranger, true))(t), stranger)
}
