package merge

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
)

type graph struct {
	t *testing.T
	counting
	made int
}

func newGraph(t *testing.T) *graph {
	return &graph{t: t, counting: counting{objects.NewMemory(), map[objects.Kind]int{}}}
}

func (g *graph) history(id objects.ID) (objects.Commit, error) { return objects.ReadCommit(g, id) }

func (g *graph) commit(st state, parents ...objects.ID) objects.ID {
	snapshot, err := objects.WriteSnapshot(g, st.write(g.t, g))
	assert.Must(g.t, err)(g.t)
	g.made++
	id, err := objects.WriteCommit(g, objects.Commit{Snapshot: snapshot, Parents: parents, Message: distinct(g.made)})
	assert.Must(g.t, err)(g.t)
	return id
}

func TestBasesMatchTheirDefinition(t *testing.T) {
	r, g := rand.New(rand.NewPCG(5, 5)), newGraph(t)
	var ids []objects.ID
	reaches := map[[2]objects.ID]bool{}
	for i := range 60 {
		var parents []objects.ID
		for _, back := range r.Perm(min(i, 8))[:min(i, (r.IntN(12)+3)/4)] {
			parents = append(parents, ids[i-1-back])
		}
		id := g.commit(nil, parents...)
		ids = append(ids, id)
		for _, old := range ids {
			reaches[[2]objects.ID{id, old}] = old == id || slices.ContainsFunc(parents, func(p objects.ID) bool { return reaches[[2]objects.ID{p, old}] })
		}
	}
	sizes := map[int]bool{}
	for _, a := range ids {
		for _, b := range ids {
			common := slices.DeleteFunc(slices.Clone(ids), func(c objects.ID) bool { return !reaches[[2]objects.ID{a, c}] || !reaches[[2]objects.ID{b, c}] })
			want := slices.DeleteFunc(slices.Clone(common), func(c objects.ID) bool {
				return slices.ContainsFunc(common, func(d objects.ID) bool { return d != c && reaches[[2]objects.ID{d, c}] })
			})
			got, err := Bases(g.history, a, b)
			assert.NoError(t, err)
			slices.SortFunc(got, objects.ID.Compare)
			slices.SortFunc(want, objects.ID.Compare)
			if !slices.Equal(got, want) {
				t.Fatalf("got bases %v, want %v", got, want)
			}
			sizes[len(want)] = true
			if is, err := IsAncestor(g.history, a, b); err != nil || is != reaches[[2]objects.ID{b, a}] {
				t.Fatalf("IsAncestor gives %v, %v", is, err)
			}
		}
	}
	if !sizes[0] || !sizes[1] || !sizes[2] {
		t.Errorf("the graph has only these numbers of bases: %v", sizes)
	}
}

func TestWalksStopEarly(t *testing.T) {
	g := newGraph(t)
	tip := g.commit(nil)
	for range 200 {
		tip = g.commit(nil, tip)
	}
	a, b := g.commit(nil, tip), g.commit(nil, tip)
	clear(g.reads)
	found, err := Bases(g.history, a, b)
	assert.NoError(t, err)
	is, err := IsAncestor(g.history, a, b)
	assert.NoError(t, err)
	if reads := g.reads[objects.KindCommit]; is || !slices.Equal(found, []objects.ID{tip}) || reads > 8 {
		t.Errorf("bases %v and ancestor %v after %d reads", found, is, reads)
	}
}

func TestUnrelatedCommitsHaveNoBase(t *testing.T) {
	g := newGraph(t)
	if base, err := BaseSnapshot(g, g.history, g.commit(nil), g.commit(nil)); base != nil || err != nil {
		t.Errorf("got %v, %v", base, err)
	}
}

func TestCrissCross(t *testing.T) {
	for name, c := range map[string]struct {
		root, left, right state
		ours, theirs      state // each a merge of left and right; left and right themselves if nil
		want              state
		conflicts         string
	}{
		"either base alone would conflict": {
			root: state{"f": "a x b"}, left: state{"f": "A x b"}, right: state{"f": "a x B"},
			ours: state{"f": "A2 x B"}, theirs: state{"f": "A x B2"}, want: state{"f": "A2 x B2"},
		},
		"text settled two ways":     {root: state{"f": "a"}, left: state{"f": "L"}, right: state{"f": "R"}, conflicts: "text f"},
		"binary settled two ways":   {root: state{"f": "\x00"}, left: state{"f": "\x00L"}, right: state{"f": "\x00R"}, conflicts: "binary f"},
		"deletion settled two ways": {root: state{"f": "a"}, left: state{"f": "L"}, right: state{}, conflicts: "modify/delete f"},
		"type settled two ways":     {root: state{}, left: state{"p": "L"}, right: state{"p/q": "R"}, conflicts: "rename p~ours p"},
		"name settled two ways":     {root: state{"f": body}, left: state{"l": body}, right: state{"r": body}, conflicts: "rename f l r"},
	} {
		t.Run(name, func(t *testing.T) {
			if c.ours == nil {
				c.ours, c.theirs = c.left, c.right
			}
			g := newGraph(t)
			root := g.commit(c.root)
			left, right := g.commit(c.left, root), g.commit(c.right, root)
			base, err := BaseSnapshot(g, g.history, g.commit(c.ours, left, right), g.commit(c.theirs, right, left))
			assert.NoError(t, err)
			r, err := Snapshots(g, base, c.ours.write(t, g), c.theirs.write(t, g), Options{})
			assert.NoError(t, err)
			if got := summary(r.Conflicts); got != c.conflicts {
				t.Errorf("conflicts %q, want %q", got, c.conflicts)
			}
			if c.want != nil {
				c.want.check(t, g, r.Snapshot)
			}
		})
	}
}
