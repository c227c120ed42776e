package graph_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/ledgertest"
	"github.com/snap/snap/test/testenv"
)

// history is commits in memory, and the plain facts about them from which the tests work out their answers.
type history struct {
	t       *testing.T
	store   *objects.Memory
	ids     []objects.ID // Parents first.
	parents map[objects.ID][]objects.ID
}

func newHistory(t *testing.T) *history {
	return &history{t: t, store: objects.NewMemory(), parents: map[objects.ID][]objects.ID{}}
}

func (h *history) graph(r objects.Reader) graph.Graph {
	return graph.New(h.t.Context(), r, graph.NewGrafts(nil))
}

// add makes a commit of exactly these files, dated at some second.
func (h *history) add(second int, files ledgertest.Files, parents ...objects.ID) objects.ID {
	who := objects.Signature{Name: "Test", When: time.Unix(int64(second), 0).UTC()}
	ca := assert.Must(objects.WriteSnapshot(h.store, ledgertest.Snapshot(h.t, h.store, files)))(h.t)
	c := objects.Commit{Snapshot: ca, Parents: parents, Author: who, Committer: who, Message: fmt.Sprint(len(h.ids))}
	id := assert.Must(objects.WriteCommit(h.store, c))(h.t)
	h.ids = append(h.ids, id)
	h.parents[id] = parents
	return id
}

// randomHistory has merges, several roots, and clocks that disagree with the order of its commits.
func randomHistory(t *testing.T, rng *rand.Rand) *history {
	h := newHistory(t)
	for range 40 {
		var parents []objects.ID
		for range min(len(h.ids), []int{0, 1, 1, 1, 1, 2, 2, 3}[rng.IntN(8)]) {
			parent := h.ids[len(h.ids)-1-rng.IntN(min(len(h.ids), 6))]
			if !slices.Contains(parents, parent) {
				parents = append(parents, parent)
			}
		}
		h.add(rng.IntN(50), nil, parents...)
	}
	return h
}

func (h *history) pick(rng *rand.Rand, n int) []objects.ID {
	picked := make([]objects.ID, n)
	for i := range picked {
		picked[i] = h.ids[rng.IntN(len(h.ids))]
	}
	return picked
}

// reachable is the oracle: all that tips lead to, less all that hidden does.
func (h *history) reachable(tips, hidden []objects.ID) map[objects.ID]bool {
	found := map[objects.ID]bool{}
	for todo := slices.Clone(tips); len(todo) > 0; todo = todo[1:] {
		if !found[todo[0]] {
			found[todo[0]] = true
			todo = append(todo, h.parents[todo[0]]...)
		}
	}
	if len(hidden) > 0 {
		for id := range h.reachable(hidden, nil) {
			delete(found, id)
		}
	}
	return found
}

// checkListing requires each wanted commit once, and never after one of its parents.
func (h *history) checkListing(what string, listed []objects.ID, want map[objects.ID]bool) {
	h.t.Helper()
	assert.Equal(h.t, what+": commits", len(listed), len(want))
	seen := map[objects.ID]bool{}
	for _, id := range listed {
		isLate := slices.ContainsFunc(h.parents[id], func(parent objects.ID) bool { return seen[parent] })
		if !want[id] || seen[id] || isLate {
			h.t.Errorf("%s: %s is unwanted, repeated or out of order", what, id.Short())
		}
		seen[id] = true
	}
}

func walk(t *testing.T, g graph.Graph, r graph.Range) []objects.ID {
	t.Helper()
	var ids []objects.ID
	for c, err := range g.Walk(r) {
		assert.NoError(t, err)
		ids = append(ids, c.ID)
	}
	return ids
}

