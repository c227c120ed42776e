package objects_test

import (
	"bytes"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/snap/snap/objects"
)

type countingReaderAt struct {
	*bytes.Reader
	read int
}

func (r *countingReaderAt) ReadAt(p []byte, off int64) (int, error) {
	r.read += len(p)
	return r.Reader.ReadAt(p, off)
}

func TestRewriteBlobGivesTheSameIDAndReadsLittle(t *testing.T) {
	source := rand.NewChaCha8([32]byte{4})
	random := rand.New(source)
	original := make([]byte, 24<<20)
	_, _ = source.Read(original[:20<<20]) // The rest is zeros, which have no natural boundary.
	store := objects.NewMemory()
	old, err := objects.WriteBytes(store, original)
	if err != nil {
		t.Fatal(err)
	}
	for round := range 30 {
		kept := []int{len(original), len(original), random.IntN(len(original))}[round%3]
		data := append(slices.Clone(original[:kept]), make([]byte, round%2*random.IntN(600<<10))...)
		edits := []int64{int64(random.IntN(min(kept, 18<<20))), int64(random.IntN(min(kept, 18<<20)))}[:round%5%3]
		for _, at := range edits {
			data[at]++
		}
		content := &countingReaderAt{Reader: bytes.NewReader(data)}
		got, err := objects.RewriteBlob(store, old, io.NewSectionReader(content, 0, int64(len(data))), func(start, end int64) bool {
			return end <= int64(kept) && !slices.ContainsFunc(edits, func(at int64) bool { return at >= start && at < end })
		})
		want, _ := objects.WriteBytes(objects.NewHasher(nil), data)
		if err != nil || got != want || objects.CheckBlob(store, got) != nil {
			t.Fatalf("round %d: got %v, %v; want %v, whole", round, got, err, want)
		}
		if content.read > 2<<20 {
			t.Errorf("round %d read %d bytes", round, content.read)
		}
	}
}
