package reflog

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/snap/snap/test/assert"
)

func anyRecord([]byte) error { return nil }

func TestRepairLosesAtMostTheDamagedRecord(t *testing.T) {
	f := newFixture(t, sample...)
	whole := f.bytes()
	for bit := 0; bit < 8*len(whole); bit += 5 {
		data, want := bytes.Clone(whole), slices.Clone(sample)
		data[bit/8] ^= 1 << (bit % 8)
		for i, start := 0, headerSize; i < len(sample); i, start = i+1, start+overhead+len(sample[i]) {
			if bit/8 >= start && bit/8 < start+overhead+len(sample[i]) {
				want = slices.Delete(want, i, i+1)
			}
		}
		f.plant(data)
		if err := f.Check(anyRecord); !isDamaged(err) {
			t.Fatalf("bit %d: %v", bit, err)
		}
		aside := t.TempDir()
		if kept, err := f.Repair(context.Background(), aside, anyRecord); err != nil || kept != len(want) {
			t.Fatalf("bit %d: kept %d, %v", bit, kept, err)
		}
		assert.NoError(f.t, f.Check(anyRecord))
		f.holds(want...)
		copies, _ := filepath.Glob(aside + "/*")
		if saved, _ := os.ReadFile(copies[0]); !bytes.Equal(saved, data) {
			t.Fatalf("bit %d: the copy is %x", bit, saved)
		}
	}
}
