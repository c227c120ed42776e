package bucket

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/snap/snap/refs"
)

// refStore implements [refs.Store].
type refStore struct{ *Bucket }

// readSpace is read for a question about space.
func (r refStore) readSpace(ctx context.Context, space refs.Space) (*version, error) {
	if err := space.Check(); err != nil {
		return nil, err
	}
	return r.read(ctx)
}

func (r refStore) Head(ctx context.Context, ref refs.Ref) (refs.Entry, error) {
	s, err := r.readSpace(ctx, ref.Space)
	if err != nil {
		return refs.Entry{}, err
	}
	return s.heads[ref].Entry, nil
}

func (r refStore) List(ctx context.Context, space refs.Space) (heads []refs.Entry, err error) {
	s, err := r.readSpace(ctx, space)
	if err != nil {
		return nil, err
	}
	for _, h := range s.sortedHeads() {
		if h.Ref.Space == space {
			heads = append(heads, h.Entry)
		}
	}
	return heads, nil
}

func (r refStore) Horizon(ctx context.Context) (time.Time, error) {
	s, err := r.read(ctx)
	if err != nil {
		return time.Time{}, err
	}
	return s.horizon, nil
}

func (r refStore) Log(ctx context.Context, ref refs.Ref) iter.Seq2[refs.Entry, error] {
	return func(yield func(refs.Entry, error) bool) {
		below := uint64(math.MaxUint64) // where to resume, if an expiry interrupts
		emit := func(entries []refs.Entry) bool {
			for _, e := range slices.Backward(entries) {
				if e.Ref == ref && e.Seq < below {
					below = e.Seq
					if !yield(e, nil) {
						return false
					}
				}
			}
			return true
		}
		err := errReplaced
		for errors.Is(err, errReplaced) {
			err = r.walk(ctx, ref, emit)
		}
		if err != nil {
			yield(refs.Entry{}, err)
		}
	}
}

// walk visits the batches of entries that may hold some of ref's, newest first, while visit returns true.
func (r refStore) walk(ctx context.Context, ref refs.Ref, visit func([]refs.Entry) bool) error {
	s, err := r.readSpace(ctx, ref.Space)
	if err != nil {
		return err
	}
	h := s.heads[ref]
	if h.Seq == 0 || !visit([]refs.Entry{h.Entry}) || !visit(s.recent) {
		return nil
	}
	for _, at := range slices.Backward(h.segments) {
		if entries, err := r.readSegment(ctx, s.state, s.segments[at]); err != nil || !visit(entries) {
			return err
		}
	}
	return nil
}

func (r refStore) Append(ctx context.Context, e refs.Entry) error {
	var kept refs.Entry // as any other process would read it
	record, err := e.MarshalBinary()
	if err != nil {
		return err
	}
	if err := kept.UnmarshalBinary(record); err != nil {
		return err
	}
	sameRequest := func(other refs.Entry) bool { return e.RequestID != "" && other.RequestID == e.RequestID }
	for {
		err := r.update(ctx, func(s *state) error {
			if !e.Follows(s.heads[e.Ref].Entry) || slices.ContainsFunc(s.recent, sameRequest) {
				return refs.ErrRaced
			}
			if e.Epoch != s.sweeps {
				return refs.ErrCollected
			}
			s.add(kept)
			return r.spill(ctx, s)
		})
		if !errors.Is(err, errForgotten) {
			return err
		}
		if landed, err := r.logged(ctx, kept); err != nil || landed {
			return err
		}
	}
}

// logged reports whether e is in its log, or fails with [refs.ErrUncertain].
func (r refStore) logged(ctx context.Context, e refs.Entry) (bool, error) {
	for other, err := range r.Log(ctx, e.Ref) {
		if err != nil {
			return false, fmt.Errorf("%w: %w", errForgotten, err)
		}
		other.From = e.From // An expiry may have cleared it.
		if other == e {
			return true, nil
		}
		if other.Seq <= e.Seq {
			return false, nil
		}
	}
	if horizon, err := r.Horizon(ctx); err != nil || !e.At.After(horizon) {
		return false, errors.Join(errForgotten, err)
	}
	return false, nil
}
