package repo

import (
	"context"
	"time"
)

// EmptyWorkspace stages on the empty snapshot, detached.
func (s *Store) EmptyWorkspace() (*Workspace, error) {
	b, err := s.beginWrite(context.Background())
	if err != nil {
		return nil, err
	}
	w, err := s.newWorkspace(b, "", Revision{})
	if err != nil {
		b.Close()
	}
	return w, err
}

// PrepareSpan checks the span of an action that is about to begin, and fills in all but its end. It logs nothing.
func (s *Store) PrepareSpan(span Span) (Span, error) {
	span, err := s.completeSpan(span)
	span.End = time.Time{}
	return span, err
}
