package repeats

import (
	"errors"
	"testing"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
)

// doubled is a tree with one file that each of levels folders above it holds twice.
func doubled(t *testing.T, store objects.ReadWriter, levels int) objects.ID {
	e := objects.FileEntry(assert.Must(objects.WriteBytes(store, []byte("x")))(t), 0o644)
	for range levels {
		a, b := e, e
		a.Name, b.Name = "a", "b"
		e = objects.DirEntry(assert.Must(objects.WriteTree(store, []objects.Entry{a, b}))(t), 0o755)
	}
	return e.ID
}

func TestEveryRepeatIsCounted(t *testing.T) {
	store := objects.NewMemory()
	tree := doubled(t, store, 3)
	m := NewMeter(store)
	assert.NoError(t, m.Add(Pair{From: objects.EmptyTree(), To: tree}))
	assert.Equal(t, "added", m.Total, Size{Paths: 14, Written: 14, Files: 8})
	assert.Equal(t, "allowance", m.Allowance(100), 100+6*Factor)
	assert.NoError(t, m.Check(0))

	assert.NoError(t, m.Add(Pair{From: tree, To: objects.EmptyTree()}))
	assert.Equal(t, "added and deleted", m.Total, Size{Paths: 28, Written: 14, Files: 16})
}

func TestAHugeTreeMayBeDeletedButNotWritten(t *testing.T) {
	store := objects.NewMemory()
	tree := doubled(t, store, 100)
	m := NewMeter(store)
	assert.NoError(t, m.Add(Pair{From: tree, To: objects.EmptyTree()}))
	assert.NoError(t, m.Check(Received))

	assert.NoError(t, m.Add(Pair{From: objects.EmptyTree(), To: tree}))
	assert.Equal(t, "the count", m.Total.Written, maxCount)
	assert.Equal(t, "it is invalid", errors.Is(m.Check(Received), fault.ErrInvalid), true)
}
