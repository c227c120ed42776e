package pack

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/snap/snap/objects"
)

// keepAbove is how much fetched content waits in memory before it is written to a pack.
const keepAbove = 16 << 20

// Promisor reaches the store that holds the content which a lazy clone lacks.
type Promisor func(ctx context.Context) objects.Reader

// promised is a lazy clone's way to its content, and what has come of it and is not yet in a pack.
type promised struct {
	store *Store
	from  Promisor

	mu      sync.Mutex
	waiting []fetched
	byID    map[objects.ID][]byte
	size    int
}

type fetched struct {
	kind objects.Kind
	data []byte
}

// Promise makes the store a lazy clone, before any other use of it. A read of content that
// it lacks then goes to from, and what comes is kept. Has still answers for the store alone.
func (s *Store) Promise(from Promisor) {
	s.promised = &promised{store: s, from: from, byID: map[objects.ID][]byte{}}
}

// IsLazy reports whether [Store.Promise] has been called.
func (s *Store) IsLazy() bool { return s.promised != nil }

// IsPromised reports whether err is only the absence of something that a lazy clone need not hold.
func (s *Store) IsPromised(err error) bool {
	missing, isMissing := errors.AsType[*objects.MissingError](err)
	return isMissing && s.mayLack(missing.Kind)
}

func (s *Store) mayLack(kind objects.Kind) bool {
	return s.promised != nil && kind != objects.KindCommit && kind != objects.KindTag
}

// orFetch returns the outcome of a read, unless a lazy clone can do better.
func (s *Store) orFetch(ctx context.Context, kind objects.Kind, id objects.ID, data []byte, err error) ([]byte, error) {
	if err == nil || !s.IsPromised(err) {
		return data, err
	}
	return s.promised.get(ctx, kind, id)
}

func (p *promised) get(ctx context.Context, kind objects.Kind, id objects.ID) ([]byte, error) {
	p.mu.Lock()
	data, waits := p.byID[id]
	p.mu.Unlock()
	if waits {
		return data, nil
	}
	data, err := p.from(ctx).Get(kind, id)
	if err != nil {
		return nil, err
	}
	data = slices.Clone(data) // Or it would pin the whole of its block.
	p.mu.Lock()
	p.byID[id] = data
	p.waiting = append(p.waiting, fetched{kind: kind, data: data})
	p.size += len(data)
	full := p.size > keepAbove
	p.mu.Unlock()
	if full {
		p.keep(ctx)
	}
	return data, nil
}

// keep writes what has been fetched. If it cannot, that is fetched again when it is next wanted.
func (p *promised) keep(ctx context.Context) {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	waiting := p.waiting
	p.waiting, p.size = nil, 0
	clear(p.byID)
	if len(waiting) == 0 {
		return
	}
	b, err := p.store.Join(ctx)
	if err != nil {
		return
	}
	defer b.Close()
	for _, o := range waiting {
		_, _ = b.Put(o.kind, o.data) // A failure to write spoils the batch, and one that is refused is left out.
	}
	_ = b.Sync()
}

// Held reads only what the store itself holds.
func (r *Reader) Held() objects.Reader { return held{r} }

type held struct{ *Reader }

func (h held) Get(kind objects.Kind, id objects.ID) ([]byte, error) {
	return h.store.get(h.ctx, kind, id)
}

// Held is [Reader.Held], with what has been put.
func (b *Batch) Held() objects.Reader { return heldBatch{b} }

type heldBatch struct{ *Batch }

func (h heldBatch) Get(kind objects.Kind, id objects.ID) ([]byte, error) { return h.getHeld(kind, id) }

// Trusting is r, except that a lazy clone also has all that its remote has.
func (r *Reader) Trusting() objects.Reader { return trusting{r} }

type trusting struct{ *Reader }

func (t trusting) Has(kind objects.Kind, id objects.ID) (bool, error) {
	has, err := t.Reader.Has(kind, id)
	if has || err != nil || !t.store.mayLack(kind) {
		return has, err
	}
	return t.store.promised.from(t.fetching).Has(kind, id)
}
