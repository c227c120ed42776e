package refs

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/snap/snap/objects"
)

var example = Entry{
	Ref: Ref{Tags, "v1"}, Seq: 300, At: time.UnixMilli(0x0102030405).UTC(), Op: Force,
	To:      Target{objects.KindTag, objects.ID{1}, objects.ID{2}},
	Message: "m\x80", RequestID: "r", Workspace: "w", Actor: "a", Intent: [16]byte{3},
}

var exampleBytes = "\x01\x03\xac\x02\x05\x04\x03\x02\x01\x00\x00\x00" + "\x00" +
	"\x07\x01" + strings.Repeat("\x00", 31) + "\x02" + strings.Repeat("\x00", 31) +
	"\x03" + strings.Repeat("\x00", 15) + "\x02v1\x02m\x80\x01r\x01w\x01a"

func TestFrozenEncoding(t *testing.T) {
	if got, err := example.MarshalBinary(); string(got) != exampleBytes {
		t.Errorf("encoded %q, %v", got, err)
	}
	if got, err := decode([]byte(exampleBytes)); got != example {
		t.Errorf("decoded %+v, %v", got, err)
	}
	others := []string{exampleBytes + "\x00", "\x04" + exampleBytes[1:], strings.Replace(exampleBytes, "\xac\x02", "\xac\x82\x00", 1)}
	for n := range len(exampleBytes) {
		others = append(others, exampleBytes[:n])
	}
	for _, other := range others {
		if _, err := decode([]byte(other)); err == nil {
			t.Errorf("accepted %q", other)
		}
	}
}

func TestLimits(t *testing.T) {
	e := Entry{Ref: Ref{Labels, "main"}, Message: strings.Repeat("m", MaxMessage), RequestID: strings.Repeat("r", 256)}
	must(t, e.Check())
	for field, text := range map[string]*string{"reflog message": &e.Message, "request id": &e.RequestID} {
		*text += "x"
		if err, ok := errors.AsType[*LimitError](e.Check()); !ok || err.Field != field {
			t.Errorf("%s: %v", field, err)
		}
		*text = ""
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(exampleBytes))
	f.Fuzz(func(t *testing.T, record []byte) {
		if e, err := decode(record); err == nil && (e.Seq == 0 || e.Check() != nil) {
			t.Errorf("accepted %+v", e)
		}
	})
}
