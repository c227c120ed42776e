package graph_test

import (
	"fmt"
	"testing"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/ledgertest"
)

// rewritten stores a copy of a commit that edit has changed.
func rewritten(t *testing.T, s *ledgertest.Store, id objects.ID, edit func(*objects.Commit)) objects.ID {
	b := s.Batch()
	defer b.Close()
	c := assert.Must(objects.ReadCommit(b, id))(t)
	edit(&c)
	copied := assert.Must(objects.WriteCommit(b, c))(t)
	assert.NoError(t, b.Sync())
	return copied
}

func withParent(parent objects.ID) func(*objects.Commit) {
	return func(c *objects.Commit) {
		c.Shallow = false
		c.Parents = []objects.ID{parent}
	}
}

func TestAGraftJoinsHistoryWithoutChangingAnId(t *testing.T) {
	s := ledgertest.New(t)
	root := s.Write(ledgertest.Files{"a": "1"})
	cut := s.WriteCommit(objects.Commit{Shallow: true}, ledgertest.Files{"a": "2"})
	tip := s.Write(ledgertest.Files{"a": "3"}, cut)
	r := graph.Range{Tips: []objects.ID{tip.Commit}}
	assert.NoError(t, s.Graft(t.Context(), s.Batch(), cut.Commit, cut.Commit))
	assert.Equal(t, "commits while cut", len(walk(t, s.Graph(t.Context()), r)), 2)
	assert.Equal(t, "the digest while cut", assert.Must(s.Grafts.Digest(t.Context()))(t), "")

	other := s.Reopen()
	assert.NoError(t, other.Graft(t.Context(), other.Batch(), cut.Commit, rewritten(t, other, cut.Commit, withParent(root.Commit))))
	assert.NoError(t, s.Grafts.Refresh(t.Context()))
	g := s.Graph(t.Context())
	assert.Equal(t, "commits once joined", fmt.Sprint(walk(t, g, r)), fmt.Sprint([]objects.ID{tip.Commit, cut.Commit, root.Commit}))
	assert.Equal(t, "the root is an ancestor", assert.Must(g.IsAncestor(root, tip))(t), true)
	assert.Equal(t, "there is a digest", assert.Must(s.Grafts.Digest(t.Context()))(t) != "", true)
}

func TestAnUnsoundGraftIsRefused(t *testing.T) {
	s := ledgertest.New(t)
	root := s.Write(ledgertest.Files{"a": "1"})
	cut := s.WriteCommit(objects.Commit{Shallow: true}, ledgertest.Files{"a": "2"})
	child := s.Write(ledgertest.Files{"a": "3"}, cut)
	sound := rewritten(t, s, cut.Commit, withParent(root.Commit))
	stored := s.Objects(t.Context())
	assert.NoError(t, graph.Replacements{}.Check(stored, cut.Commit, sound))
	assert.Equal(t, "a repeat", graph.Replacements{cut.Commit: sound}.Check(stored, cut.Commit, sound), graph.ErrGraftKnown)

	for what, edit := range map[string]func(*objects.Commit){
		"other files":     func(c *objects.Commit) { c.Snapshot = root.CA },
		"another message": func(c *objects.Commit) { c.Message = "other" },
		"another author":  func(c *objects.Commit) { c.Author.Name = "other" },
		"a cycle":         withParent(child.Commit),
	} {
		err := graph.Replacements{}.Check(stored, cut.Commit, rewritten(t, s, sound, edit))
		assert.Equal(t, what+" is refused", fault.Is[*objects.CorruptError](err), true)
	}
	_ = assert.As[*objects.CorruptError](t, graph.Replacements{}.Check(stored, root.Commit, root.Commit))
}
