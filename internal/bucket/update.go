package bucket

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"golang.org/x/sync/semaphore"

	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/refs"
)

const (
	maxRaces  = 100 // lost by one update before it gives up
	maxWrites = 32  // tokens in the state
	maxProbed = 16  // endpoints in the state
)

// version is a state that has been in the bucket.
type version struct {
	*state
	etag string
}

// reads lets the readers that wait during one request share the next.
type reads struct {
	lock  *semaphore.Weighted
	begun atomic.Uint64 // requests

	number uint64 // of the request that gave this result; lock guards all three
	result *version
	err    error
}

// read returns the state as it was at some moment after the call.
func (b *Bucket) read(ctx context.Context) (*version, error) {
	r := &b.reads
	before := r.begun.Load()
	if err := r.lock.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer r.lock.Release(1)
	if r.number <= before {
		number := r.begun.Add(1)
		v, err := b.fetchState(ctx)
		if err != nil && ctx.Err() != nil {
			return nil, ctx.Err() // The readers who wait make their own request.
		}
		r.number = number
		r.result, r.err = v, err
	}
	return r.result, r.err
}

func (b *Bucket) fetchState(ctx context.Context) (*version, error) {
	var in s3.GetObjectInput
	known := b.latest.Load()
	if known != nil {
		in.IfNoneMatch = &known.etag
	}
	content, etag, err := b.getWhole(ctx, stateKey, in)
	switch {
	case known != nil && status(err) == http.StatusNotModified:
		return known, nil
	case absent(err):
		b.latest.Store(nil)
		return nil, b.failure(ErrNoStore, "%v", ErrNoStore).Advise("check the prefix; a push to that URL makes a store")
	case err != nil:
		return nil, b.explain(err)
	case etag == "":
		return nil, b.failure(ErrUnconditional, "%s sends no ETag", b.endpoint).Advise("check that no proxy drops the header")
	}
	s, err := decodeState(content)
	if err != nil {
		b.latest.Store(nil)
		return nil, b.unreadable(stateKey, err)
	}
	v := &version{s, etag}
	b.latest.CompareAndSwap(known, v)
	return v, nil
}

var (
	// errUnchanged is how a change says that there is nothing to write.
	errUnchanged = errors.New("unchanged")

	// errForgotten is the one uncertainty after which the write can no longer land.
	errForgotten = fmt.Errorf("%w: its reply was lost, and many writes have followed", refs.ErrUncertain)
)

// update applies change to the state, at most once. change is given a copy, and
// is called again whenever another writer comes first. Its error counts only
// if the copy was fresh, since the first is a guess that saves a request.
//
// A write whose reply is lost may have landed, or may yet land. It names the
// version that it replaces, though, so its fate is sealed once that version has
// gone, and every write leaves its token in the state for a while. So the doubt
// ends when a later version is read, with the token or without it.
func (b *Bucket) update(ctx context.Context, change func(*state) error) (err error) {
	ctx, done := b.untilClose(ctx)
	defer done()
	if err := b.writing.Acquire(ctx, 1); err != nil {
		return err
	}
	defer b.writing.Release(1)

	var unresolved uint64 // the counter of a write that may land, or 0
	defer func() {
		if err != nil && unresolved != 0 {
			err = fmt.Errorf("%w: %w", refs.ErrUncertain, err)
		}
	}()
	mine := newToken()
	var failed error // the last write's error, unless it merely lost a race
	for attempt, base := 0, b.latest.Load(); ; attempt, base = attempt+1, nil {
		fresh := base == nil
		if fresh {
			if base, err = b.reread(ctx, attempt); err != nil {
				return err
			}
		}
		switch {
		case slices.Contains(base.writes, mine):
			return nil
		case unresolved != 0 && base.counter >= unresolved+uint64(len(base.writes)):
			unresolved = 0
			return errForgotten
		case base.counter >= unresolved:
			unresolved = 0
			failed = nil
		}
		if failed != nil {
			return failed
		}
		if attempt > maxRaces {
			return b.failure(nil, "other writers kept coming first").Advise("try again, or send the writes through fewer servers")
		}

		next := base.clone()
		switch err := change(next); {
		case err != nil && !fresh:
			continue
		case errors.Is(err, errUnchanged):
			return nil
		case err != nil:
			return err
		}
		if err := b.prepareWrite(ctx, next, mine); err != nil {
			return err
		}
		body := next.body()
		if len(body) > maxObject-maxObject/64 { // Compression may add a little.
			return b.failure(nil, "the store has too many labels and tags").Try(nextstep.ExpireDeletedRefs)
		}
		var unanswered atomic.Int32
		etag, err := b.put(context.WithValue(ctx, unansweredKey{}, &unanswered), stateKey, seal(stateMagic, next.format, body), ifMatch(base.etag))
		if err == nil {
			b.latest.Store(&version{next, etag})
			return nil
		}
		if unanswered.Load() > 0 {
			unresolved = next.counter
		}
		if !lostRace(err) && !absent(err) {
			failed = b.explain(err)
			if unresolved == 0 {
				return failed
			}
		}
	}
}

// reread backs off first, unless the only attempt so far was the one on a guessed state.
func (b *Bucket) reread(ctx context.Context, attempt int) (*version, error) {
	if attempt > 1 {
		if err := pause(ctx, min(attempt-2, 5)); err != nil {
			return nil, err
		}
	}
	return b.read(ctx)
}

// prepareWrite makes s the next version, to be written through an endpoint that has been probed.
func (b *Bucket) prepareWrite(ctx context.Context, s *state, mine token) error {
	if !slices.Contains(s.probed, b.endpoint) {
		if !b.probed {
			if err := b.probe(ctx); err != nil {
				return err
			}
		}
		s.probed = appendBounded(s.probed, b.endpoint, maxProbed)
	}
	s.counter++
	s.writes = appendBounded(s.writes, mine, maxWrites)
	return nil
}

func appendBounded[T any](list []T, item T, limit int) []T {
	return append(list[max(0, len(list)+1-limit):], item)
}

// updateIdempotent is update for a change that does no harm if it is made twice.
func (b *Bucket) updateIdempotent(ctx context.Context, change func(*state) error) error {
	for {
		if err := b.update(ctx, change); !errors.Is(err, errForgotten) {
			return err
		}
	}
}
