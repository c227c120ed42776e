package bucket

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"reflect"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/snap/snap/refs"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

func sample() *state {
	s := (&state{format: firstFormat, counter: 300, writes: []token{{1}, {2}}, sweeps: 2, expiries: 1, horizon: minute(0), probed: []string{"Amazon S3"}, leaving: []string{"a", "b"}}).clone()
	for n, name := range []string{"main", "other", "main", "main"} {
		s.add(after(s.heads[label(name)].Entry, label(name), n))
		if n < 3 {
			s.addSegment(segment{1, token{byte(n)}}, s.recent)
			s.recent = nil
		}
	}
	return s
}

func TestEveryChangedByteIsNoticed(t *testing.T) {
	sealed := sample().encode()
	if s, err := decodeState(sealed); err != nil || !reflect.DeepEqual(s, sample()) {
		t.Fatalf("decoded %+v: %v", s, err)
	}
	for i := range sealed {
		changed := bytes.Clone(sealed)
		changed[i] ^= 4
		for _, bad := range [][]byte{changed, sealed[:i]} {
			if _, err := decodeState(bad); !errors.Is(err, ErrDamaged) {
				t.Fatalf("at byte %d: %v", i, err)
			}
		}
	}
}

func TestAnUnreadableStateIsLeftAlone(t *testing.T) {
	newer := sample().encode()
	newer[len(stateMagic)] = guardedFormat + 1
	binary.LittleEndian.PutUint32(newer[len(newer)-4:], crc32.ChecksumIEEE(newer[:len(newer)-4]))
	for want, content := range map[error][]byte{ErrNewer: newer, ErrDamaged: sample().encode()[:40]} {
		at := testenv.Bucket(t)
		b := create(t, at)
		_, err := b.put(t.Context(), stateKey, content, always)
		assert.NoError(t, err)
		appending := b.Refs().Append(t.Context(), after(refs.Entry{}, label("main"), 1))
		_, reading := b.Refs().Head(t.Context(), label("main"))
		_, creating := Create(t.Context(), b.url, at.Config)
		for _, err := range []error{appending, reading, creating} {
			wantError(t, err, want.Error())
			if !errors.Is(err, want) {
				t.Errorf("got %v, want %v", err, want)
			}
		}
		if now, _, err := b.getWhole(t.Context(), stateKey, s3.GetObjectInput{}); !bytes.Equal(now, content) {
			t.Errorf("the state was touched: %v", err)
		}
	}
}

func FuzzDecodeState(f *testing.F) {
	f.Add(sample().body())
	f.Add(sample().encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, sealed := range [][]byte{data, seal(stateMagic, firstFormat, data)} {
			s, err := decodeState(sealed)
			if err != nil {
				continue
			}
			if again, err := decodeState(s.encode()); err != nil || !reflect.DeepEqual(again, s) {
				t.Fatalf("%+v came back as %+v: %v", s, again, err)
			}
			for _, h := range s.heads {
				if n := len(h.segments); n > 0 && h.segments[n-1] >= len(s.segments) {
					t.Fatalf("%v names a segment that the state lacks", h)
				}
			}
		}
	})
}
