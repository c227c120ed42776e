package bucket

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"time"

	"github.com/klauspost/compress/flate"

	"github.com/snap/snap/internal/codec"
	"github.com/snap/snap/refs"
)

const (
	stateMagic   = "SNAPREFS"
	segmentMagic = "SNAPLOGS"
	firstFormat  = 1
	// guardedFormat has the same bytes. It keeps out a snap that would not heed the store's rules and purges.
	guardedFormat = 2
	maxObject     = 256 << 20 // the size of the state or a segment, compressed or not
)

// seal compresses body, between a header and a checksum of both.
func seal(magic string, format uint32, body []byte) []byte {
	out := bytes.NewBuffer(binary.LittleEndian.AppendUint32([]byte(magic), format))
	w, _ := flate.NewWriter(out, 3) // The level is valid, and a Buffer takes every write.
	_, _ = w.Write(body)
	_ = w.Close()
	return binary.LittleEndian.AppendUint32(out.Bytes(), crc32.ChecksumIEEE(out.Bytes()))
}

func unseal(magic string, sealed []byte) ([]byte, error) {
	start, end := len(magic)+4, len(sealed)-4
	if end < start || !bytes.HasPrefix(sealed, []byte(magic)) {
		return nil, fmt.Errorf("%w, or not snap's", ErrDamaged)
	}
	if crc32.ChecksumIEEE(sealed[:end]) != binary.LittleEndian.Uint32(sealed[end:]) {
		return nil, fmt.Errorf("%w: its checksum is wrong", ErrDamaged)
	}
	version := binary.LittleEndian.Uint32(sealed[len(magic):])
	if version > guardedFormat {
		return nil, fmt.Errorf("in format %d, %w", version, ErrNewer)
	}
	body, err := io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(sealed[start:end])), maxObject))
	if err != nil || version < firstFormat {
		return nil, errMalformed
	}
	return body, nil
}

var errMalformed = fmt.Errorf("%w: it is malformed", ErrDamaged)

func (s *state) encode() []byte { return seal(stateMagic, s.format, s.body()) }

func (s *state) body() []byte {
	b := appendList(binary.AppendUvarint(nil, s.counter), s.writes, appendToken)
	b = binary.AppendUvarint(binary.AppendUvarint(b, s.sweeps), s.expiries)
	b = binary.AppendVarint(b, s.horizon.Unix())
	b = binary.AppendUvarint(b, uint64(s.horizon.Nanosecond()))
	b = appendList(appendList(b, s.probed, codec.AppendSized[string]), s.leaving, codec.AppendSized[string])
	b = appendList(b, s.segments, func(b []byte, seg segment) []byte {
		return appendToken(binary.AppendUvarint(b, seg.expiries), seg.token)
	})
	b = appendList(b, s.recent, appendEntry)
	return appendList(b, s.sortedHeads(), func(b []byte, h head) []byte {
		last := -1
		return appendList(appendEntry(b, h.Entry), h.segments, func(b []byte, at int) []byte {
			gap := at - last - 1
			last = at
			return binary.AppendUvarint(b, uint64(gap))
		})
	})
}

// decodeState accepts only what encode writes, which it proves by encoding the result again.
func decodeState(sealed []byte) (*state, error) {
	body, err := unseal(stateMagic, sealed)
	if err != nil {
		return nil, err
	}
	d := &decoder{codec.Strict(body)}
	s := &state{format: binary.LittleEndian.Uint32(sealed[len(stateMagic):]), heads: map[refs.Ref]head{}}
	s.counter = d.Uint()
	s.writes = readList(d, d.token)
	s.sweeps = d.Uint()
	s.expiries = d.Uint()
	s.horizon = time.Unix(d.Int(), int64(d.Uint())).UTC()
	s.probed = readList(d, d.string)
	s.leaving = readList(d, d.string)
	s.segments = readList(d, d.segment)
	s.recent = readList(d, d.entry)
	for _, h := range readList(d, func() head { return d.head(len(s.segments)) }) {
		s.heads[h.Ref] = h
	}
	if d.Failed() || !slices.IsSorted(s.leaving) || !bytes.Equal(s.body(), body) {
		return nil, errMalformed
	}
	return s, nil
}

func encodeSegment(entries []refs.Entry) []byte {
	return seal(segmentMagic, firstFormat, appendList(nil, entries, appendEntry))
}

func decodeSegment(sealed []byte) ([]refs.Entry, error) {
	body, err := unseal(segmentMagic, sealed)
	if err != nil {
		return nil, err
	}
	d := &decoder{codec.Lenient(body)}
	entries := readList(d, d.entry)
	if d.Failed() || d.More() {
		return nil, errMalformed
	}
	return entries, nil
}

func appendList[T any](b []byte, list []T, each func([]byte, T) []byte) []byte {
	b = binary.AppendUvarint(b, uint64(len(list)))
	for _, item := range list {
		b = each(b, item)
	}
	return b
}

func appendToken(b []byte, t token) []byte { return append(b, t[:]...) }

func appendEntry(b []byte, e refs.Entry) []byte {
	record, _ := e.MarshalBinary() // Every entry here came from UnmarshalBinary.
	return codec.AppendSized(b, record)
}

// decoder reads the parts of the state and of a segment.
type decoder struct{ codec.Decoder[[]byte] }

func readList[T any](d *decoder, each func() T) []T {
	var list []T
	for n := d.Uint(); n > 0 && !d.Failed(); n-- {
		list = append(list, each())
	}
	return list
}

func (d *decoder) token() (t token) {
	d.Fill(t[:])
	return t
}

func (d *decoder) string() string { return string(d.Sized()) }

func (d *decoder) segment() segment { return segment{expiries: d.Uint(), token: d.token()} }

func (d *decoder) entry() (e refs.Entry) {
	if err := e.UnmarshalBinary(d.Sized()); err != nil {
		d.Fail("%v", err)
	}
	return e
}

// head reads an entry and the positions of its ref's segments, each written as the gap since the last.
func (d *decoder) head(segmentCount int) head {
	h := head{Entry: d.entry()}
	last := -1
	h.segments = readList(d, func() int {
		last += 1 + int(d.UintUpTo(uint64(segmentCount)))
		if last >= segmentCount {
			d.Fail("a head names a segment that the state lacks")
		}
		return last
	})
	return h
}
