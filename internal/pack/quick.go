package pack

import (
	"slices"
	"strings"

	"github.com/klauspost/compress/s2"
)

// A first commit of a large tree spends two thirds of its time in zstd. S2 is several times as fast and stores
// half as much again, so a batch that is told to hurry uses it, in packs that the next upkeep rewrites.

const (
	// quickPrefix starts the name of a pack that may have blocks in S2.
	quickPrefix = "quick-"
	// hurryAfter is how much a batch stores as usual before it hurries.
	hurryAfter = 8 << 20
)

func (f *file) isQuick() bool { return strings.HasPrefix(f.name, quickPrefix) }

func compressQuickly(content, out []byte) ([]byte, byte) {
	out = slices.Grow(out, s2.MaxEncodedLen(len(content)))
	compressed := s2.Encode(out[len(out):cap(out)], content)
	return out[:len(out)+len(compressed)], codecS2
}

func decompressQuickly(stored []byte, size int) ([]byte, error) {
	if n, err := s2.DecodedLen(stored); err != nil || n != size {
		return nil, s2.ErrCorrupt
	}
	return s2.Decode(make([]byte, size), stored)
}

// Hurry lets a batch in a folder trade room for time, if it turns out to be large. It must come before any write.
// If [Batch.Hurried] then says so, the caller must see that upkeep follows.
func (b *Batch) Hurry() {
	if !b.store.traits.remote {
		b.mayHurry = true
		b.packSize = hurryAfter
	}
}

// Hurried reports whether the batch has stored anything in the quick way.
func (b *Batch) Hurried() bool { return b.quick.Load() }

// considerHurrying is called once the batch has filled its first pack.
// What hardly compresses gains nothing from hurrying, and would be rewritten in vain.
func (b *Batch) considerHurrying() error {
	b.mayHurry = false
	b.packSize = maxPackSize
	if b.contentSize < 2*b.written.Load() {
		return nil
	}
	if err := b.store.folder.AllowQuickPacks(); err != nil {
		return err
	}
	b.quick.Store(true)
	return nil
}
