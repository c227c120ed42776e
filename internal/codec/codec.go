// Package codec reads and writes the primitives of snap's binary formats: varints, and bytes that follow their length.
//
// A [Decoder] remembers its first failure and returns zeros from then on, so its user checks once, at the end.
package codec

import (
	"encoding/binary"
	"fmt"
	"math"
)

// Decoder consumes a string or a slice. What it returns shares that memory.
type Decoder[T string | []byte] struct {
	rest    T
	failure string
	strict  bool
}

// Strict returns a decoder that refuses a varint with needless bytes, for a format in which each value has one spelling.
func Strict[T string | []byte](data T) Decoder[T] { return Decoder[T]{rest: data, strict: true} }

// Lenient returns a decoder that accepts such a varint.
func Lenient[T string | []byte](data T) Decoder[T] { return Decoder[T]{rest: data} }

// Fail records why the data is not valid, unless there is a reason already, and drops what is left.
func (d *Decoder[T]) Fail(format string, args ...any) {
	if d.failure == "" {
		d.failure = fmt.Sprintf(format, args...)
	}
	d.rest = d.rest[:0]
}

// Failed reports whether anything has failed.
func (d *Decoder[T]) Failed() bool { return d.failure != "" }

// Failure is the reason for the first failure, or "".
func (d *Decoder[T]) Failure() string { return d.failure }

// Len is the number of bytes left.
func (d *Decoder[T]) Len() int { return len(d.rest) }

// More reports whether any bytes are left.
func (d *Decoder[T]) More() bool { return len(d.rest) > 0 }

// End fails if any bytes are left.
func (d *Decoder[T]) End() {
	if d.More() {
		d.Fail("it has trailing bytes")
	}
}

// Take reads n bytes.
func (d *Decoder[T]) Take(n uint64) T {
	if n > uint64(len(d.rest)) {
		d.Fail("it is cut short")
		return d.rest
	}
	taken := d.rest[:n]
	d.rest = d.rest[n:]
	return taken
}

// Fill reads enough bytes to fill p. If it fails, p is unchanged.
func (d *Decoder[T]) Fill(p []byte) { copy(p, d.Take(uint64(len(p)))) }

// Byte reads one byte.
func (d *Decoder[T]) Byte() byte {
	if b := d.Take(1); len(b) == 1 {
		return b[0]
	}
	return 0
}

// Uint reads an unsigned varint.
func (d *Decoder[T]) Uint() uint64 { return d.UintUpTo(math.MaxUint64) }

// UintUpTo reads an unsigned varint, and fails if it is over limit.
func (d *Decoder[T]) UintUpTo(limit uint64) uint64 {
	v, n := binary.Uvarint([]byte(d.rest[:min(len(d.rest), binary.MaxVarintLen64)]))
	padded := n > 1 && d.rest[n-1] == 0
	if n <= 0 || v > limit || padded && d.strict {
		d.Fail("a number is cut short, padded or out of range")
		return 0
	}
	d.rest = d.rest[n:]
	return v
}

// Int reads a signed varint, as [binary.AppendVarint] writes it.
func (d *Decoder[T]) Int() int64 {
	zigzag := d.Uint()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

// Sized reads a length, and then that many bytes.
func (d *Decoder[T]) Sized() T { return d.Take(d.Uint()) }

// AppendSized writes what [Decoder.Sized] reads.
func AppendSized[T string | []byte](b []byte, data T) []byte {
	b = binary.AppendUvarint(b, uint64(len(data)))
	return append(b, data...)
}
