package bucket

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/requestid"
	"github.com/snap/snap/refs"
)

// receipts remembers which request ids each segment holds, so that a search
// reads only new segments and the one with the answer.
type receipts struct {
	path     string // where it is kept between processes, if anywhere
	disk     disk.Disk
	lock     *semaphore.Weighted
	segments requestid.Index // nil until it is needed, and replaced rather than changed
}

func (r refStore) Receipt(ctx context.Context, requestID string) (refs.Entry, bool, error) {
	for requestID != "" {
		entries, err := r.entriesToSearch(ctx, requestID)
		if errors.Is(err, errReplaced) {
			continue
		}
		if i := findRequest(entries, requestID); i >= 0 {
			return entries[i], true, nil
		}
		return refs.Entry{}, false, err
	}
	return refs.Entry{}, false, nil
}

func findRequest(entries []refs.Entry, requestID string) int {
	return slices.IndexFunc(entries, func(e refs.Entry) bool { return e.RequestID == requestID })
}

// entriesToSearch returns the oldest segment that holds requestID, or else the recent entries.
func (r refStore) entriesToSearch(ctx context.Context, requestID string) ([]refs.Entry, error) {
	s, err := r.read(ctx)
	if err != nil {
		return nil, err
	}
	index, err := r.index(ctx, s.state)
	if err != nil {
		return nil, err
	}
	key := requestid.KeyOf(requestID)
	for _, seg := range s.segments {
		if indexed := index[seg.key()]; indexed.Count(key) == 0 {
			continue
		}
		entries, err := r.readSegment(ctx, s.state, seg)
		if err != nil || findRequest(entries, requestID) >= 0 {
			return entries, err
		}
	}
	return s.recent, nil
}

// index returns the request ids in each segment of s.
func (r refStore) index(ctx context.Context, s *state) (requestid.Index, error) {
	x := &r.receipts
	if err := x.lock.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer x.lock.Release(1)
	if x.segments == nil {
		x.segments = requestid.Load(x.path)
	}
	logs := make([]requestid.Log, len(s.segments))
	grown := false
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallel)
	for i, seg := range s.segments {
		if indexed, known := x.segments[seg.key()]; known {
			logs[i] = indexed
			continue
		}
		grown = true
		group.Go(func() error {
			entries, err := r.readSegment(ctx, s, seg)
			for _, e := range entries {
				logs[i].Add(e.RequestID)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	x.segments = make(requestid.Index, len(logs))
	for i, seg := range s.segments {
		x.segments[seg.key()] = logs[i]
	}
	if grown && x.path != "" {
		_ = x.segments.Save(x.disk, x.path) // It only spares the next process some reading.
	}
	return x.segments, nil
}
