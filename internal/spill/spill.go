// Package spill is a table of object ids that moves to disk once it outgrows a fixed amount of memory.
package spill

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/objects"
)

// Value is what the table keeps for an id.
type Value [24]byte

const (
	idSize      = len(objects.ID{})
	slotSize    = idSize + len(Value{})
	bucketSlots = 16
	bucketSize  = bucketSlots * slotSize
)

// inMemory is how many ids are kept in memory. Later ones go to the file.
var inMemory = 400_000

// Table maps ids, other than the zero one, to values. It is not safe for concurrent use.
type Table struct {
	dir    string
	first  map[objects.ID]Value
	later  *hashFile // nil until it is needed
	length int
}

// New returns an empty table, which must be closed. Any file that it needs is made in dir.
func New(dir string) *Table { return &Table{dir: dir, first: map[objects.ID]Value{}} }

// Close frees the table's file.
func (t *Table) Close() {
	if t.later != nil {
		_ = t.later.file.Close() // It has no name, so this deletes it.
	}
}

// Len counts the ids.
func (t *Table) Len() int { return t.length }

// Get returns the value of id.
func (t *Table) Get(id objects.ID) (v Value, found bool, err error) {
	if v, found := t.first[id]; found || t.later == nil {
		return v, found, nil
	}
	_, v, found, err = t.later.find(id)
	return v, found, err
}

// Set gives id a value.
func (t *Table) Set(id objects.ID, v Value) error {
	if _, found := t.first[id]; found || len(t.first) < inMemory {
		t.first[id] = v
		t.length = max(t.length, len(t.first))
		return nil
	}
	if err := t.makeRoom(); err != nil {
		return fmt.Errorf("cannot keep the list of objects on disk: %w", err)
	}
	added, err := t.later.set(id, v)
	if added {
		t.length++
	}
	return err
}

// makeRoom keeps the file at most two thirds full.
func (t *Table) makeRoom() error {
	old := t.later
	buckets := int64(inMemory)
	if old != nil {
		if 3*int64(t.length-len(t.first)) < 2*old.buckets*bucketSlots {
			return nil
		}
		buckets = 4 * old.buckets
	}
	file, err := disk.Unnamed(t.dir)
	if err != nil {
		return err
	}
	larger := &hashFile{file: file, buckets: buckets}
	err = file.Truncate(buckets * int64(bucketSize))
	if err == nil && old != nil {
		err = old.copyTo(larger)
	}
	if err != nil {
		return errors.Join(err, file.Close())
	}
	t.Close()
	t.later = larger
	return nil
}

// hashFile is buckets of slots. An id is in the first bucket with room, from the one that its bytes pick.
type hashFile struct {
	file    *os.File
	buckets int64
	buffer  [bucketSize]byte
}

// find returns the offset of the slot that has id, or else of the one that it should take.
func (h *hashFile) find(id objects.ID) (offset int64, v Value, found bool, err error) {
	for n := int64(binary.BigEndian.Uint64(id[8:]) % uint64(h.buckets)); ; n = (n + 1) % h.buckets {
		start := n * int64(bucketSize)
		if _, err := h.file.ReadAt(h.buffer[:], start); err != nil {
			return 0, Value{}, false, err
		}
		for at := 0; at < bucketSize; at += slotSize {
			if held := objects.ID(h.buffer[at:]); held == id || held.IsZero() {
				return start + int64(at), Value(h.buffer[at+idSize:]), held == id, nil
			}
		}
	}
}

func (h *hashFile) set(id objects.ID, v Value) (added bool, err error) {
	offset, _, found, err := h.find(id)
	if err != nil {
		return false, err
	}
	slot := append(append(h.buffer[:0], id[:]...), v[:]...)
	_, err = h.file.WriteAt(slot, offset)
	return !found && err == nil, err
}

func (h *hashFile) copyTo(other *hashFile) error {
	for n := range h.buckets {
		if _, err := h.file.ReadAt(h.buffer[:], n*int64(bucketSize)); err != nil {
			return err
		}
		for at := 0; at < bucketSize && !objects.ID(h.buffer[at:]).IsZero(); at += slotSize {
			if _, err := other.set(objects.ID(h.buffer[at:]), Value(h.buffer[at+idSize:])); err != nil {
				return err
			}
		}
	}
	return nil
}
