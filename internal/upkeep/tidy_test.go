package upkeep_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/snap/snap/internal/checkpoint"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/upkeep"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/ledgertest"
	"github.com/snap/snap/test/testenv"
)

// withHistory returns a keeper whose store has many like versions of a file, and the commits that hold them.
func withHistory(t *testing.T) (*ledgertest.Store, upkeep.Keeper, []objects.Revision) {
	s := ledgertest.New(t)
	k := keeper(s)
	k.Checkpoints = checkpoint.Open(checkpoint.Config{})
	var commits []objects.Revision
	for i := range 150 {
		commits = append(commits, s.Commit("main", files{"a": fmt.Sprint(i, string(testenv.Noise("a", 10_000)))}))
	}
	return s, k, commits
}

func packSize(t *testing.T, s *ledgertest.Store) int64 {
	return assert.Must(s.Reopen().Objects(t.Context()).List())(t).Size()
}

func TestTidyCompressesHistoryAndLosesNothing(t *testing.T) {
	s, k, commits := withHistory(t)
	stray := s.Write(files{"a": "nothing leads to this"})
	s.Set(refs.Label("main"), commits[0])
	s.PassTime(100 * retention)
	before := packSize(t, s)

	assert.NoError(t, k.Tidy(t.Context()))
	if after := packSize(t, s); after > before/4 {
		t.Errorf("the packs went from %d bytes to %d", before, after)
	}
	for i, c := range commits {
		if !strings.HasPrefix(s.Reopen().Files(c)["a"], fmt.Sprint(i)) {
			t.Fatalf("commit %d has changed", i)
		}
	}
	assert.Equal(t, "the stray commit", s.Reopen().Files(stray)["a"], "nothing leads to this")
	assert.Equal(t, "problems", len(problems(t, s)), 0)

	s.Commit("main", files{"a": "a little more"})
	packs := pathsOf(s, layout.Pack)
	assert.NoError(t, k.Tidy(t.Context()))
	assert.Equal(t, "a second one leaves the packs alone", slices.Equal(pathsOf(s, layout.Pack), packs), true)
}

func TestTidyGivesWayToAWrite(t *testing.T) {
	s, k, commits := withHistory(t)
	b := s.Batch()
	assert.Equal(t, "it gave way", errors.Is(k.Tidy(t.Context()), context.Canceled), true)
	b.Close()
	assert.Equal(t, "the first commit is held", holds(t, s, commits[0]), true)
	assert.NoError(t, k.Tidy(t.Context()))
}
