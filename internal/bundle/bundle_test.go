package bundle

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/zstd"
	"github.com/zeebo/blake3"
)

// sealed wraps any bytes as the body of a bundle, with a checksum that is right.
func sealed(body []byte) []byte {
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest))
	file := encoder.EncodeAll(body, []byte("snapbndl\x01\x00\x00\x00"))
	sum := blake3.Sum256(file)
	return append(file, sum[:]...)
}

// spelt reads a bundle, and spells its records as a body does.
func spelt(r io.Reader) (body []byte, err error) {
	err = Read(r, func(t Type, data []byte) error {
		body = append(binary.AppendUvarint(append(body, byte(t)), uint64(len(data))), data...)
		return nil
	})
	return body, err
}

func rewritten(t *testing.T, file []byte) []byte {
	var out bytes.Buffer
	if err := Write(&out, func(add func(Type, []byte) error) error { return Read(bytes.NewReader(file), add) }); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

const sample = "\x01\x05hello\x01\x00\x80\x01e\x81\x02sp"

func TestEveryFlippedBitAndCutIsRefused(t *testing.T) {
	file := rewritten(t, sealed([]byte(sample+"\x00\x00")))
	if got, err := spelt(iotest.OneByteReader(bytes.NewReader(file))); err != nil || string(got) != sample {
		t.Fatalf("got %q, %v", got, err)
	}
	bad := [][]byte{append(bytes.Clone(file), 0), slices.Concat(file, file)}
	for bit := range 8 * len(file) {
		flipped := bytes.Clone(file)
		flipped[bit/8] ^= 1 << (bit % 8)
		bad = append(bad, flipped)
		if bit%8 == 0 {
			bad = append(bad, file[:bit/8])
		}
	}
	for _, b := range bad {
		if _, err := spelt(bytes.NewReader(b)); !errors.Is(err, ErrDamaged) && !errors.Is(err, ErrNewer) && !errors.Is(err, ErrNotBundle) {
			t.Errorf("%x: got %v", b, err)
		}
	}
}

func TestMalformedBodiesAreRefused(t *testing.T) {
	overlong := string(binary.AppendUvarint([]byte{1}, 256<<10+1)) + string(make([]byte, 256<<10+1))
	for _, body := range []string{sample, "\x00\x00\x01", "\x00\x01x", "\x09\x00\x00\x00", overlong + "\x00\x00", "\x03\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01\x00\x00"} {
		if _, err := spelt(bytes.NewReader(sealed([]byte(body)))); !errors.Is(err, ErrDamaged) {
			t.Errorf("%.30q: got %v", body, err)
		}
	}
}

func TestAFailedReadIsNotDamage(t *testing.T) {
	file := sealed([]byte(sample + "\x00\x00"))
	for _, n := range []int{3, 20, len(file)} {
		if _, err := spelt(io.MultiReader(bytes.NewReader(file[:n]), iotest.ErrReader(io.ErrClosedPipe))); !errors.Is(err, io.ErrClosedPipe) || errors.Is(err, ErrDamaged) {
			t.Errorf("after %d bytes: got %v", n, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(sample + "\x00\x00"))
	f.Add(sealed([]byte(sample + "\x00\x00")))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, file := range [][]byte{data, sealed(data)} {
			want, err := spelt(bytes.NewReader(file))
			if err != nil {
				continue
			}
			if got, err := spelt(bytes.NewReader(rewritten(t, file))); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("got %q and %v, want %q", got, err, want)
			}
		}
	})
}
