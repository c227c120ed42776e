package replay_test

import (
	"fmt"
	"testing"

	"github.com/snap/snap/internal/replay"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/ledgertest"
)

type files = ledgertest.Files

func TestARebaseLeavesOutMergesAndTwinsAndStopsAtAConflict(t *testing.T) {
	s := ledgertest.New(t)
	base := s.Write(files{"a": "1\n", "b": "1\n"})
	upstream := s.Write(files{"b": "theirs\n"}, s.Write(files{"a": "twin\n"}, base))
	twin := s.Write(files{"a": "twin\n"}, base)
	own := s.Write(files{"c": "own\n"}, twin)
	clash := s.Write(files{"b": "ours\n"}, s.Write(files{}, own, base))
	last := s.Write(files{"d": "last\n"}, clash)

	g := s.Graph(t.Context())
	todo, applied, err := replay.ToRebase(g, last.Commit, upstream.Commit)
	assert.NoError(t, err)
	assert.Equal(t, "the commits to copy", fmt.Sprint(todo), fmt.Sprint([]objects.ID{own.Commit, clash.Commit, last.Commit}))
	assert.Equal(t, "the twin", applied[0].ID, twin.Commit)

	b := s.Batch()
	o := assert.Must(replay.Picker{Ledger: s.Ledger, Batch: b, Graph: g.Over(b), IsRebase: true}.Onto(upstream, todo))(t)
	assert.Equal(t, "copies", o.Made, 1)
	assert.Equal(t, "where it stopped", o.Stopped.ID, clash.Commit)
	assert.Equal(t, "what is left", fmt.Sprint(o.Rest), fmt.Sprint(todo[2:]))
}
