package reflog

import (
	"bytes"
	"context"
	"encoding/hex"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/snap/snap/test/assert"
)

var sample = []string{"first", "\x00\x00\x00", "last\x00"}

// frozen holds "one" and "two" under the salt "saltsalt".
const frozen = "736e6170206c6f670100000073616c7473616c74400000000000000096fad1095400000000000000444bc348" +
	"030000009c67dee16f6e65d715fe5803000000a5" +
	"03000000154686cc74776fbf1d966903000000a5"

func TestFrozenFormat(t *testing.T) {
	data, _ := hex.DecodeString(frozen)
	f := newFixture(t)
	f.plant(data[:headerSize+overhead+3])
	assert.NoError(f.t, f.add("two"))
	f.holds("one", "two")
	if got := f.bytes(); !bytes.Equal(got, data) {
		t.Errorf("wrote %x", got)
	}

	data[8]++
	le.PutUint32(data[28:], crc32.ChecksumIEEE(data[:28]))
	f.plant(data)
	if _, err := f.Last(); err == nil || isDamaged(err) || !strings.Contains(err.Error(), "upgrade snap") {
		t.Errorf("a newer format: %v", err)
	}
}

func TestEveryFlippedBitIsDamage(t *testing.T) {
	f := newFixture(t, sample...)
	whole := f.bytes()
	lastStart := len(whole) - overhead - len(sample[2])
	for bit := range 8 * len(whole) {
		data := bytes.Clone(whole)
		data[bit/8] ^= 1 << (bit % 8)
		f.plant(data)
		forward, _, err1 := f.since(Cursor{})
		backward, err2 := f.backward()
		if !isDamaged(err1) || !isDamaged(err2) ||
			!slices.Equal(forward, sample[:len(forward)]) || !slices.Equal(backward, sample[3-len(backward):]) {
			t.Fatalf("bit %d: forward %q, %v; backward %q, %v", bit, forward, err1, backward, err2)
		}
		last, err := f.Last()
		if bit/8 >= headerSize && bit/8 < lastStart {
			if string(last) != sample[2] {
				t.Fatalf("bit %d: last %q, %v", bit, last, err)
			}
		} else if !isDamaged(err) || !isDamaged(f.add("more")) {
			t.Fatalf("bit %d: last %q, %v", bit, last, err)
		}
		if err := f.Rewrite(context.Background(), func(r [][]byte) ([][]byte, error) { return r, nil }); !isDamaged(err) {
			t.Fatalf("bit %d: Rewrite: %v", bit, err)
		}
		if f.warnings != nil || !bytes.Equal(f.bytes(), data) {
			t.Fatalf("bit %d was taken for a torn tail: %q", bit, f.warnings)
		}
	}
}

func TestEveryCutOpensAtTheLastWholeRecord(t *testing.T) {
	f := newFixture(t, sample...)
	whole := f.bytes()
	for size := range len(whole) + 1 {
		kept, end := 0, headerSize
		for ; kept < len(sample) && end+overhead+len(sample[kept]) <= size; kept++ {
			end += overhead + len(sample[kept])
		}
		for _, zeros := range []int{0, len(whole) - size, maxWindow + 1} {
			data := append(bytes.Clone(whole[:size]), make([]byte, zeros)...)
			f.plant(data)
			if !bytes.HasPrefix(data, whole[:headerSize]) {
				if _, err := f.Last(); !isDamaged(err) {
					t.Fatalf("cut at %d, in the header: %v", size, err)
				}
				continue
			}
			f.holds(sample[:kept]...)
			assert.NoError(f.t, f.add("next"))
			f.holds(append(sample[:kept:kept], "next")...)
			if len(f.warnings) != min(1, len(data)-end+len(sample)-kept) {
				t.Fatalf("cut at %d, %d zeros: warnings %q", size, zeros, f.warnings)
			}
			var saved []byte
			if names, _ := filepath.Glob(f.path + ".*.lost"); len(names) == 1 {
				saved, _ = os.ReadFile(names[0])
			}
			if !bytes.Equal(saved, bytes.TrimRight(data[end:], "\x00")) {
				t.Fatalf("cut at %d, %d zeros: saved %x", size, zeros, saved)
			}
		}
	}
}

func TestATornTailHidesNoOtherDamage(t *testing.T) {
	f := newFixture(t, sample...)
	whole := f.bytes()
	lastStart := len(whole) - overhead - len(sample[2])
	flipped := bytes.Clone(whole)
	flipped[lastStart-trailerSize-1] ^= 1
	for name, data := range map[string][]byte{
		"a flip before a cut":    flipped[:len(flipped)-4],
		"a flip before zeros":    append(flipped[:lastStart:lastStart], make([]byte, 50)...),
		"text after the end":     slices.Concat(whole, []byte("not a record at all")),
		"a record out of place":  slices.Concat(whole, whole[lastStart:]),
		"another log's record":   slices.Concat(whole[:lastStart], newFixture(t, sample...).bytes()[lastStart:]),
		"zeros inside of a tail": slices.Concat(whole[:lastStart], make([]byte, 10), whole[lastStart+10:]),
	} {
		f.plant(data)
		if last, err := f.Last(); !isDamaged(err) {
			t.Errorf("%s: %q, %v", name, last, err)
		}
	}
}

func TestAnAppendInProgressIsNotTorn(t *testing.T) {
	f := newFixture(t, "a", "b")
	whole := f.bytes()
	f.plant(whole[:len(whole)-5])
	lock, err := f.disk.TryExclusive(f.lockPath)
	assert.NoError(f.t, err)
	time.AfterFunc(50*time.Millisecond, func() {
		defer lock.Release()
		if err := os.WriteFile(f.path, whole, 0o644); err != nil {
			t.Error(err)
		}
	})
	f.holds("a", "b")
	if f.warnings != nil {
		t.Errorf("warnings %q", f.warnings)
	}
}

// FuzzLog puts any bytes after any part of a good log.
func FuzzLog(fz *testing.F) {
	whole, _ := hex.DecodeString(frozen)
	fz.Add(uint8(0), whole)
	fz.Add(uint8(60), make([]byte, 40))
	fz.Add(uint8(headerSize), bytes.Repeat([]byte{0xff}, 40))
	fz.Fuzz(func(t *testing.T, keep uint8, tail []byte) {
		f := newFixture(t)
		f.plant(slices.Concat(whole[:min(int(keep), len(whole))], tail))
		forward, _, err1 := f.since(Cursor{})
		backward, err2 := f.backward()
		if (err1 == nil) != (err2 == nil) {
			t.Fatalf("forward %q, %v; backward %q, %v", forward, err1, backward, err2)
		}
		if err1 == nil {
			f.holds(forward...)
			assert.NoError(f.t, f.add("next"))
			f.holds(append(forward, "next")...)
		}
	})
}
