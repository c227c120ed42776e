package pack

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// cacheKey is a place in one pack.
type cacheKey struct {
	serial uint64
	at     uint32
}

// cache keeps the most recently used values, up to a budget of bytes. Callers
// that want one key at the same time share one load.
type cache[V any] struct {
	mu     sync.Mutex
	slots  *simplelru.LRU[cacheKey, *slot[V]]
	budget int
}

type slot[V any] struct {
	once   sync.Once
	value  V
	err    error
	weight int
}

func newCache[V any](budget int) *cache[V] {
	c := &cache[V]{budget: budget}
	c.slots = must(simplelru.NewLRU(math.MaxInt, func(_ cacheKey, s *slot[V]) { c.budget += s.weight }))
	return c
}

func (c *cache[V]) has(key cacheKey) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.slots.Contains(key)
}

func (c *cache[V]) get(key cacheKey, load func() (V, int, error)) (V, error) {
	c.mu.Lock()
	s, ok := c.slots.Get(key)
	if !ok {
		s = new(slot[V])
		c.slots.Add(key, s)
	}
	c.mu.Unlock()
	s.once.Do(func() {
		var weight int
		s.value, weight, s.err = load()
		c.mu.Lock()
		defer c.mu.Unlock()
		if current, _ := c.slots.Peek(key); current != s {
			return
		}
		if s.err != nil {
			c.slots.Remove(key)
			return
		}
		s.weight = weight
		for c.budget -= weight; c.budget < 0 && c.slots.Len() > 1; {
			c.slots.RemoveOldest()
		}
	})
	return s.value, s.err
}
