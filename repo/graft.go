package repo

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// A commit that was imported without all its parents is cut. When they turn up, its
// id must not change, so a twin of it records them and is read in its place. Each
// entry of this log names a cut commit in its message, and leads to its newest twin,
// or at first to itself.
var graftLog = refs.Ref{Space: refs.System, Name: "grafts"}

// grafts caches that log. Only a history with a cut in it ever looks here.
type grafts struct {
	sync.Mutex
	twins       map[ID]ID // nil until it is read
	seq         uint64    // of the newest entry that was read
	generations map[ID]uint64
}

func (g *grafts) forget() {
	g.Lock()
	defer g.Unlock()
	g.twins, g.generations = nil, nil
}

// refreshGrafts forgets the grafts if they may have changed, as they do when another process joins a history.
func (s *Store) refreshGrafts(ctx context.Context) error {
	s.grafts.Lock()
	seq := s.grafts.seq
	cached := len(s.grafts.twins) > 0
	s.grafts.Unlock()
	if cached {
		head, err := s.refs.Head(ctx, graftLog)
		if err != nil || head.Seq == seq {
			return err
		}
	}
	s.grafts.forget()
	return nil
}

// twins maps each cut commit to the one that is read for it. The map is never changed.
func (s *Store) twins() (map[ID]ID, error) {
	s.grafts.Lock()
	defer s.grafts.Unlock()
	if s.grafts.twins != nil {
		return s.grafts.twins, nil
	}
	twins := map[ID]ID{}
	var seq uint64
	for e, err := range s.refs.Log(context.Background(), graftLog) {
		if err != nil {
			return nil, err
		}
		seq = max(seq, e.Seq)
		if cut, err := objects.ParseID(e.Message); err == nil && twins[cut].IsZero() {
			twins[cut] = e.To.ID
		}
	}
	s.grafts.twins, s.grafts.seq = twins, seq
	return twins, nil
}

// graft logs that cut is to be read as twin, unless that is known.
func (s *Store) graft(ctx context.Context, b *pack.Batch, cut, twin ID) error {
	c, err := objects.ReadCommit(b, twin)
	if err != nil {
		return err
	}
	defer s.grafts.forget()
	_, err = s.move(ctx, b, request{ref: graftLog, message: cut.String(), own: true}, func(refs.Target) (refs.Target, Op, error) {
		return Revision{Commit: twin, CA: c.Snapshot}.target(), refs.Push, s.checkNewGraft(ctx, b, cut, twin)
	})
	if errors.Is(err, errGraftKnown) {
		return nil
	}
	return err
}

// checkNewGraft is checkGraft against the log as it is now. It belongs inside
// the move, since two grafts that are each sound can make a cycle together.
func (s *Store) checkNewGraft(ctx context.Context, r objects.Reader, cut, twin ID) error {
	if err := s.refreshGrafts(ctx); err != nil {
		return err
	}
	twins, err := s.twins()
	if err != nil {
		return err
	}
	return checkGraft(r, twins, cut, twin)
}

// graftsDigest changes whenever a cut commit gains parents. It is empty if none has.
func (s *Store) graftsDigest(ctx context.Context) (string, error) {
	if err := s.refreshGrafts(ctx); err != nil {
		return "", err
	}
	twins, err := s.twins()
	if err != nil || !anyJoined(twins) {
		return "", err
	}
	var pairs []byte
	for _, cut := range slices.SortedFunc(maps.Keys(twins), ID.Compare) {
		if twin := twins[cut]; twin != cut {
			pairs = append(pairs, cut[:]...)
			pairs = append(pairs, twin[:]...)
		}
	}
	return objects.Sum(objects.KindChunk, pairs).String(), nil
}

// joined reads each cut commit's twin in its place.
type joined struct {
	objects.Reader
	store *Store
}

func (j joined) Get(kind objects.Kind, id ID) ([]byte, error) {
	if kind == objects.KindCommit {
		twins, err := j.store.twins()
		if err != nil {
			return nil, err
		}
		if twin, ok := twins[id]; ok {
			id = twin
		}
	}
	return j.Reader.Get(kind, id)
}

func (s *Store) readCommit(id ID) (objects.Commit, error) { return s.commitIn(s.packs, id) }

// commitIn reads a commit with all the parents that are known, and a generation above theirs.
func (s *Store) commitIn(r objects.Reader, id ID) (objects.Commit, error) {
	c, err := objects.ReadCommit(r, id)
	if err != nil || c.Generation < objects.CutGeneration {
		return c, err
	}
	if twins, err := s.twins(); err != nil || !anyJoined(twins) {
		return c, err
	}
	r = joined{r, s}
	if c, err = objects.ReadCommit(r, id); err == nil {
		c.Generation, err = s.generation(r, id)
	}
	return c, err
}

func anyJoined(twins map[ID]ID) bool {
	for cut, twin := range twins {
		if cut != twin {
			return true
		}
	}
	return false
}

// generation numbers a commit afresh. The walk stays above the cuts, since all
// that lies beneath them was numbered with its whole history known.
func (s *Store) generation(r objects.Reader, tip ID) (uint64, error) {
	s.grafts.Lock()
	known := s.grafts.generations
	s.grafts.generations = nil // While it is borrowed, another goroutine makes its own.
	s.grafts.Unlock()
	if known == nil {
		known = map[ID]uint64{}
	}
	entered := map[ID]bool{}
	for stack := []ID{tip}; known[tip] == 0; {
		id := stack[len(stack)-1]
		c, err := objects.ReadCommit(r, id)
		if err != nil {
			return 0, err
		}
		generation, waiting := c.Generation, len(stack)
		for _, parent := range c.Parents {
			if generation >= objects.CutGeneration && known[parent] == 0 {
				stack = append(stack, parent)
			}
			generation = max(generation, known[parent]+1)
		}
		switch {
		case len(stack) == waiting:
			known[id], stack = generation, stack[:waiting-1]
		case entered[id]: // Its parents would have been numbered by now, unless one of them leads back to it.
			return 0, errOwnAncestor(id)
		default:
			entered[id] = true
		}
	}
	s.grafts.Lock()
	defer s.grafts.Unlock()
	s.grafts.generations = known
	return known[tip], nil
}
