package packindex

import (
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"slices"
	"sort"
	"sync/atomic"
	"time"

	"github.com/snap/snap/internal/codec"
	"github.com/snap/snap/objects"
)

const (
	entrySize    = 10
	shardEntries = 1024
	shardSize    = shardEntries*entrySize + crc32.Size
	kindBits     = 4
)

// ErrDamaged reports a head or a run that cannot be used.
var ErrDamaged = errors.New("the index across the packs is damaged")

// Pack is a pack as the index knows it.
type Pack struct {
	Name string
	Size int64
	Made time.Time
}

// Key is as much of an object as the index keeps.
type Key struct {
	Prefix uint64
	Kind   objects.Kind
}

// PrefixOf is the first six bytes of an id.
func PrefixOf(id objects.ID) uint64 { return binary.BigEndian.Uint64(id[:]) >> 16 }

// entry says that the pack at a position in the run's table has an object.
type entry struct {
	Key
	pack uint32
}

func (e entry) appendTo(b []byte) []byte {
	b = binary.BigEndian.AppendUint16(b, uint16(e.Prefix>>32))
	b = binary.BigEndian.AppendUint32(b, uint32(e.Prefix))
	return binary.BigEndian.AppendUint32(b, e.pack<<kindBits|uint32(e.Kind))
}

// shard is some entries, still encoded.
type shard []byte

func (s shard) len() int { return len(s) / entrySize }

func (s shard) at(i int) entry {
	b := s[i*entrySize:]
	rest := binary.BigEndian.Uint32(b[6:])
	return entry{Key: Key{Prefix: binary.BigEndian.Uint64(b) >> 16, Kind: objects.Kind(rest & (1<<kindBits - 1))}, pack: rest >> kindBits}
}

// source reads the bytes of one run.
type source interface {
	ReadAt(ctx context.Context, p []byte, offset int64) (int, error)
}

// localSource is a run in memory or in a temporary file.
type localSource struct{ content io.ReaderAt }

func (s localSource) ReadAt(_ context.Context, p []byte, offset int64) (int, error) {
	return s.content.ReadAt(p, offset)
}

// runInfo is a run as the head names it.
type runInfo struct {
	Name    string `json:"name,omitempty"`
	Size    int64  `json:"size"`
	Entries int64  `json:"entries"`
}

// run is its shards, and then its table.
type run struct {
	runInfo
	source source
	loaded atomic.Pointer[table]
}

// table is the first prefix of each shard, and the packs that the run covers.
type table struct {
	firsts []uint64
	packs  []Pack
}

func (r *run) shards() int64 { return (r.Entries + shardEntries - 1) / shardEntries }

// readChecked reads bytes that are followed by their checksum.
func (r *run) readChecked(ctx context.Context, offset, length int64) ([]byte, error) {
	const longest = 1 << 28
	if offset < 0 || length < 0 || length > longest || offset+length+crc32.Size > r.Size {
		return nil, ErrDamaged
	}
	data := make([]byte, length+crc32.Size)
	_, err := r.source.ReadAt(ctx, data, offset)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return nil, ErrDamaged
	case err != nil:
		return nil, err
	case crc32.ChecksumIEEE(data[:length]) != binary.BigEndian.Uint32(data[length:]):
		return nil, ErrDamaged
	}
	return data[:length], nil
}

func withChecksum(data []byte) []byte {
	return binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
}

func (r *run) table(ctx context.Context) (*table, error) {
	if t := r.loaded.Load(); t != nil {
		return t, nil
	}
	start := r.Entries*entrySize + r.shards()*crc32.Size
	data, err := r.readChecked(ctx, start, r.Size-start-crc32.Size)
	if err != nil {
		return nil, err
	}
	d := codec.Lenient(data)
	t := &table{}
	for n := r.shards(); n > 0 && !d.Failed(); n-- {
		t.firsts = append(t.firsts, d.Uint())
	}
	for d.More() && !d.Failed() {
		t.packs = append(t.packs, Pack{Name: string(d.Sized()), Size: d.Int(), Made: time.Unix(d.Int(), 0)})
	}
	if d.Failed() {
		return nil, ErrDamaged
	}
	r.loaded.Store(t)
	return t, nil
}

func (t *table) encode() (b []byte) {
	for _, first := range t.firsts {
		b = binary.AppendUvarint(b, first)
	}
	for _, p := range t.packs {
		b = codec.AppendSized(b, p.Name)
		b = binary.AppendVarint(b, p.Size)
		b = binary.AppendVarint(b, p.Made.Unix())
	}
	return withChecksum(b)
}

func (r *run) shard(ctx context.Context, n int) (shard, error) {
	return r.readChecked(ctx, int64(n)*shardSize, min(shardEntries, r.Entries-int64(n)*shardEntries)*entrySize)
}

// locate lists the packs with an object of one of the kinds whose prefix is from low to high.
func (r *run) locate(ctx context.Context, low, high uint64, kinds []objects.Kind) (found []Pack, err error) {
	t, err := r.table(ctx)
	if err != nil {
		return nil, err
	}
	n, _ := slices.BinarySearch(t.firsts, low)
	for n = max(n-1, 0); n < len(t.firsts) && t.firsts[n] <= high; n++ {
		s, err := r.shard(ctx, n)
		if err != nil {
			return nil, err
		}
		i := sort.Search(s.len(), func(i int) bool { return s.at(i).Prefix >= low })
		for ; i < s.len() && s.at(i).Prefix <= high; i++ {
			e := s.at(i)
			if int(e.pack) >= len(t.packs) {
				return nil, ErrDamaged
			}
			if slices.Contains(kinds, e.Kind) {
				found = append(found, t.packs[e.pack])
			}
		}
	}
	return found, nil
}
