package graph

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// Replacements maps each cut commit to the one that is read for it.
type Replacements map[objects.ID]objects.ID

// AnyJoined reports whether some cut commit has gained parents.
func (r Replacements) AnyJoined() bool {
	for cut, replacement := range r {
		if cut != replacement {
			return true
		}
	}
	return false
}

// Cuts lists the cut commits in order.
func (r Replacements) Cuts() []objects.ID { return slices.SortedFunc(maps.Keys(r), objects.ID.Compare) }

// Grafts caches a store's log of grafts. Only a history with a cut in it ever reads that log.
type Grafts struct {
	refs refs.Store

	mu           sync.Mutex
	replacements Replacements // nil until the log is read
	seq          uint64       // of the newest entry that was read
	generations  map[objects.ID]uint64
}

// NewGrafts returns the grafts that are logged in a store.
func NewGrafts(store refs.Store) *Grafts { return &Grafts{refs: store} }

// Forget makes the next use read the log again.
func (g *Grafts) Forget() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.replacements = nil
	g.generations = nil
}

// Refresh forgets the grafts if they may have changed, as they do when another process joins a history.
func (g *Grafts) Refresh(ctx context.Context) error {
	g.mu.Lock()
	seq := g.seq
	cached := len(g.replacements) > 0
	g.mu.Unlock()
	if cached {
		head, err := g.refs.Head(ctx, refs.Grafts)
		if err != nil || head.Seq == seq {
			return err
		}
	}
	g.Forget()
	return nil
}

// Replacements returns the grafts. The caller must not change the map.
func (g *Grafts) Replacements(ctx context.Context) (Replacements, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.replacements != nil {
		return g.replacements, nil
	}
	replacements := Replacements{}
	var seq uint64
	for e, err := range g.refs.Log(ctx, refs.Grafts) {
		if err != nil {
			return nil, err
		}
		seq = max(seq, e.Seq)
		if cut, err := objects.ParseID(e.Message); err == nil && replacements[cut].IsZero() {
			replacements[cut] = e.To.ID
		}
	}
	g.replacements = replacements
	g.seq = seq
	return replacements, nil
}

// Current is [Grafts.Replacements] as the log has them now.
func (g *Grafts) Current(ctx context.Context) (Replacements, error) {
	if err := g.Refresh(ctx); err != nil {
		return nil, err
	}
	return g.Replacements(ctx)
}

// Digest changes whenever a cut commit gains parents. It is empty if none has.
func (g *Grafts) Digest(ctx context.Context) (string, error) {
	replacements, err := g.Current(ctx)
	if err != nil || !replacements.AnyJoined() {
		return "", err
	}
	var pairs []byte
	for _, cut := range replacements.Cuts() {
		if replacement := replacements[cut]; replacement != cut {
			pairs = append(pairs, cut[:]...)
			pairs = append(pairs, replacement[:]...)
		}
	}
	return objects.Sum(objects.KindChunk, pairs).String(), nil
}

// Grafted reads each cut commit's replacement in its place. Generations stay as they are stored.
func (g Graph) Grafted() objects.Reader { return grafted{Reader: g.objects, graph: g} }

type grafted struct {
	objects.Reader
	graph Graph
}

func (r grafted) Get(kind objects.Kind, id objects.ID) ([]byte, error) {
	if kind == objects.KindCommit {
		replacements, err := r.graph.grafts.Replacements(r.graph.ctx)
		if err != nil {
			return nil, err
		}
		if replacement, ok := replacements[id]; ok {
			id = replacement
		}
	}
	return r.Reader.Get(kind, id)
}

// generation numbers a commit afresh. The walk stays above the cuts, since all
// that lies beneath them was numbered with its whole history known.
func (g *Grafts) generation(r objects.Reader, tip objects.ID) (uint64, error) {
	g.mu.Lock()
	known := g.generations
	g.generations = nil // While it is borrowed, another goroutine makes its own.
	g.mu.Unlock()
	if known == nil {
		known = map[objects.ID]uint64{}
	}

	entered := map[objects.ID]bool{}
	for stack := []objects.ID{tip}; known[tip] == 0; {
		id := stack[len(stack)-1]
		c, err := objects.ReadCommit(r, id)
		if err != nil {
			return 0, err
		}
		generation := c.Generation
		height := len(stack)
		for _, parent := range c.Parents {
			if generation >= objects.CutGeneration && known[parent] == 0 {
				stack = append(stack, parent)
			}
			generation = max(generation, known[parent]+1)
		}
		switch {
		case len(stack) == height:
			known[id] = generation
			stack = stack[:height-1]
		case entered[id]: // Its parents would have been numbered by now, unless one of them leads back to it.
			return 0, errOwnAncestor(id)
		default:
			entered[id] = true
		}
	}

	g.mu.Lock()
	defer g.mu.Unlock()
	g.generations = known
	return known[tip], nil
}
