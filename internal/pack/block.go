package pack

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"runtime"
	"slices"
	"sync"

	entropy "github.com/klauspost/compress"
	"github.com/klauspost/compress/zstd"

	"github.com/snap/snap/internal/codec"
	"github.com/snap/snap/objects"
)

// The codecs that a block may name.
const (
	codecRaw = iota
	codecZstd
	codecS2
)

const (
	blockHeaderSize = 19
	maxBlockObjects = 1<<16 - 1
	maxBlockSize    = 2 * objects.MaxSize // of the content, and of the stored form
)

var (
	le         = binary.LittleEndian
	castagnoli = sync.OnceValue(func() *crc32.Table { return crc32.MakeTable(crc32.Castagnoli) })

	errBlock = errors.New("its block is damaged")
)

func checksum(data []byte) uint32 { return crc32.Checksum(data, castagnoli()) }

// Objects carry their own hashes, so frames go without zstd's checksum.
var encoder = sync.OnceValue(func() *zstd.Encoder {
	return must(zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false),
		zstd.WithEncoderConcurrency(min(runtime.GOMAXPROCS(0), 16))))
})

var decoder = sync.OnceValue(func() *zstd.Decoder {
	return must(zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderMaxMemory(maxBlockSize),
		zstd.WithDecoderConcurrency(min(runtime.GOMAXPROCS(0), 16))))
})

// must is for constructors that fail only on options that are constant here.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// member is one object of a block.
type member struct {
	kind       objects.Kind
	start, end uint32
}

// block is objects that are compressed together.
type block struct {
	members []member
	content []byte
}

func (b *block) add(kind objects.Kind, data []byte) {
	start := len(b.content)
	b.content = append(b.content, data...)
	b.members = append(b.members, member{kind: kind, start: uint32(start), end: uint32(len(b.content))})
}

func (b *block) object(ordinal int) []byte {
	m := b.members[ordinal]
	return b.content[m.start:m.end:m.end]
}

// A compressor appends content to out in some codec, and names that. For codecRaw it appends nothing.
type compressor func(content, out []byte) (_ []byte, codec byte)

func compress(content, out []byte) ([]byte, byte) {
	if looksRandom(content) {
		return out, codecRaw
	}
	return encoder().EncodeAll(content, out), codecZstd
}

// looksRandom reports whether each of a few samples of a large block is as even in its bytes as compressed data is.
func looksRandom(content []byte) bool {
	const samples, size = 4, 2048
	if len(content) < chunkBlockSize/2 {
		return false
	}
	for i := range samples {
		sample := content[i*(len(content)-size)/(samples-1):][:size]
		if entropy.ShannonEntropyBits(sample) < size*8*97/100 {
			return false
		}
	}
	return true
}

// encode writes the block's stored form over out.
func (b *block) encode(out []byte, with compressor) []byte {
	out = append(out[:0], make([]byte, blockHeaderSize)...)
	for _, m := range b.members {
		out = binary.AppendUvarint(append(out, byte(m.kind)), uint64(m.end-m.start))
	}
	tableEnd := len(out)
	out[4] = codecRaw
	// A block this small saves less than setting up the encoder costs.
	if len(b.content) >= 512 {
		var codec byte
		out, codec = with(b.content, out)
		if codec != codecRaw && len(out)-tableEnd < len(b.content) {
			out[4] = codec
		}
	}
	if out[4] == codecRaw {
		out = append(out[:tableEnd], b.content...)
	}
	le.PutUint16(out[5:], uint16(len(b.members)))
	le.PutUint32(out[7:], uint32(tableEnd-blockHeaderSize))
	le.PutUint32(out[11:], uint32(len(b.content)))
	le.PutUint32(out[15:], uint32(len(out)-tableEnd))
	le.PutUint32(out, checksum(out[4:tableEnd]))
	return out
}

// storedSize is the length of the block whose header starts data, if that header is sound.
func storedSize(header []byte) int64 {
	return blockHeaderSize + int64(le.Uint32(header[7:])) + int64(le.Uint32(header[15:]))
}

// decodeBlock is the inverse of encode. A raw block keeps stored.
func decodeBlock(stored []byte) (*block, error) {
	if len(stored) < blockHeaderSize || storedSize(stored) != int64(len(stored)) {
		return nil, errBlock
	}
	tableEnd := blockHeaderSize + int(le.Uint32(stored[7:]))
	size := le.Uint32(stored[11:])
	if le.Uint32(stored) != checksum(stored[4:tableEnd]) || size > maxBlockSize {
		return nil, errBlock
	}
	b := &block{members: make([]member, le.Uint16(stored[5:])), content: stored[tableEnd:]}
	table := codec.Lenient(stored[blockHeaderSize:tableEnd])
	var end uint32
	for i := range b.members {
		kind := objects.Kind(table.Byte())
		length := uint32(table.UintUpTo(uint64(size - end)))
		if table.Failed() || !kind.Valid() {
			return nil, errBlock
		}
		b.members[i] = member{kind: kind, start: end, end: end + length}
		end += length
	}
	var err error
	switch stored[4] {
	case codecRaw:
	case codecZstd:
		// The spare capacity lets the decoder copy in wide words.
		b.content, err = decoder().DecodeAll(b.content, slices.Grow([]byte(nil), int(size)+32))
	case codecS2:
		b.content, err = decompressQuickly(b.content, int(size))
	default:
		err = fmt.Errorf("unknown codec %d", stored[4])
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errBlock, err)
	}
	if table.More() || end != size || len(b.content) != int(size) {
		return nil, errBlock
	}
	return b, nil
}
