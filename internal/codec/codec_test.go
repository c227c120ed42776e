package codec

import (
	"encoding/binary"
	"math"
	"strings"
	"testing"

	"github.com/snap/snap/test/assert"
)

func TestWhatIsAppendedIsReadBack(t *testing.T) {
	numbers := []int64{0, 1, -1, 63, -64, 64, 1 << 40, math.MaxInt64, math.MinInt64}
	var b []byte
	for _, n := range numbers {
		b = binary.AppendVarint(b, n)
		b = binary.AppendUvarint(b, uint64(n))
	}
	b = append(AppendSized(b, "text"), 7, 8, 9)

	d := Strict(b)
	for _, n := range numbers {
		assert.Equal(t, "signed", d.Int(), n)
		assert.Equal(t, "unsigned", d.Uint(), uint64(n))
	}
	assert.Equal(t, "sized", string(d.Sized()), "text")
	assert.Equal(t, "byte", d.Byte(), 7)
	var pair [2]byte
	d.Fill(pair[:])
	assert.Equal(t, "filled", pair, [2]byte{8, 9})
	d.End()
	assert.Equal(t, "failure", d.Failure(), "")
}

func TestOnlyAStrictDecoderRefusesPadding(t *testing.T) {
	lenient := Lenient("\x85\x00")
	assert.Equal(t, "the lenient value", lenient.Uint(), 5)
	assert.Equal(t, "lenient failed", lenient.Failed(), false)

	strict := Strict("\x85\x00")
	assert.Equal(t, "the strict value", strict.Uint(), 0)
	assert.Equal(t, "strict failed", strict.Failed(), true)
}

func TestBadNumbersAreRefused(t *testing.T) {
	for name, data := range map[string]string{
		"empty":          "",
		"cut short":      "\x80",
		"over 64 bits":   strings.Repeat("\xff", 9) + "\x02",
		"too many bytes": strings.Repeat("\x80", 10) + "\x00",
		"over the limit": "\x65",
	} {
		d := Lenient(data)
		assert.Equal(t, name, d.UintUpTo(100), 0)
		assert.Equal(t, name+" failed", d.Failed(), true)
	}
}

func TestTheFirstFailureSticks(t *testing.T) {
	d := Strict("\x05abc")
	assert.Equal(t, "a text longer than the data", d.Sized(), "")
	assert.Equal(t, "a later byte", d.Byte(), 0)
	d.Fail("something else")
	assert.Equal(t, "failure", d.Failure(), "it is cut short")

	d = Strict("x")
	d.End()
	assert.Equal(t, "failure", d.Failure(), "it has trailing bytes")
}
