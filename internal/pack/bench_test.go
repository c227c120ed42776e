package pack

import (
	"context"
	"testing"
)

// BenchmarkLocal times cached look-ups in a folder of several packs, where any overhead shows most.
func BenchmarkLocal(b *testing.B) {
	s := open(b, b.TempDir())
	var all []object
	for seed := range 4 {
		some := sample(seed, 1000, 100)
		commit(b, s, some)
		all = append(all, some...)
	}
	ids := idsOf(all)
	r := s.Reader(context.Background())

	b.Run("Get", func(b *testing.B) {
		for i := 0; b.Loop(); i = (i + 1) % len(all) {
			if _, err := r.Get(all[i].kind, ids[i]); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("Has", func(b *testing.B) {
		for i := 0; b.Loop(); i = (i + 1) % len(all) {
			if found, err := r.Has(all[i].kind, ids[i]); !found {
				b.Fatalf("object %d is not found: %v", i, err)
			}
		}
	})
}
