package stash_test

import (
	"testing"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/stash"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/ledgertest"
)

func TestEachWorkspaceHasAListThatNeverExpires(t *testing.T) {
	s := ledgertest.New(t)
	list := stash.List{Ledger: s.Ledger, Workspace: "one"}
	first, second, third := s.Write(ledgertest.Files{"a": "1"}), s.Write(ledgertest.Files{"a": "2"}), s.Write(ledgertest.Files{"a": "3"})
	for _, c := range []objects.Revision{first, second, third} {
		assert.NoError(t, list.Push(t.Context(), s.Batch(), c.Commit))
	}
	assert.NoError(t, list.Drop(t.Context(), s.Batch(), second.Commit))
	assert.Must(s.Refs.Expire(t.Context(), refs.Expiry{Until: s.Now().AddDate(1, 0, 0)}))(t)

	assert.Equal(t, "the newest", assert.Must(list.At(t.Context(), 0))(t), third)
	assert.Equal(t, "the next", assert.Must(list.At(t.Context(), 1))(t), first)
	assert.Refused(t, assert.ErrOf(list.At(t.Context(), 2)), fault.ErrNotFound)
	assert.Refused(t, assert.ErrOf(stash.List{Ledger: s.Ledger, Workspace: "other"}.At(t.Context(), 0)), fault.ErrNotFound)
}
