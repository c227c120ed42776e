package refs

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
)

var example = Entry{
	Ref: Ref{Tags, "v1"}, Seq: 300, At: time.UnixMilli(0x0102030405).UTC(), Op: Force,
	To:      Target{Kind: objects.KindTag, ID: objects.ID{1}, Snapshot: objects.ID{2}},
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
	assert.NoError(t, e.Check())
	for field, text := range map[string]*string{"reflog message": &e.Message, "request id": &e.RequestID} {
		*text += "x"
		err := e.Check()
		assert.Refused(t, err, fault.ErrInvalid)
		assert.Equal(t, "message", fmt.Sprint(err), fmt.Sprintf("the %s is %d bytes long, and the limit is %d", field, len(*text), len(*text)-1))
		assert.Equal(t, "advice", fault.NextStep(err).String(), "shorten it; a commit's message may be longer")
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

func TestABadNameIsRefusedWithTheRules(t *testing.T) {
	err := Entry{Ref: Label("a b")}.Check()
	assert.Refused(t, err, fault.ErrInvalid)
	assert.Equal(t, "message", fmt.Sprint(err), `"a b" is not a valid name: it may not contain spaces or control characters`)
	assert.Equal(t, "advice", fault.NextStep(err).String(), "names follow git's rules for branches, such as `fix/login-2`")
}
