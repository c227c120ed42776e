package objects

import (
	"encoding/binary"
	"fmt"
	"time"
)

// SpanStatus says how an action ended.
type SpanStatus string

// The states of a span.
const (
	SpanRunning     SpanStatus = "running"
	SpanOK          SpanStatus = "ok"
	SpanFailed      SpanStatus = "failed"
	SpanInterrupted SpanStatus = "interrupted"
)

// Span is one action, such as a command or a tool call.
type Span struct {
	ID         string // unique to this action
	Run        string // the named group of spans that it belongs to
	Name       string
	Args       []string
	Dir        string // where it ran, relative to the root
	Status     SpanStatus
	ExitCode   int
	Start, End time.Time
}

func appendSpan(b []byte, s Span) []byte {
	b = appendStrings(appendString(appendString(appendString(b, s.ID), s.Run), s.Name), s.Args)
	b = binary.AppendVarint(appendString(appendString(b, s.Dir), string(s.Status)), int64(s.ExitCode))
	return appendTime(appendTime(b, s.Start), s.End)
}

func (d *decoder) span() Span {
	s := Span{
		ID:       d.string(),
		Run:      d.string(),
		Name:     d.string(),
		Args:     d.strings(),
		Dir:      d.string(),
		Status:   SpanStatus(d.string()),
		ExitCode: int(d.Int()),
		Start:    d.time(),
		End:      d.time(),
	}
	switch s.Status {
	case SpanRunning, SpanOK, SpanFailed, SpanInterrupted:
	default:
		d.Fail("a span's status is %.20q, not running, ok, failed or interrupted", s.Status)
	}
	return s
}

// EncodeSpan spells s as it stands in a commit.
func EncodeSpan(s Span) []byte { return appendSpan(nil, s) }

// DecodeSpan is the inverse of [EncodeSpan].
func DecodeSpan(data []byte) (Span, error) {
	d := newDecoder(data)
	s := d.span()
	d.End()
	if d.Failed() {
		return Span{}, fmt.Errorf("a span is not valid: %s", d.Failure())
	}
	return s, nil
}
