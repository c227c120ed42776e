package refs

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"time"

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
		b = append(binary.AppendUvarint(b, uint64(len(s))), s...)
	}
	return b, nil
}

// UnmarshalBinary accepts only what [Entry.MarshalBinary] writes.
func (e *Entry) UnmarshalBinary(record []byte) (err error) {
	*e, err = decode(record)
	return err
}

var errMalformed = errors.New("an entry is malformed")

// decode accepts only what encode writes. It reads leniently, with zeros for
// whatever is missing, and then proves the result by encoding it again.
func decode(record []byte) (Entry, error) {
	r := bytes.NewBuffer(record)
	var e Entry
	var at [8]byte
	space, _ := r.ReadByte()
	op, _ := r.ReadByte()
	e.Ref.Space, e.Op = spaces[int(space)%len(spaces)], ops[int(op)%len(ops)]
	e.Seq, _ = binary.ReadUvarint(r)
	copy(at[:], r.Next(len(at)))
	e.At = time.UnixMilli(int64(binary.LittleEndian.Uint64(at[:]))).UTC()
	for _, t := range [...]*Target{&e.From, &e.To} {
		if kind, _ := r.ReadByte(); kind != 0 {
			t.Kind = objects.Kind(kind)
			copy(t.ID[:], r.Next(len(t.ID)))
			copy(t.Snapshot[:], r.Next(len(t.Snapshot)))
		}
	}
	copy(e.Intent[:], r.Next(len(e.Intent)))
	for _, s := range [...]*string{&e.Ref.Name, &e.Message, &e.RequestID, &e.Workspace, &e.Actor} {
		n, _ := binary.ReadUvarint(r)
		*s = string(r.Next(int(min(n, uint64(r.Len())))))
	}
	if again, err := e.MarshalBinary(); err != nil || !bytes.Equal(again, record) {
		return Entry{}, errMalformed
	}
	return e, nil
}
