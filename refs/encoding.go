package refs

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/snap/snap/internal/codec"
	"github.com/snap/snap/objects"
)

// MarshalBinary spells e as a log holds it.
func (e Entry) MarshalBinary() ([]byte, error) {
	if err := e.checkWhole(); err != nil {
		return nil, err
	}
	b := append(make([]byte, 0, 256), byte(slices.Index(spaces[:], e.Ref.Space)), byte(slices.Index(ops[:], e.Op)))
	b = binary.AppendUvarint(b, e.Seq)
	b = binary.LittleEndian.AppendUint64(b, uint64(e.At.UnixMilli()))
	for _, t := range [...]Target{e.From, e.To} {
		b = append(b, byte(t.Kind))
		if !t.IsZero() {
			b = append(append(b, t.ID[:]...), t.Snapshot[:]...)
		}
	}
	b = append(b, e.Intent[:]...)
	for _, s := range [...]string{e.Ref.Name, e.Message, e.RequestID, e.Workspace, e.Actor} {
		b = codec.AppendSized(b, s)
	}
	return b, nil
}

// UnmarshalBinary accepts only what [Entry.MarshalBinary] writes.
func (e *Entry) UnmarshalBinary(record []byte) (err error) {
	*e, err = decode(record)
	return err
}

var errMalformed = errors.New("an entry is malformed")

// decode accepts only what [Entry.MarshalBinary] writes. Rather than check each
// field, it encodes the result again and compares the bytes.
func decode(record []byte) (Entry, error) {
	d := codec.Strict(record)
	var e Entry
	e.Ref.Space = spaces[int(d.Byte())%len(spaces)]
	e.Op = ops[int(d.Byte())%len(ops)]
	e.Seq = d.Uint()
	var at [8]byte
	d.Fill(at[:])
	e.At = time.UnixMilli(int64(binary.LittleEndian.Uint64(at[:]))).UTC()
	for _, t := range [...]*Target{&e.From, &e.To} {
		t.Kind = objects.Kind(d.Byte())
		if t.Kind != 0 {
			d.Fill(t.ID[:])
			d.Fill(t.Snapshot[:])
		}
	}
	d.Fill(e.Intent[:])
	for _, s := range [...]*string{&e.Ref.Name, &e.Message, &e.RequestID, &e.Workspace, &e.Actor} {
		*s = string(d.Sized())
	}

	again, err := e.MarshalBinary()
	if d.Failed() || err != nil || !bytes.Equal(again, record) {
		return Entry{}, errMalformed
	}
	return e, nil
}
