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

	"github.com/snap/snap/refs"
)

const (
	stateMagic    = "SNAPREFS"
	segmentMagic  = "SNAPLOGS"
	formatVersion = 1
	maxObject     = 256 << 20 // the size of the state or a segment, compressed or not
)

// seal compresses body, between a header and a checksum of both.
func seal(magic string, body []byte) []byte {
	out := bytes.NewBuffer(binary.LittleEndian.AppendUint32([]byte(magic), formatVersion))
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
	if version > formatVersion {
		return nil, fmt.Errorf("in format %d, %w", version, ErrNewer)
	}
	body, err := io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(sealed[start:end])), maxObject))
	if err != nil || version != formatVersion {
		return nil, errMalformed
	}
	return body, nil
}

var errMalformed = fmt.Errorf("%w: it is malformed", ErrDamaged)

func (s *state) encode() []byte { return seal(stateMagic, s.body()) }

func (s *state) body() []byte {
	b := appendList(binary.AppendUvarint(nil, s.counter), s.writes, appendToken)
	b = binary.AppendUvarint(binary.AppendUvarint(b, s.sweeps), s.expiries)
	b = binary.AppendVarint(b, s.horizon.Unix())
	b = binary.AppendUvarint(b, uint64(s.horizon.Nanosecond()))
	b = appendList(appendList(b, s.probed, appendString), s.leaving, appendString)
	b = appendList(b, s.segments, func(b []byte, seg segment) []byte {
		return appendToken(binary.AppendUvarint(b, seg.expiries), seg.token)
	})
	b = appendList(b, s.recent, appendEntry)
	return appendList(b, s.sortedHeads(), func(b []byte, h head) []byte {
		last := -1
		return appendList(appendEntry(b, h.Entry), h.segments, func(b []byte, at int) []byte {
			b, last = binary.AppendUvarint(b, uint64(at-last-1)), at
			return b
		})
	})
}

// decodeState accepts only what encode writes. It reads leniently, and then
// proves the result by encoding it again.
func decodeState(sealed []byte) (*state, error) {
	body, err := unseal(stateMagic, sealed)
	if err != nil {
		return nil, err
	}
	r := &reader{Buffer: bytes.NewBuffer(body)}
	s := &state{counter: r.number(), writes: readList(r, r.token), sweeps: r.number(), expiries: r.number(), heads: map[refs.Ref]head{}}
	seconds, _ := binary.ReadVarint(r)
	s.horizon = time.Unix(seconds, int64(r.number())).UTC()
	s.probed, s.leaving = readList(r, r.string), readList(r, r.string)
	s.segments = readList(r, func() segment { return segment{r.number(), r.token()} })
	s.recent = readList(r, r.entry)
	for _, h := range readList(r, func() head {
		last := -1
		return head{r.entry(), readList(r, func() int {
			last += 1 + int(min(r.number(), uint64(len(s.segments))))
			r.bad = r.bad || last >= len(s.segments)
			return last
		})}
	}) {
		s.heads[h.Ref] = h
	}
	if r.bad || !slices.IsSorted(s.leaving) || !bytes.Equal(s.body(), body) {
		return nil, errMalformed
	}
	return s, nil
}

func encodeSegment(entries []refs.Entry) []byte {
	return seal(segmentMagic, appendList(nil, entries, appendEntry))
}

func decodeSegment(sealed []byte) ([]refs.Entry, error) {
	body, err := unseal(segmentMagic, sealed)
	if err != nil {
		return nil, err
	}
	r := &reader{Buffer: bytes.NewBuffer(body)}
	entries := readList(r, r.entry)
	if r.bad || r.Len() != 0 {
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

func appendString(b []byte, s string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(s))), s...)
}

func appendEntry(b []byte, e refs.Entry) []byte {
	record, _ := e.MarshalBinary() // Every entry here came from UnmarshalBinary.
	return appendString(b, string(record))
}

type reader struct {
	*bytes.Buffer
	bad bool
}

func readList[T any](r *reader, each func() T) (list []T) {
	for n := r.number(); n > 0 && !r.bad; n-- {
		list = append(list, each())
	}
	return list
}

func (r *reader) number() uint64 {
	n, err := binary.ReadUvarint(r)
	r.bad = r.bad || err != nil
	return n
}

func (r *reader) take(n uint64) []byte {
	r.bad = r.bad || n > uint64(r.Len())
	return r.Next(int(min(n, uint64(r.Len()))))
}

func (r *reader) token() (t token) {
	copy(t[:], r.take(uint64(len(t))))
	return t
}

func (r *reader) string() string { return string(r.take(r.number())) }

func (r *reader) entry() (e refs.Entry) {
	if e.UnmarshalBinary(r.take(r.number())) != nil {
		r.bad = true
	}
	return e
}
