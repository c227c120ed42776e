package objects

import (
	"encoding/binary"
	"sync"

	"github.com/zeebo/blake3"
)

// MaxChunk is the largest chunk, and so the largest file that is a single chunk.
const MaxChunk = 256 << 10

// The chunker is FastCDC with normalised chunking. These constants and the gear
// table define the id of every large file, and can never change.
const (
	minChunk    = 16 << 10
	normalChunk = 64 << 10
	strictBelow = 1 << (64 - 18) // before normalChunk, a cut needs 18 zero bits
	easyBelow   = 1 << (64 - 14) // after it, 14
)

var gearTable = sync.OnceValue(func() *[256]uint64 {
	var stream [256 * 8]byte
	blake3.DeriveKey("snap v1 gear", nil, stream[:])
	var table [256]uint64
	for i := range table {
		table[i] = binary.LittleEndian.Uint64(stream[8*i:])
	}
	return &table
})

// cut returns the length of the chunk that starts data, which holds either
// MaxChunk bytes or more, or all that is left of the file.
func cut(data []byte) int {
	if len(data) <= minChunk {
		return len(data)
	}
	normal := min(len(data), normalChunk)
	end := min(len(data), MaxChunk)
	n, hash, found := roll(data[minChunk:normal], 0, strictBelow)
	if found {
		return minChunk + n
	}
	n, _, _ = roll(data[normal:end], hash, easyBelow)
	return normal + n
}

// roll feeds data to the gear hash until it falls below limit, and returns the bytes used.
func roll(data []byte, hash, limit uint64) (int, uint64, bool) {
	gear := gearTable()
	_ = gear[0]
	i := 0
	// Four bytes a turn; the byte-wise loop below finds the exact place.
	for ; i+4 <= len(data); i += 4 {
		b := data[i : i+4 : i+4]
		h0 := hash*2 + gear[b[0]]
		h1 := h0*2 + gear[b[1]]
		h2 := h1*2 + gear[b[2]]
		h3 := h2*2 + gear[b[3]]
		if h0 < limit || h1 < limit || h2 < limit || h3 < limit {
			break
		}
		hash = h3
	}
	for ; i < len(data); i++ {
		hash = hash*2 + gear[data[i]]
		if hash < limit {
			return i + 1, hash, true
		}
	}
	return len(data), hash, false
}
