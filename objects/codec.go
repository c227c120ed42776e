package objects

import (
	"encoding/binary"
	"fmt"
	"math"
	"time"
)

// decoder reads the primitives that every encoding is made of. The first fault
// sticks and later reads return zeros, so callers check once, through finish.
type decoder struct {
	rest  string
	fault string
}

func (d *decoder) fail(format string, args ...any) {
	if d.fault == "" {
		d.fault = fmt.Sprintf(format, args...)
	}
	d.rest = ""
}

func (d *decoder) more() bool { return d.rest != "" }

func (d *decoder) take(n uint64) string {
	if n > uint64(len(d.rest)) {
		d.fail("it is cut short")
		return ""
	}
	s := d.rest[:n]
	d.rest = d.rest[n:]
	return s
}

// uint reads a minimal varint of at most limit.
func (d *decoder) uint(limit uint64) uint64 {
	v, n := binary.Uvarint([]byte(d.rest[:min(len(d.rest), binary.MaxVarintLen64)]))
	if n <= 0 || n > 1 && d.rest[n-1] == 0 || v > limit {
		d.fail("a number is cut short, padded or out of range")
		return 0
	}
	d.rest = d.rest[n:]
	return v
}

func (d *decoder) int() int64 {
	u := d.uint(math.MaxUint64)
	return int64(u>>1) ^ -int64(u&1)
}

func (d *decoder) size() int64    { return int64(d.uint(math.MaxInt64)) }
func (d *decoder) bool() bool     { return d.uint(1) == 1 }
func (d *decoder) string() string { return d.take(d.uint(MaxSize)) }

// count reads a number of items, each at least itemSize long, that must fit in what is left.
func (d *decoder) count(itemSize int) int { return int(d.uint(uint64(len(d.rest) / itemSize))) }

func (d *decoder) id() (id ID) {
	copy(id[:], d.take(uint64(len(id))))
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
	seconds, millis, offset := d.int(), d.uint(999), d.int()
	if offset < -maxZoneOffset || offset > maxZoneOffset {
		d.fail("a time zone is out of range")
	}
	return time.Unix(seconds, int64(millis)*1e6).In(time.FixedZone("", int(offset)))
}

func (d *decoder) finish(kind Kind, id ID) error {
	if d.more() {
		d.fail("it has trailing bytes")
	}
	if d.fault != "" {
		return &CorruptError{kind, id, d.fault}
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
	d := decoder{rest: string(data)}
	value := decode(&d)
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
	d := decoder{rest: string(data)}
	decode(&d)
	if d.fault != "" {
		return ID{}, fmt.Errorf("cannot store this %s: %s", kind, d.fault)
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

func appendString(b []byte, s string) []byte { return append(appendUint(b, len(s)), s...) }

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
