package bucket

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/snap/snap/internal/refs"
)

// receipts remembers which request ids each segment holds, so that a search
// reads only new segments and the one with the answer.
type receipts struct {
	turn *semaphore.Weighted
	ids  map[segment][]string // sorted
}

func (r refStore) Receipt(ctx context.Context, requestID string) (refs.Entry, bool, error) {
	for requestID != "" {
		entries, err := r.holding(ctx, requestID)
		if errors.Is(err, errReplaced) {
			continue
		}
		if i := slices.IndexFunc(entries, func(e refs.Entry) bool { return e.RequestID == requestID }); i >= 0 {
			return entries[i], true, nil
		}
		return refs.Entry{}, false, err
	}
	return refs.Entry{}, false, nil
}

// holding returns the oldest segment that holds requestID, or else the recent entries.
func (r refStore) holding(ctx context.Context, requestID string) ([]refs.Entry, error) {
	s, err := r.read(ctx)
	if err != nil {
		return nil, err
	}
	ids, err := r.index(ctx, s.state)
	if err != nil {
		return nil, err
	}
	for i, seg := range s.segments {
		if _, found := slices.BinarySearch(ids[i], requestID); found {
			return r.readSegment(ctx, s.state, seg)
		}
	}
	return s.recent, nil
}

// index returns the request ids in each segment of s.
func (r refStore) index(ctx context.Context, s *state) ([][]string, error) {
	if err := r.receipts.turn.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer r.receipts.turn.Release(1)
	ids := make([][]string, len(s.segments))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallel)
	for i, seg := range s.segments {
		var known bool
		if ids[i], known = r.receipts.ids[seg]; known {
			continue
		}
		group.Go(func() error {
			entries, err := r.readSegment(ctx, s, seg)
			for _, e := range entries {
				if e.RequestID != "" {
					ids[i] = append(ids[i], e.RequestID)
				}
			}
			slices.Sort(ids[i])
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	r.receipts.ids = make(map[segment][]string, len(ids))
	for i, seg := range s.segments {
		r.receipts.ids[seg] = ids[i]
	}
	return ids, nil
}
