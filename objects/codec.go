package objects

import (
	"encoding/binary"
	"fmt"
	"math"
	"time"

	"github.com/snap/snap/internal/codec"
)

// decoder reads the values that objects are made of. Its user checks for failure once, through finish.
type decoder struct{ codec.Decoder[string] }

// newDecoder copies data once, and every string that it reads is a part of that copy.
func newDecoder(data []byte) *decoder { return &decoder{codec.Strict(string(data))} }

func (d *decoder) size() int64    { return int64(d.UintUpTo(math.MaxInt64)) }
func (d *decoder) bool() bool     { return d.UintUpTo(1) == 1 }
func (d *decoder) string() string { return d.Take(d.UintUpTo(MaxSize)) }

// count reads a number of items, each at least itemSize long, that must fit in what is left.
func (d *decoder) count(itemSize int) int { return int(d.UintUpTo(uint64(d.Len() / itemSize))) }

func (d *decoder) id() (id ID) {
	d.Fill(id[:])
	return id
}

func (d *decoder) strings() []string {
	var list []string
	for range d.count(1) {
		list = append(list, d.string())
	}
	return list
}

const maxZoneOffset = 100 * 3600

func (d *decoder) time() time.Time {
	seconds := d.Int()
	millis := d.UintUpTo(999)
	offset := d.Int()
	if offset < -maxZoneOffset || offset > maxZoneOffset {
		d.Fail("a time zone is out of range")
	}
	return time.Unix(seconds, int64(millis)*1e6).In(time.FixedZone("", int(offset)))
}

func (d *decoder) finish(kind Kind, id ID) error {
	d.End()
	if d.Failed() {
		return &CorruptError{Kind: kind, ID: id, Reason: d.Failure()}
	}
	return nil
}

// load fetches an object and runs decode over all of it.
func load[T any](r Reader, kind Kind, id ID, decode func(*decoder) T) (T, error) {
	var none T
	data, err := r.Get(kind, id)
	if err != nil {
		return none, err
	}
	d := newDecoder(data)
	value := decode(d)
	if err := d.finish(kind, id); err != nil {
		return none, err
	}
	return value, nil
}

// save stores an encoding, unless its own decoder would refuse it.
func save[T any](w Writer, kind Kind, data []byte, decode func(*decoder) T) (ID, error) {
	if len(data) > MaxSize {
		return ID{}, fmt.Errorf("a %s of %d bytes is over the limit of %d", kind, len(data), MaxSize)
	}
	d := newDecoder(data)
	decode(d)
	if d.Failed() {
		return ID{}, fmt.Errorf("cannot store this %s: %s", kind, d.Failure())
	}
	return w.Put(kind, data)
}

func appendUint[T ~int | ~int64 | ~uint8 | ~uint16 | ~uint64](b []byte, v T) []byte {
	return binary.AppendUvarint(b, uint64(v))
}

func appendBool(b []byte, v bool) []byte {
	if v {
		return append(b, 1)
	}
	return append(b, 0)
}

func appendString(b []byte, s string) []byte { return codec.AppendSized(b, s) }

func appendStrings(b []byte, list []string) []byte {
	b = appendUint(b, len(list))
	for _, s := range list {
		b = appendString(b, s)
	}
	return b
}

func appendTime(b []byte, t time.Time) []byte {
	_, offset := t.Zone()
	b = appendUint(binary.AppendVarint(b, t.Unix()), t.Nanosecond()/1e6)
	return binary.AppendVarint(b, int64(offset))
}
