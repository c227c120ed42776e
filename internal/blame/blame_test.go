package blame_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/snap/snap/internal/blame"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/ledgertest"
)

type files = ledgertest.Files

func blameOf(t *testing.T, s *ledgertest.Store, at objects.Revision, path string) ([]blame.Line, error) {
	r, err := blame.Committed(t.Context(), blame.History{Graph: s.Graph(t.Context()), Warn: func(warning string) { t.Error(warning) }}, at.Commit, path)
	return slices.Collect(r.Lines()), err
}

// Every line is unique, so who wrote it, and where, is known as it is written.
func TestLinesAreTracedThroughRandomEditsAndRenames(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 3))
	s := ledgertest.New(t)
	written := map[string]string{}
	var lines []string
	var head objects.Revision
	path := "first"
	for round := range 30 {
		changes := files{}
		if round%10 == 9 {
			changes[path] = ledgertest.Deleted
			path = fmt.Sprint("renamed", round)
		}
		if gone := rng.IntN(40); gone < len(lines) {
			lines = slices.Delete(lines, gone, gone+1)
		}
		at := rng.IntN(len(lines) + 1)
		lines = slices.Insert(lines, at, fmt.Sprintln("the line of round", round))
		changes[path] = strings.Join(lines, "")
		head = s.Write(changes, head)
		written[lines[at]] = fmt.Sprint(head.Commit, path, at+1)
	}
	got := assert.Must(blameOf(t, s, head, path))(t)
	assert.Equal(t, "lines", len(got), len(lines))
	for _, line := range got {
		assert.Equal(t, line.Text, fmt.Sprint(line.Commit.ID, line.Path, line.Number), written[line.Text])
	}
}

func TestAMergeIsBlamedOnlyForWhatNeitherParentHas(t *testing.T) {
	s := ledgertest.New(t)
	base := s.Write(files{"f": "base\n", "binary": "\x00", "dir/f": ""})
	ours := s.Write(files{"f": "ours\nbase\n"}, base)
	theirs := s.Write(files{"f": "base\ntheirs\n"}, base)
	merged := s.Write(files{"f": "ours\nbase\ntheirs\nmerged"}, ours, theirs)
	var got []objects.Revision
	for _, line := range assert.Must(blameOf(t, s, merged, "f"))(t) {
		got = append(got, line.Commit.Revision())
	}
	assert.Equal(t, "the commits", fmt.Sprint(got), fmt.Sprint([]objects.Revision{ours, base, theirs, merged}))

	assert.Refused(t, assert.ErrOf(blameOf(t, s, merged, "none")), fault.ErrNotFound)
	assert.Refused(t, assert.ErrOf(blameOf(t, s, merged, "dir")), fault.ErrInvalid)
	assert.Refused(t, assert.ErrOf(blameOf(t, s, merged, "binary")), fault.ErrInvalid)
}
