package spill

import (
	"fmt"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
)

func TestATableAgreesWithAMapAsItGrows(t *testing.T) {
	defer func(was int) { inMemory = was }(inMemory)
	inMemory = 10
	dir := t.TempDir()
	table := New(dir)
	defer table.Close()
	idOf := func(n int) objects.ID { return objects.Sum(objects.KindChunk, fmt.Append(nil, n)) }
	const ids = 3000
	want := map[objects.ID]Value{}
	random := rand.New(rand.NewPCG(1, 2))
	for step := range 2 * ids {
		id := idOf(random.IntN(ids))
		want[id] = Value{0: byte(step), 23: byte(step >> 8)}
		assert.NoError(t, table.Set(id, want[id]))
	}
	assert.Equal(t, "the length", table.Len(), len(want))
	for n := range ids {
		got, found, err := table.Get(idOf(n))
		assert.NoError(t, err)
		value, isSet := want[idOf(n)]
		assert.Equal(t, "found", found, isSet)
		assert.Equal(t, "the value", got, value)
	}
	assert.Equal(t, "those in memory", len(table.first), inMemory)
	assert.Equal(t, "files that a crash would leave", len(assert.Must(os.ReadDir(dir))(t)), 0)
}
