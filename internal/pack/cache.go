package pack

import (
	"context"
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

// slot is a value, or the load of one. The cache's mutex guards it.
type slot[V any] struct {
	loaded bool
	done   chan struct{} // made by the first to wait, and closed when the load ends

	value     V
	err       error
	abandoned bool // the load failed because its caller's context ended
	weight    int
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

// get returns the value of key. If nobody has loaded it or is loading it, get calls load,
// which must obey ctx, and also returns the value's size in bytes.
func (c *cache[V]) get(ctx context.Context, key cacheKey, load func() (V, int, error)) (V, error) {
	for {
		c.mu.Lock()
		s, found := c.slots.Get(key)
		if !found {
			s = new(slot[V])
			c.slots.Add(key, s)
			c.mu.Unlock()
			return c.fill(ctx, key, s, load)
		}
		if s.loaded {
			c.mu.Unlock()
			return s.value, nil
		}
		if s.done == nil {
			s.done = make(chan struct{})
		}
		c.mu.Unlock()

		select {
		case <-ctx.Done():
			var none V
			return none, ctx.Err()
		case <-s.done:
		}
		if !s.abandoned {
			return s.value, s.err
		}
	}
}

// fill loads a new slot, and wakes those who wait for it. A failure is not kept.
func (c *cache[V]) fill(ctx context.Context, key cacheKey, s *slot[V], load func() (V, int, error)) (V, error) {
	value, weight, err := load()

	c.mu.Lock()
	defer c.mu.Unlock()
	s.value, s.err = value, err
	s.loaded = err == nil
	s.abandoned = err != nil && ctx.Err() != nil
	if s.done != nil {
		close(s.done)
	}

	if current, _ := c.slots.Peek(key); current != s {
		return value, err // It was evicted meanwhile.
	}
	if err != nil {
		c.slots.Remove(key)
		return value, err
	}
	s.weight = weight
	c.budget -= weight
	for c.budget < 0 && c.slots.Len() > 1 {
		c.slots.RemoveOldest()
	}
	return value, nil
}