func TestWalksAgreeWithANaiveSearch(t *testing.T) {
	for seed := range uint64(30) {
		rng := rand.New(rand.NewPCG(seed, 1))
		h := randomHistory(t, rng)
		g := h.graph(h.store)
		for round := range 10 {
			what := fmt.Sprintf("seed %d, round %d", seed, round)
			tips := h.pick(rng, 1+rng.IntN(3))
			hidden := h.pick(rng, rng.IntN(3))
			want := h.reachable(tips, hidden)

			r := graph.Range{Tips: append(tips, objects.ID{}), Hidden: append(hidden, objects.ID{})}
			h.checkListing(what+", Walk", walk(t, g, r), want)
			assert.Equal(t, what+", Count", assert.Must(g.Count(r))(t), len(want))

			var between []objects.ID
			for _, c := range slices.Backward(assert.Must(graph.Between(t.Context(), h.store, h.store, tips, hidden))(t)) {
				between = append(between, c.ID)
			}
			h.checkListing(what+", Between", between, want)

			pair := h.pick(rng, 2)
			isAncestor := assert.Must(g.IsAncestor(objects.Revision{Commit: pair[0]}, objects.Revision{Commit: pair[1]}))(t)
			assert.Equal(t, what+", IsAncestor", isAncestor, h.reachable(pair[1:], nil)[pair[0]])
		}
	}
}

func TestWalkListsTheNewerBranchFirst(t *testing.T) {
	h := newHistory(t)
	root := h.add(1, nil)
	newer := h.add(9, nil, root)
	older := h.add(2, nil, root)
	got := walk(t, h.graph(h.store), graph.Range{Tips: []objects.ID{older, newer}})
	assert.Equal(t, "the order", fmt.Sprint(got), fmt.Sprint([]objects.ID{newer, older, root}))
}

func TestWalkOfAPathListsOnlyWhatChangedIt(t *testing.T) {
	h := newHistory(t)
	root := h.add(1, ledgertest.Files{"other": "1"})
	added := h.add(2, ledgertest.Files{"other": "1", "dir/f": "1"}, root)
	aside := h.add(3, ledgertest.Files{"other": "2", "dir/f": "1"}, added)
	edited := h.add(4, ledgertest.Files{"other": "1", "dir/f": "2"}, added)
	merged := h.add(5, ledgertest.Files{"other": "2", "dir/f": "2"}, aside, edited)
	deleted := h.add(6, ledgertest.Files{"other": "2"}, merged)

	g := h.graph(h.store)
	got := walk(t, g, graph.Range{Tips: []objects.ID{deleted}, Paths: []string{"dir/f"}})
	assert.Equal(t, "the commits", fmt.Sprint(got), fmt.Sprint([]objects.ID{deleted, edited, added}))
	assert.Equal(t, "those of a path that never was", len(walk(t, g, graph.Range{Tips: []objects.ID{deleted}, Paths: []string{"no"}})), 0)
}

// watched counts reads, and lacks one object.
type watched struct {
	objects.Reader
	lost  objects.ID
	reads int
}

func (w *watched) Get(kind objects.Kind, id objects.ID) ([]byte, error) {
	w.reads++
	if id == w.lost {
		return nil, &objects.MissingError{Kind: kind, ID: id}
	}
	return w.Reader.Get(kind, id)
}

func (w *watched) Has(kind objects.Kind, id objects.ID) (bool, error) {
	has, err := w.Reader.Has(kind, id)
	return has && id != w.lost, err
}

func TestWalksReadLittleBeyondWhatTheyList(t *testing.T) {
	h := newHistory(t)
	tip := h.add(0, nil)
	for i := range 500 {
		tip = h.add(i, nil, tip)
	}
	tips := []objects.ID{tip}
	hidden := h.ids[497:498]
	r := &watched{Reader: h.store}
	assert.Equal(t, "walked", len(walk(t, h.graph(r), graph.Range{Tips: tips, Hidden: hidden})), 3)
	assert.Equal(t, "between", len(assert.Must(graph.Between(t.Context(), r, r, tips, hidden))(t)), 3)
	if r.reads > 12 {
		t.Errorf("listing three commits twice took %d reads", r.reads)
	}
}

