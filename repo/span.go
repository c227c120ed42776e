package repo

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/reflog"
)

const maxSpanName = 1024

// SpanRecord is a logged action and the commit that it made, if it changed anything.
type SpanRecord struct {
	Span
	Commit ID
}

// spanLog lists every action. A later record of one span supersedes an earlier one.
func (s *Store) spanLog() *reflog.Log {
	return reflog.New(disk.Disk{}, filepath.Join(s.path, "spans"), filepath.Join(s.path, "locks", "spans"), s.options.Warn)
}

func (r SpanRecord) encode() []byte { return append(r.Commit[:], objects.EncodeSpan(r.Span)...) }

func decodeSpanRecord(record []byte) (r SpanRecord, err error) {
	r.Span, err = objects.DecodeSpan(record[copy(r.Commit[:], record):])
	return r, err
}

func (s *Store) logSpan(ctx context.Context, span Span, commit ID) error {
	return s.spanLog().Append(ctx, func([]byte) ([]byte, error) { return SpanRecord{span, commit}.encode(), nil })
}

// completeSpan checks a caller's span and fills in what it leaves out. One that names no run is a run of its own.
func (s *Store) completeSpan(span Span) (Span, error) {
	switch {
	case span.Name == "":
		return span, refuse(ErrInvalid, "a span needs a name").try("say what the action is, such as the name of a tool")
	case len(span.Name) > maxSpanName || len(span.Run) > maxSpanName:
		return span, refuse(ErrInvalid, "the name of a span or run may have at most %d bytes", maxSpanName).try("shorten it")
	case strings.ContainsFunc(span.Run, unicode.IsControl) || strings.TrimSpace(span.Run) != span.Run:
		return span, refuse(ErrInvalid, "the run name %q has a control character, or a space at one end", span.Run).try("choose a plain name, such as `night-1`")
	}
	span.ID = cmp.Or(span.ID, strings.ToLower(rand.Text()))
	span.Run = cmp.Or(span.Run, "run-"+objects.Sum(objects.KindChunk, []byte(span.ID)).String()[:8])
	span.Status = cmp.Or(span.Status, objects.SpanOK)
	now := s.options.Now().Truncate(time.Millisecond)
	if span.Start.IsZero() {
		span.Start = now
	}
	if span.End.IsZero() {
		span.End = now
	}
	_, err := objects.DecodeSpan(objects.EncodeSpan(span))
	return span, invalid(err)
}

// LogSpan records an action that made no commit, and returns it with its blanks filled in.
func (s *Store) LogSpan(ctx context.Context, span Span) (Span, error) {
	span, err := s.completeSpan(span)
	if err != nil {
		return span, err
	}
	return span, s.logSpan(ctx, span, ID{})
}

// logPublished logs the span of a publish that ended with commit and err.
func (s *Store) logPublished(ctx context.Context, span Span, commit Revision, err error) error {
	if rejected, ok := errors.AsType[*RejectedError](err); ok {
		commit = rejected.Kept
	} else if errors.Is(err, ErrUnchanged) {
		commit = Revision{}
	} else if err != nil {
		return err
	}
	logErr := s.logSpan(context.WithoutCancel(ctx), span, commit.Commit)
	if logErr != nil && !commit.IsZero() {
		s.options.Warn(fmt.Sprintf("the span is in commit %s, but could not be logged too: %v", commit.Short(), logErr))
		return err
	}
	return cmp.Or(logErr, err)
}

// commandLine words a span for the message of its commit.
func commandLine(span Span) string {
	words := []string{span.Name}
	args := span.Args
	if len(args) > 0 && filepath.Base(args[0]) == filepath.Base(span.Name) {
		words, args = []string{args[0]}, args[1:]
	}
	for _, arg := range args {
		if arg == "" || strings.ContainsAny(arg, " \t\n\"'\\$&|;<>()*?`") {
			arg = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
		words = append(words, arg)
	}
	return subject(strings.Join(strings.Fields(strings.Join(words, " ")), " "))
}
