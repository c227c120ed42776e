package ledger

import (
	"cmp"
	"context"
	"crypto/rand"
	"iter"
	"strings"
	"time"
	"unicode"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/redact"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/reflog"
)

const maxSpanName = 1024

// SpanRecord is a logged action and the commit that it made, if it changed anything.
type SpanRecord struct {
	objects.Span
	Commit objects.ID
}

// Encode spells the record as the log holds it.
func (r SpanRecord) Encode() []byte { return append(r.Commit[:], objects.EncodeSpan(r.Span)...) }

// DecodeSpanRecord is the inverse of [SpanRecord.Encode].
func DecodeSpanRecord(record []byte) (r SpanRecord, err error) {
	n := copy(r.Commit[:], record)
	r.Span, err = objects.DecodeSpan(record[n:])
	return r, err
}

// Spans is the log of every action. A later record of one span supersedes an earlier one.
type Spans struct {
	Log *reflog.Log
	now func() time.Time
}

// Add logs a span, with its commit or zero.
func (s Spans) Add(ctx context.Context, span objects.Span, commit objects.ID) error {
	record := SpanRecord{Span: span, Commit: commit}.Encode()
	return s.Log.Append(ctx, func([]byte) ([]byte, error) { return record, nil })
}

// Each visits every record, oldest first.
func (s Spans) Each(visit func(SpanRecord)) error {
	_, err := s.Log.Since(reflog.Cursor{}, func(record []byte) error {
		r, err := DecodeSpanRecord(record)
		if err != nil {
			return err
		}
		visit(r)
		return nil
	})
	return err
}

// Backward streams every record, newest first. An error ends the sequence.
func (s Spans) Backward() iter.Seq2[SpanRecord, error] {
	return func(yield func(SpanRecord, error) bool) {
		for record, err := range s.Log.Backward() {
			var r SpanRecord
			if err == nil {
				r, err = DecodeSpanRecord(record)
			}
			if !yield(r, err) || err != nil {
				return
			}
		}
	}
}

// Find returns the latest record of the span whose id starts with prefix, or the zero SpanRecord.
func (s Spans) Find(prefix string) (SpanRecord, error) {
	var found SpanRecord
	for r, err := range s.Backward() {
		switch {
		case err != nil:
			return SpanRecord{}, err
		case r.ID == prefix:
			return r, nil
		case !strings.HasPrefix(r.ID, prefix) || r.ID == found.ID:
		case found.ID != "":
			return SpanRecord{}, AmbiguousSpan(prefix)
		default:
			found = r
		}
	}
	return found, nil
}

// AmbiguousSpan is the error for a prefix of the ids of several spans.
func AmbiguousSpan(prefix string) error {
	return fault.New(fault.ErrInvalid, "the ids of several spans start with %q", prefix).Advise("give more of the id")
}

// Complete checks a caller's span, masks its credentials, and fills in what it leaves out. One that names no run is a run of its own.
func (s Spans) Complete(span objects.Span) (objects.Span, error) {
	switch {
	case span.Name == "":
		return span, fault.New(fault.ErrInvalid, "a span needs a name").Advise("say what the action is, such as the name of a tool")
	case len(span.Name) > maxSpanName || len(span.Run) > maxSpanName:
		return span, fault.New(fault.ErrInvalid, "the name of a span or run may have at most %d bytes", maxSpanName).Advise("shorten it")
	case strings.ContainsFunc(span.Run, unicode.IsControl) || strings.TrimSpace(span.Run) != span.Run:
		return span, fault.New(fault.ErrInvalid, "the run name %q has a control character, or a space at one end", span.Run).
			Advise("choose a plain name, such as `night-1`")
	}
	span.Name = redact.Text(span.Name)
	if len(span.Args) > 0 {
		span.Args = redact.Args(span.Args)
	}
	span.ID = cmp.Or(span.ID, strings.ToLower(rand.Text()))
	span.Run = cmp.Or(span.Run, "run-"+objects.Sum(objects.KindChunk, []byte(span.ID)).String()[:8])
	span.Status = cmp.Or(span.Status, objects.SpanOK)
	now := s.now().Truncate(time.Millisecond)
	if span.Start.IsZero() {
		span.Start = now
	}
	if span.End.IsZero() {
		span.End = now
	}
	_, err := objects.DecodeSpan(objects.EncodeSpan(span))
	return span, fault.Invalid(err)
}
