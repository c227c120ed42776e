package objects

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"

	"github.com/zeebo/blake3"
)

func isCorrupt(err error) bool {
	_, ok := errors.AsType[*CorruptError](err)
	return ok
}

func seeded(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 1)) }

// stream is the output of `printf snap | b3sum --raw --length n`.
func stream(n int) []byte {
	h, data := blake3.New(), make([]byte, n)
	_, _ = h.WriteString("snap") // A hash never fails.
	_, _ = h.Digest().Read(data)
	return data
}

func named(name string, e Entry) Entry {
	e.Name = name
	return e
}

// file describes a file without storing its content.
func file(name, content string) Entry {
	return named(name, FileEntry(Blob{Sum(KindChunk, []byte(content)), int64(len(content))}, 0o644))
}

func numbered(n int) []Entry {
	entries := make([]Entry, n)
	for i := range entries {
		entries[i] = file(fmt.Sprintf("f%05d", i), "hello\n")
	}
	return entries
}

// meter counts the bytes read from a store, and the new bytes written to it.
type meter struct {
	*Memory
	read, written atomic.Int64
}

func (m *meter) Get(kind Kind, id ID) ([]byte, error) {
	data, err := m.Memory.Get(kind, id)
	m.read.Add(int64(len(data)))
	return data, err
}

func (m *meter) Put(kind Kind, data []byte) (ID, error) {
	if _, found := m.find(kind, Sum(kind, data)); !found {
		m.written.Add(int64(len(data)))
	}
	return m.Memory.Put(kind, data)
}
