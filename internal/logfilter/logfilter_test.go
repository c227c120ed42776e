package logfilter_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/logfilter"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/ledgertest"
)

type files = ledgertest.Files

func idsOf(t *testing.T, commits logfilter.Commits) string {
	var ids []objects.ID
	for c, err := range commits {
		assert.NoError(t, err)
		ids = append(ids, c.ID)
	}
	return fmt.Sprint(ids)
}

func TestAFileIsFollowedUnderItsNameOnEachLine(t *testing.T) {
	s := ledgertest.New(t)
	text := strings.Repeat("a line\n", 20)
	made := s.Write(files{"old": text})
	renamed := s.Write(files{"old": ledgertest.Deleted, "new": text}, made)
	edited := s.Write(files{"old": text + "needle\n"}, made)
	merged := s.Write(files{"new": text + "needle\n"}, renamed, edited)

	g := s.Graph(t.Context())
	all := graph.Range{Tips: []objects.ID{merged.Commit}}
	followed := logfilter.Follow(g, "new", false, func(...string) {}, g.Walk(all))
	assert.Equal(t, "followed", idsOf(t, followed), fmt.Sprint([]objects.ID{edited.Commit, renamed.Commit, made.Commit}))
	assert.Equal(t, "text that came", idsOf(t, logfilter.Pickaxe(g, all, "needle", g.Walk(all))), fmt.Sprint([]objects.ID{edited.Commit}))
	assert.Equal(t, "text that only moved", idsOf(t, logfilter.Pickaxe(g, all, "a line", g.Walk(all))), fmt.Sprint([]objects.ID{made.Commit}))
	assert.Equal(t, "merges", idsOf(t, logfilter.Filter{OnlyMerges: true}.Over(g.Walk(all))), fmt.Sprint([]objects.ID{merged.Commit}))
}
