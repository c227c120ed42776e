package bucket

import (
	"context"
	"errors"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/snap/snap/refs"
)

// expiry is the work of one Expire. Appends only add segments, so the work
// survives a lost race, and a busy store cannot starve it.
type expiry struct {
	refs.Expiry
	left    *state // the segments that have been done, with the newest entry of each ref in them
	done    int    // how many old segments those stand for
	expired int    // entries
}

func (r refStore) Expire(ctx context.Context, x refs.Expiry) (expired int, err error) {
	work := &expiry{Expiry: x}
	for err = errReplaced; errors.Is(err, errReplaced); {
		var s *version
		if s, err = r.read(ctx); err != nil {
			return 0, err
		}
		// Most of the work is done here, so as not to hold up this process's appends.
		if err = r.rewrite(ctx, work, s.state); err != nil {
			continue
		}
		err = r.updateIdempotent(ctx, func(s *state) error {
			if err := r.rewrite(ctx, work, s); err != nil {
				return err
			}
			expired = work.finish(s)
			return nil
		})
	}
	if err != nil {
		return 0, err
	}
	r.abortOldUploads(ctx)
	r.askAboutVersioning(ctx) // Both gc and a purge go on to see to old versions.
	return expired, r.removeOrphans(ctx)
}

// rewrite brings x up to the last segment of s.
func (r refStore) rewrite(ctx context.Context, x *expiry, s *state) error {
	if x.left == nil || x.left.expiries != s.expiries || x.done > len(s.segments) {
		*x = expiry{Expiry: x.Expiry, left: (&state{expiries: s.expiries}).clone()}
	}
	for _, seg := range s.segments[x.done:] {
		entries, err := r.readSegment(ctx, s, seg)
		if err != nil {
			return err
		}
		left := x.filter(entries, s, x.left)
		if len(left) > 0 {
			if !slices.Equal(left, entries) {
				if seg, err = r.writeSegment(ctx, s.expiries, left); err != nil {
					x.left = nil // filter has moved its heads.
					return err
				}
			}
			x.left.addSegment(seg, left)
		}
		x.done++
		x.expired += len(entries) - len(left)
	}
	return nil
}

// filter returns what is left of some entries of from, and makes them the heads of to.
func (x *expiry) filter(entries []refs.Entry, from, to *state) (left []refs.Entry) {
	for _, e := range entries {
		isHead := e.Seq == from.heads[e.Ref].Seq
		e, kept := x.Apply(e, isHead)
		// Clocks differ, so an earlier entry may outlast the head. It must not take its place.
		if earlier, outlasted := to.heads[e.Ref]; kept || isHead && outlasted {
			left = append(left, e)
			to.heads[e.Ref] = head{e, earlier.segments}
		}
	}
	return left
}

// finish applies x to s, whose segments it has rewritten, and counts the entries that go.
func (x *expiry) finish(s *state) int {
	left := x.left.clone()
	recent := x.filter(s.recent, s, left)
	expired := x.expired + len(s.recent) - len(recent)
	if expired > 0 && x.Until.After(s.horizon) {
		s.horizon = x.Until.UTC()
	}
	s.segments = left.segments
	s.recent = recent
	s.heads = left.heads
	s.expiries++
	s.sweeps++ // A writer may be counting on an entry that has just gone.
	return expired
}

// removeOrphans deletes the segments that were replaced, or whose writers lost a race. See [segment].
func (b *Bucket) removeOrphans(ctx context.Context) error {
	s, err := b.read(ctx)
	if err != nil {
		return err
	}
	named := map[string]bool{}
	for _, seg := range s.segments {
		named[seg.key()] = true
	}
	var orphans []string
	err = b.list(ctx, segmentDir, func(name string, _ types.Object) {
		if expiries, ok := segmentExpiries(name); ok && expiries < s.expiries && !named[segmentDir+name] {
			orphans = append(orphans, name)
		}
	})
	if err != nil {
		return b.explain(err)
	}
	_, err = b.removeAll(ctx, orphans, func(name string) string { return segmentDir + name })
	return b.explain(err)
}
