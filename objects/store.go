package objects

import (
	"fmt"
	"slices"
	"sync"

	"github.com/snap/snap/internal/fault"
)

// Reader reads objects. It is safe for concurrent use.
type Reader interface {
	// Get returns the object's bytes, checked against id. The caller must not
	// change them. It fails with a [*MissingError] or a [*CorruptError].
	Get(kind Kind, id ID) ([]byte, error)
	// Has reports whether the object is there, without reading it. It says
	// nothing of the objects that it refers to.
	Has(kind Kind, id ID) (bool, error)
}

// Writer adds objects. It is safe for concurrent use.
type Writer interface {
	// Put stores data, unless it is already there, and does not keep the slice.
	Put(kind Kind, data []byte) (ID, error)
	// Lane returns a writer whose objects are kept side by side. Goroutines
	// that write much take one each, so that their objects do not interleave.
	Lane() Lane
}

// Lane is a [Writer] that must be closed before its parent is.
type Lane interface {
	Writer
	Close() error
}

// ReadWriter reads back what it has written.
type ReadWriter interface {
	Reader
	Writer
}

// MissingError reports an object that the store lacks.
type MissingError struct {
	Kind Kind
	ID   ID
}

func (e *MissingError) Error() string { return fmt.Sprintf("the store has no %s %s", e.Kind, e.ID) }

// Is matches [ErrDamaged].
func (*MissingError) Is(target error) bool { return target == ErrDamaged }

// CorruptError reports an object that does not match its id or is not a valid encoding.
type CorruptError struct {
	Kind   Kind
	ID     ID
	Reason string
}

func (e *CorruptError) Error() string {
	return fmt.Sprintf("%s %s is not valid: %s", e.Kind, e.ID, e.Reason)
}

// Is matches [ErrDamaged].
func (*CorruptError) Is(target error) bool { return target == ErrDamaged }

// ErrDamaged is the kind of every error that says a store lacks something, or holds it wrongly.
var ErrDamaged = fault.ErrDamaged

// Memory keeps objects in memory, optionally on top of another store.
type Memory struct {
	under    Reader
	hashOnly bool

	mu      sync.RWMutex
	objects map[ID]held
}

type held struct {
	kind Kind
	data []byte
}

// NewMemory returns an empty store.
func NewMemory() *Memory { return &Memory{objects: map[ID]held{}} }

// NewOverlay returns a store that reads through to under and never writes to it.
func NewOverlay(under Reader) *Memory { return &Memory{under: under, objects: map[ID]held{}} }

// NewHasher is [NewOverlay] for working out ids: it drops the content of files
// and keeps only trees, links and snapshots. under may be nil.
func NewHasher(under Reader) *Memory {
	m := NewOverlay(under)
	m.hashOnly = true
	return m
}

func (m *Memory) find(kind Kind, id ID) ([]byte, bool) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	o := m.objects[id]
	return o.data, o.kind == kind
}

// Get implements [Reader].
func (m *Memory) Get(kind Kind, id ID) ([]byte, error) {
	if data, ok := m.find(kind, id); ok {
		return data, nil
	}
	if m.under == nil {
		return nil, &MissingError{kind, id}
	}
	return m.under.Get(kind, id)
}

// Has implements [Reader].
func (m *Memory) Has(kind Kind, id ID) (bool, error) {
	if _, ok := m.find(kind, id); ok || m.under == nil {
		return ok, nil
	}
	return m.under.Has(kind, id)
}

// Put implements [Writer].
func (m *Memory) Put(kind Kind, data []byte) (ID, error) {
	id := Sum(kind, data)
	if !m.hashOnly || kind > KindList {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.objects[id] = held{kind, slices.Clone(data)}
	}
	return id, nil
}

// Lane implements [Writer].
func (m *Memory) Lane() Lane { return memoryLane{m} }

// Len counts the objects held in memory.
func (m *Memory) Len() int {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return len(m.objects)
}

type memoryLane struct{ *Memory }

func (memoryLane) Close() error { return nil }
