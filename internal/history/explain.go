package history

import (
	"cmp"
	"container/heap"
	"math"
	"slices"

	"github.com/snap/snap/objects"
)

// Write is a commit, and what it did to the path that was asked about.
type Write struct {
	Commit  objects.ID
	Actor   string // of the move that brought the commit to the store
	Changes []Change
}

// trail lists the writers of one path in the history of one commit, newest first.
type trail struct {
	path    string
	history *ancestry
	at      place // the next writer
	id      objects.ID
	folded  *Change // if set, the trail is only this change by a folded commit
}

// trails is a heap with the newest writer on top.
type trails []*trail

func (h trails) Len() int      { return len(h) }
func (h trails) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *trails) Push(t any)   { *h = append(*h, t.(*trail)) }

func (h trails) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(h[i].at.clock, h[j].at.clock), cmp.Compare(h[i].at.n, h[j].at.n)) > 0
}

func (h *trails) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

// search merges trails. Each rename that it passes starts one more, for the old name.
type search struct {
	x         *Index
	folded    []foldedCommit
	open      trails
	followed  map[string][]*ancestry
	histories map[place]*ancestry
}

// Writers lists the commits in the history of head, one of [Source.Heads], that
// wrote path or anything beneath it, under this name or an earlier one. They come
// newest first, and at most limit of them if that is positive.
func (x *Index) Writers(head objects.ID, path string, limit int) (writes []Write, err error) {
	start, _, err := x.find(head)
	if err != nil {
		return nil, err
	}
	s := search{x: x, followed: map[string][]*ancestry{}, histories: map[place]*ancestry{}}
	if s.folded, err = x.foldedCommits(); err != nil {
		return nil, err
	}
	if err := s.follow(path, start); err != nil {
		return nil, err
	}
	for len(s.open) > 0 && (limit <= 0 || len(writes) < limit) {
		w := Write{Commit: s.open[0].id}
		if w.Actor, err = x.actorOf(w.Commit); err != nil {
			return nil, err
		}
		for len(s.open) > 0 && s.open[0].id == w.Commit {
			changes, err := s.take(heap.Pop(&s.open).(*trail))
			if err != nil {
				return nil, err
			}
			w.Changes = append(w.Changes, changes...)
		}
		slices.SortFunc(w.Changes, func(a, b Change) int { return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Status, b.Status)) })
		w.Changes = slices.Compact(w.Changes)
		writes = append(writes, w)
	}
	return writes, nil
}

// follow starts a trail, unless another covers it.
func (s *search) follow(path string, head place) error {
	for _, history := range s.followed[path] {
		if covered, err := history.has(head); covered || err != nil {
			return err
		}
	}
	if s.histories[head] == nil {
		s.histories[head] = s.x.ancestryOf(head)
	}
	s.followed[path] = append(s.followed[path], s.histories[head])
	if err := s.followFolded(path, s.histories[head]); err != nil {
		return err
	}
	return s.advance(&trail{path: path, history: s.histories[head], at: place{n: math.MaxInt64, clock: head.clock}})
}

// followFolded starts a trail of one step for each folded commit in history that wrote path.
func (s *search) followFolded(path string, history *ancestry) error {
	for _, f := range s.folded {
		inside, err := history.has(f.at)
		if err != nil {
			return err
		}
		if !inside {
			continue
		}
		c, wrote, err := f.changeAt(s.x.objects, path)
		if err != nil {
			return err
		}
		if wrote {
			heap.Push(&s.open, &trail{at: f.at, id: f.id, folded: &Change{Path: path, Status: c.Status()}})
		}
	}
	return nil
}

// advance moves t to its next writer and puts it on the heap, if there is one.
func (s *search) advance(t *trail) error {
	for {
		found, err := s.x.row(`SELECT n, chain, w.clock, id FROM _writes w CROSS JOIN _commits USING (n)
			WHERE path = ? AND (w.clock, w.n) < (?, ?) ORDER BY w.clock DESC, w.n DESC LIMIT 1`,
			[]any{t.path, t.at.clock, t.at.n}, append(t.at.fields(), hexID{&t.id})...)
		if err != nil || !found {
			return err
		}
		found, err = t.history.has(t.at)
		if err != nil {
			return err
		}
		if found {
			heap.Push(&s.open, t)
			return nil
		}
	}
}

// take returns what t's writer did, and moves on.
func (s *search) take(t *trail) (changes []Change, err error) {
	if t.folded != nil {
		return []Change{*t.folded}, nil
	}
	// The range also holds names such as "a.go" beside "a", since "0" is the byte after "/".
	var end any = t.path + "0"
	if t.path == "" {
		end = []byte{0} // Every blob sorts after all text.
	}
	args := []any{t.at.n, t.path, end}
	var c Change
	err = s.x.each("SELECT path, status, ifnull(other, '') FROM _changes WHERE n = ? AND path >= ? AND path < ?", args, func() error {
		if objects.Within(c.Path, t.path) {
			if c.Status == left {
				c = Change{Path: c.OldPath, OldPath: c.Path, Status: renamed}
			}
			changes = append(changes, c)
		}
		return nil
	}, &c.Path, &c.Status, &c.OldPath)
	if err != nil {
		return nil, err
	}
	var parent place
	err = s.x.each(`SELECT c.n, chain, clock, path, old_path FROM _origins o CROSS JOIN _commits c ON c.n = parent
		WHERE o.n = ? AND path >= ? AND path < ?`, args, func() error {
		if !objects.Within(c.Path, t.path) || objects.Within(c.OldPath, t.path) {
			return nil
		}
		return s.follow(c.OldPath, parent)
	}, append(parent.fields(), &c.Path, &c.OldPath)...)
	if err != nil {
		return nil, err
	}
	return changes, s.advance(t)
}
