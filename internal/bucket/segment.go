package bucket

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/snap/snap/refs"
)

const segmentDir = "logs/"

// When the state holds more than spillAbove entries, all but the newest keepRecent move to a segment.
var spillAbove, keepRecent = 200, 50

// segment names an object of log entries, which never changes.
//
// A segment can enter the state only by replacing a state with the same count
// of expiries. So once the count is higher, one that the state does not name
// never will be named, and may be deleted however slow its writer is.
type segment struct {
	expiries uint64
	token    token
}

func (s segment) key() string { return fmt.Sprintf("%s%d-%x", segmentDir, s.expiries, s.token) }

// segmentExpiries reads the count from a name in segmentDir.
func segmentExpiries(name string) (n uint64, ok bool) {
	count, random, _ := strings.Cut(name, "-")
	n, err := strconv.ParseUint(count, 10, 64)
	return n, err == nil && len(random) == 2*len(token{})
}

func (b *Bucket) writeSegment(ctx context.Context, expiries uint64, entries []refs.Entry) (segment, error) {
	seg := segment{expiries, newToken()}
	_, err := b.put(ctx, seg.key(), encodeSegment(entries), always)
	return seg, b.explain(err)
}

// errReplaced tells a reader to start again from a newer state.
var errReplaced = errors.New("an expiry has replaced the segment")

// readSegment reads one of the segments of s.
func (b *Bucket) readSegment(ctx context.Context, s *state, seg segment) ([]refs.Entry, error) {
	content, _, err := b.getWhole(ctx, seg.key(), s3.GetObjectInput{})
	if absent(err) {
		now, err := b.read(ctx)
		if err != nil {
			return nil, err
		}
		if now.expiries != s.expiries {
			return nil, errReplaced
		}
		return nil, b.unreadable(seg.key(), fmt.Errorf("missing, so the logs are %w", ErrDamaged))
	}
	if err != nil {
		return nil, b.explain(err)
	}
	entries, err := decodeSegment(content)
	if err != nil {
		return nil, b.unreadable(seg.key(), err)
	}
	return entries, nil
}

// spill keeps s small.
func (b *Bucket) spill(ctx context.Context, s *state) error {
	if len(s.recent) <= spillAbove {
		return nil
	}
	old := s.recent[:len(s.recent)-keepRecent]
	seg, err := b.writeSegment(ctx, s.expiries, old)
	if err != nil {
		return err
	}
	s.addSegment(seg, old)
	s.recent = s.recent[len(old):]
	return nil
}
