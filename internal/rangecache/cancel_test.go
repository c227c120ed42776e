package rangecache

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/snap/snap/test/assert"
)

// stalledOnce reads a file whose first request lasts until its context ends.
func stalledOnce(t *testing.T) *Reader {
	c := New(t.TempDir(), 1<<30)
	t.Cleanup(c.Close)
	var requests atomic.Int32
	return c.Reader("key", pageSize, func(ctx context.Context, p []byte, offset int64) error {
		if requests.Add(1) == 1 {
			<-ctx.Done()
			return errors.New("the connection was closed")
		}
		copy(p, content(offset, int64(len(p))))
		return nil
	})
}

// startRead returns once the read has ended or is blocked.
func startRead(t *testing.T, r *Reader) (context.CancelFunc, <-chan error) {
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error, 1)
	go func() { done <- assert.ErrOf(r.ReadAt(ctx, make([]byte, 10), 0)) }()
	synctest.Wait()
	return cancel, done
}

func TestReadersThatShareARequestGiveUpSeparately(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := stalledOnce(t)
		cancelOwner, owner := startRead(t, r)
		cancelImpatient, impatient := startRead(t, r)
		_, patient := startRead(t, r)

		cancelImpatient()
		assert.Equal(t, "a waiter that gives up", <-impatient, context.Canceled)
		assert.Equal(t, "reads that ended with it", len(owner)+len(patient), 0)

		cancelOwner()
		assert.Equal(t, "the maker of the request", <-owner, context.Canceled)
		assert.NoError(t, <-patient)
	})
}

func TestReadingAheadOutlivesItsReaderButNotTheCache(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := New(t.TempDir(), 16*largeWindow*pageSize)
		ctx, cancel := context.WithCancel(t.Context())
		var ahead atomic.Int32
		r := c.Reader("key", 1<<30, func(request context.Context, _ []byte, _ int64) error {
			if request == ctx {
				return nil
			}
			ahead.Add(1)
			defer ahead.Add(-1)
			<-request.Done()
			return request.Err()
		})
		for at := int64(0); ahead.Load() == 0; at += pageSize {
			assert.Must(r.ReadAt(ctx, make([]byte, pageSize), at))(t)
			synctest.Wait()
		}

		cancel()
		synctest.Wait()
		assert.Equal(t, "requests after the reader has gone", ahead.Load(), 1)
		c.Close()
		assert.Equal(t, "requests after Close", ahead.Load(), 0)
	})
}
