package objects

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/snap/snap/test/assert"
)

func chunkSizes(r Reader, b Blob) (sizes []int, err error) {
	err = WalkBlob(r, b, func(kind Kind, part Blob) error {
		if kind == KindChunk {
			sizes = append(sizes, int(part.Size))
		}
		return nil
	})
	return sizes, err
}

// shortReader returns at most limit bytes a call.
type shortReader struct {
	io.Reader
	limit int
}

func (r shortReader) Read(p []byte) (int, error) { return r.Reader.Read(p[:min(len(p), r.limit)]) }

func TestChunksDependOnContentAlone(t *testing.T) {
	sizes := []int{MaxChunk + 1, segmentSize - 1, segmentSize, segmentSize + 1, 2 * segmentSize, 2*segmentSize + MaxChunk}
	for name, source := range map[string][]byte{"random": stream(5 << 20), "zeros": make([]byte, 5<<20)} {
		for _, size := range sizes {
			data := source[:size]
			var want []int
			for rest := data; len(rest) > 0; rest = rest[want[len(want)-1]:] {
				want = append(want, cut(rest))
			}
			for _, limit := range []int{509, MaxChunk, size} {
				s := NewMemory()
				b := assert.Must(WriteBlob(s, iotest.DataErrReader(shortReader{bytes.NewReader(data), limit})))(t)
				if got := assert.Must(chunkSizes(s, b))(t); !slices.Equal(got, want) {
					t.Errorf("%d %s bytes, read %d at a time: chunks %v, want %v", size, name, limit, got, want)
				}
				if !bytes.Equal(assert.Must(ReadBytes(s, b))(t), data) {
					t.Errorf("%d %s bytes do not come back", size, name)
				}
			}
		}
	}
}

func TestRangedReads(t *testing.T) {
	for _, size := range []int{0, 1, MaxChunk, MaxChunk + 1, 12 << 20} {
		s, data, rng := &meter{Memory: NewMemory()}, stream(size), seeded(size)
		b := assert.Must(WriteBytes(s, data))(t)
		r := OpenBlob(s, b)
		for range 300 {
			off, p := rng.IntN(size+2), make([]byte, 1+rng.IntN(1<<rng.IntN(20)))
			want := data[min(off, size):min(off+len(p), size)]
			n, err := r.ReadAt(p, int64(off))
			if !bytes.Equal(p[:n], want) || (n < len(p)) != errors.Is(err, io.EOF) {
				t.Fatalf("%d bytes at %d of %d: got %d, %v", len(p), off, size, n, err)
			}
		}
		s.read.Store(0)
		_, _ = OpenBlob(s, b).ReadAt(make([]byte, 1), int64(size/2))
		if n := s.read.Load(); n > MaxChunk+32<<10 {
			t.Errorf("one byte of %d cost %d", size, n)
		}
	}
}

func TestAnInsertionAddsFewObjects(t *testing.T) {
	s, data := NewMemory(), stream(12<<20)
	assert.Must(WriteBytes(s, data))(t)
	for _, at := range []int{0, segmentSize, 7_000_001, len(data)} {
		before := s.Len()
		assert.Must(WriteBytes(s, slices.Concat(data[:at], []byte{1}, data[at:])))(t)
		if added := s.Len() - before; added == 0 || added > 6 {
			t.Errorf("a byte at %d added %d objects to %d", at, added, before)
		}
	}
}

func TestAFailedReadIsNoShortFile(t *testing.T) {
	for _, size := range []int{10, 5 << 20} {
		r := io.MultiReader(bytes.NewReader(stream(size)), iotest.ErrReader(io.ErrUnexpectedEOF))
		if _, err := WriteBlob(NewMemory(), r); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("after %d bytes: %v", size, err)
		}
	}
}

func TestCheckBlobMissesNoPart(t *testing.T) {
	s := NewMemory()
	b := assert.Must(WriteBytes(s, stream(1<<20)))(t)
	assert.NoError(t, CheckBlob(s, b))
	for id, o := range s.objects {
		partial := NewMemory()
		for other, kept := range s.objects {
			if other != id {
				partial.objects[other] = kept
			}
		}
		if missing, ok := errors.AsType[*MissingError](CheckBlob(partial, b)); !ok || *missing != (MissingError{o.kind, id}) {
			t.Errorf("without %s %s: %v", o.kind, id.Short(), missing)
		}
	}
}
