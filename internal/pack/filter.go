package pack

import (
	"context"
	"math/bits"

	"github.com/snap/snap/objects"
)

// filter is a Bloom filter of a pack's ids, at two bytes each. Most look-ups in a store of
// several packs are of an id that this one lacks, and it answers those without a page.
type filter []uint64

// place picks a word, and four of its bits. An id is a hash already.
func (f filter) place(id objects.ID) (word *uint64, mask uint64) {
	at, _ := bits.Mul64(le.Uint64(id[8:]), uint64(len(f)))
	return &f[at], 1<<(id[16]&63) | 1<<(id[17]&63) | 1<<(id[18]&63) | 1<<(id[19]&63)
}

// lacks reports whether the pack is known not to hold id. It reads the whole
// index into a filter once the look-ups have cost about as much as that does.
func (f *file) lacks(ctx context.Context, id objects.ID) bool {
	if known := f.filter.Load(); known != nil {
		word, mask := known.place(id)
		return *word&mask != mask
	}
	if f.lookUps.Add(1) != 256+2*int64(len(f.firsts)) {
		return false
	}
	built := make(filter, f.count/4+1)
	for n := range f.firsts {
		p, err := f.readPage(ctx, n)
		if err != nil {
			return false // The look-up that needs that page reports it.
		}
		for i := range p.len() {
			word, mask := built.place(p.at(i).id)
			*word |= mask
		}
	}
	f.filter.Store(&built)
	return false
}
