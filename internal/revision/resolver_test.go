package revision_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/revision"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/ledgertest"
)

type files = ledgertest.Files

func TestEachFormOfRevisionIsResolved(t *testing.T) {
	s := ledgertest.New(t)
	first := s.Commit("main", files{"a": "1"})
	s.PassTime(3 * time.Hour)
	second := s.Commit("main", files{"a": "2"})
	side := s.Write(files{"b": "1"}, first)
	merged := s.Write(files{"b": "1"}, second, side)
	s.Set(refs.Label("main"), merged)
	s.Set(refs.Tag("main"), first)
	s.Set(refs.Tracking("origin", "main"), side)
	r := revision.NewResolver(s.Ledger, nil)

	for text, want := range map[string]objects.Revision{
		"": merged, "HEAD": merged, "main": merged, "tags/main": first, "refs/heads/main": merged, "origin/main": side,
		"main~": second, "main~2": first, "main^2": side, "main^2^": first, "main^0": merged,
		"@{1}": second, "main@{1}~1": first, "main@{2h}": first,
		strings.ToUpper(side.Commit.Short()): side, side.CA.Short(): {CA: side.CA},
	} {
		at := assert.Must(r.Resolve(t.Context(), text))(t)
		assert.Equal(t, text, at.Revision, want)
		assert.Equal(t, text+" names the label", at.Label == "main", slices.Contains([]string{"", "HEAD", "main", "refs/heads/main"}, text))
	}
	for text, kind := range map[string]error{
		"none": fault.ErrNotFound, "main~3": fault.ErrNotFound, "main^3": fault.ErrNotFound, "main@{3}": fault.ErrNotFound,
		"main@{1w}": fault.ErrNotFound, "none@{0}": fault.ErrNotFound, objects.ID{1}.String(): fault.ErrNotFound,
		"main@{": fault.ErrInvalid, side.CA.Short() + "~1": fault.ErrInvalid,
	} {
		assert.Refused(t, assert.ErrOf(r.Resolve(t.Context(), text)), kind)
	}
	assert.Equal(t, "the commit of a CA id", assert.Must(r.Commit(t.Context(), second.CA.Short()))(t).ID, second.Commit)
}

func TestADeniedNameIsDeniedWhetherOrNotItExists(t *testing.T) {
	s := ledgertest.New(t)
	commit := s.Commit("secret", files{"a": "1"})
	r := revision.NewResolver(s.Denying(func(q ledger.Question) bool { return q.Label != "main" }).Ledger, nil)
	for _, text := range []string{"secret", "heads/secret", "secret@{0}", "missing", commit.Commit.Short(), commit.CA.String()} {
		assert.Refused(t, assert.ErrOf(r.Resolve(t.Context(), text)), fault.ErrDenied)
	}
}

func TestAnExpectedHeadIsReadOnce(t *testing.T) {
	s := ledgertest.New(t)
	first := s.Commit("main", files{"a": "1"})
	r := revision.NewResolver(s.Ledger, nil)
	expected := r.Expected(t.Context(), "main")
	assert.Must(expected())(t)
	s.Commit("main", files{"a": "2"})
	assert.Equal(t, "after the label has moved", assert.Must(expected())(t), first.Commit)
	assert.Equal(t, "a full id that the store lacks", assert.Must(r.Expected(t.Context(), objects.ID{1}.String())())(t), objects.ID{1})
}

func TestWorkOnANewLabelStartsFromNothing(t *testing.T) {
	s := ledgertest.New(t)
	detached := revision.NewResolver(s.Ledger, func(context.Context) (string, objects.Revision, error) { return "", objects.Revision{}, nil })
	label, base, err := detached.Base(t.Context(), s.Batch(), "new")
	assert.NoError(t, err)
	assert.Equal(t, "the label", label, "new")
	assert.Equal(t, "the base", base, objects.Revision{})
	assert.Refused(t, assert.ErrOf(detached.LabelOrCurrent(t.Context(), "HEAD")), fault.ErrInvalid)
}
