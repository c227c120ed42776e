package merge

import (
	"cmp"
	"slices"

	"github.com/snap/snap/objects"
)

// marks says from where a walk has reached a commit.
type marks uint8

const (
	fromA marks = 1 << iota
	fromB
	behindBase
)

type node struct {
	id         objects.ID
	parents    []objects.ID
	generation uint64
	marks      marks
}

// walk hands out commits from the highest generation down. It remembers only
// its frontier: a commit that has been taken cannot be reached again.
type walk struct {
	history History
	queue   []*node // lowest first
	queued  map[objects.ID]*node
	waiting [behindBase << 1]int // the queue's length, by marks
}

func newWalk(h History) *walk { return &walk{history: h, queued: map[objects.ID]*node{}} }

// mark adds m to each commit, and queues those that are new.
func (w *walk) mark(m marks, ids ...objects.ID) error {
	for _, id := range ids {
		n := w.queued[id]
		if n == nil {
			c, err := w.history(id)
			if err != nil {
				return err
			}
			n = &node{id: id, parents: c.Parents, generation: c.Generation}
			at, _ := slices.BinarySearchFunc(w.queue, n, func(x, y *node) int {
				return cmp.Or(cmp.Compare(x.generation, y.generation), x.id.Compare(y.id))
			})
			w.queue = slices.Insert(w.queue, at, n)
			w.queued[id] = n
		} else {
			w.waiting[n.marks]--
		}
		n.marks |= m
		w.waiting[n.marks]++
	}
	return nil
}

func (w *walk) next() *node {
	n := w.queue[len(w.queue)-1]
	w.queue = w.queue[:len(w.queue)-1]
	delete(w.queued, n.id)
	w.waiting[n.marks]--
	return n
}