func TestBetweenPassesOverAHeldCommitThatIsUnknown(t *testing.T) {
	h := newHistory(t)
	tips := []objects.ID{h.add(2, nil, h.add(1, nil))}
	unknown := []objects.ID{{1}}
	assert.Equal(t, "commits", len(assert.Must(graph.Between(t.Context(), h.store, h.store, tips, unknown))(t)), 2)
	_ = assert.As[*objects.MissingError](t, assert.ErrOf(graph.Between(t.Context(), h.store, h.store, unknown, tips)))
}

func TestACancelledWalkStops(t *testing.T) {
	h := newHistory(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := graph.New(ctx, h.store, graph.NewGrafts(nil)).Count(graph.Range{Tips: []objects.ID{h.add(1, nil)}})
	assert.Equal(t, "the error", err, context.Canceled)
}

func TestCheckWholeNoticesTheLossOfAnyObject(t *testing.T) {
	h := newHistory(t)
	first := h.add(1, ledgertest.Files{"a": "1", "dir/big": string(testenv.Noise("big", 600<<10))})
	tip := h.add(2, ledgertest.Files{"a": "2"}, first)
	targets := []refs.Target{refs.TargetOf(assert.Must(h.graph(h.store).Revision(tip))(t))}
	check := func(lost objects.ID, whole ...objects.ID) error {
		r := &watched{Reader: h.store, lost: lost}
		return h.graph(r).CheckWhole(r, whole, targets, func() {})
	}
	assert.NoError(t, check(objects.ID{}))

	kinds := map[objects.Kind]objects.ID{}
	err := graph.Traverse(objects.Part{Kind: objects.KindCommit, ID: tip}, func(p objects.Part) ([]objects.Part, error) {
		if !graph.IsStored(p) {
			return nil, nil
		}
		kinds[p.Kind] = p.ID
		assert.Equal(t, fmt.Sprintf("damage without the %s %q", p.Kind, p.Name), graph.IsDamage(check(p.ID)), true)
		_, parts, err := graph.ReadParts(h.store, p)
		return parts, err
	}, nil)
	assert.NoError(t, err)
	assert.Equal(t, "kinds of object tried", len(kinds), 5)
	assert.NoError(t, check(kinds[objects.KindList], first))

	targets[0].Snapshot = objects.EmptySnapshot().ID()
	_ = assert.As[*objects.CorruptError](t, check(objects.ID{}))
}

func TestTraverseLeavesAnObjectAfterItsParts(t *testing.T) {
	parts := map[string][]objects.Part{"root": {{Name: "a"}, {Name: "b"}}, "a": {{Name: "c"}}}
	var steps []string
	enter := func(p objects.Part) ([]objects.Part, error) {
		steps = append(steps, p.Name)
		return parts[p.Name], nil
	}
	leave := func(p objects.Part, _ []objects.Part) { steps = append(steps, "/"+p.Name) }
	assert.NoError(t, graph.Traverse(objects.Part{Name: "root"}, enter, leave))
	assert.Equal(t, "the steps", strings.Join(steps, " "), "root a c /a b /root")
}

func TestPeelFollowsAChainOfTags(t *testing.T) {
	h := newHistory(t)
	g := h.graph(h.store)
	tag := func(kind objects.Kind, target objects.ID) objects.ID {
		tagger := objects.Signature{Name: "Test", When: time.Unix(1, 0).UTC()}
		return assert.Must(objects.WriteTag(h.store, objects.Tag{Kind: kind, Target: target, Name: "v1", Tagger: tagger}))(t)
	}
	commit := h.add(1, nil)
	assert.Equal(t, "the commit", assert.Must(g.Peel(objects.KindTag, tag(objects.KindTag, tag(objects.KindCommit, commit))))(t).Commit, commit)

	ofTree := tag(objects.KindTree, objects.EmptyTree())
	assert.Equal(t, "a tag of a folder is invalid", errors.Is(assert.ErrOf(g.Peel(objects.KindTag, ofTree)), fault.ErrInvalid), true)
	assert.Equal(t, "or else nothing", assert.Must(g.PeelIfAny(objects.KindTag, ofTree))(t), objects.Revision{})
}
