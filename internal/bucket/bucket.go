package bucket

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"golang.org/x/sync/semaphore"

	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/refs"
)

// Config overrides the standard AWS settings. An empty field leaves its setting alone.
type Config struct {
	Endpoint, Region, AccessKey, SecretKey string
}

// Bucket is a store under one prefix of a bucket. It is safe for concurrent use.
type Bucket struct {
	url, name string
	prefix    string // empty, or ends in a slash
	endpoint  string // as the state records it
	client    *s3.Client

	noCredentials error       // why requests are not signed, if they are not
	versioned     atomic.Bool // see [Bucket.IsVersioned]

	life context.Context // ends at Close
	end  context.CancelFunc

	latest   atomic.Pointer[version] // a guess, until the service confirms it
	reads    reads
	writing  *semaphore.Weighted // queues this process's writes of the state
	probed   bool                // guarded by writing
	receipts receipts
}

// Open opens the store at url, which is s3://BUCKET/PREFIX, with one request.
// If there is none, the error is [ErrNoStore]. ctx bounds only the opening.
func Open(ctx context.Context, url string, c Config) (*Bucket, error) {
	return open(ctx, url, c, func(b *Bucket) error {
		_, err := b.read(ctx)
		return err
	})
}

// Create is [Open], but first makes the store if there is none. It refuses,
// with [ErrUnconditional], a service on which labels would not be safe.
func Create(ctx context.Context, url string, c Config) (*Bucket, error) {
	return open(ctx, url, c, func(b *Bucket) error {
		if _, err := b.read(ctx); !errors.Is(err, ErrNoStore) {
			return err
		}
		if err := b.probe(ctx); err != nil {
			return err
		}
		first := &state{format: firstFormat, counter: 1, writes: []token{newToken()}, probed: []string{b.endpoint}}
		for attempt := 0; ; attempt++ {
			etag, err := b.put(ctx, stateKey, first.encode(), ifAbsent)
			if err == nil {
				b.latest.Store(&version{first, etag})
				return nil
			}
			if !lostRace(err) || attempt == maxRaces {
				return b.explain(err)
			}
			if _, err := b.read(ctx); !errors.Is(err, ErrNoStore) {
				return err
			}
			if err := pause(ctx, attempt); err != nil {
				return err
			}
		}
	})
}

func open(ctx context.Context, url string, c Config, start func(*Bucket) error) (*Bucket, error) {
	rest, isS3 := strings.CutPrefix(url, "s3://")
	name, prefix, _ := strings.Cut(rest, "/")
	prefix = strings.TrimRight(prefix, "/")
	if prefix != "" {
		prefix += "/"
	}
	// Some services, and proxies, fold such paths, so that two URLs would name one store.
	folded := strings.Contains("/"+prefix, "//") || strings.Contains("/"+prefix, "/./") || strings.Contains("/"+prefix, "/../")
	b := &Bucket{
		url:      url,
		name:     name,
		prefix:   prefix,
		reads:    reads{lock: semaphore.NewWeighted(1)},
		writing:  semaphore.NewWeighted(1),
		receipts: receipts{lock: semaphore.NewWeighted(1)},
	}
	if !isS3 || name == "" || strings.ContainsAny(name, ":@?#\\ ") || folded {
		return nil, b.failure(nil, "this is not the URL of a bucket").
			Advise("write s3://BUCKET/PREFIX, and name any other service than AWS in AWS_ENDPOINT_URL")
	}
	if err := b.connect(ctx, c); err != nil {
		return nil, err
	}

	b.life, b.end = context.WithCancel(context.WithoutCancel(ctx))
	err := start(b)
	if b.followRegion(err) {
		err = start(b)
	}
	if err != nil {
		b.end()
		return nil, err
	}
	return b, nil
}

// Close cancels the requests under way, and makes later ones fail.
func (b *Bucket) Close() error {
	b.end()
	return nil
}

// KeepReceiptsIn caches the index of request ids in a store's folder. Call it before using the refs.
func (b *Bucket) KeepReceiptsIn(folder layout.Store) {
	b.receipts.path = folder.Receipts()
	b.receipts.disk = folder.Disk
}

// Packs returns the bucket as a home of packs.
func (b *Bucket) Packs() pack.Remote { return packs{b} }

// Refs returns the bucket as a home of refs.
func (b *Bucket) Refs() refs.Store { return refStore{b} }

// IsUpgraded reports whether, when its state was last read, the store had the format that the first release refuses.
func (b *Bucket) IsUpgraded() bool {
	known := b.latest.Load()
	return known != nil && known.format >= guardedFormat
}

// Upgrade gives the store that format.
func (b *Bucket) Upgrade(ctx context.Context) error {
	return b.updateIdempotent(ctx, func(s *state) error {
		if s.format >= guardedFormat {
			return errUnchanged
		}
		s.format = guardedFormat
		return nil
	})
}

// untilClose returns a context that also ends at Close.
func (b *Bucket) untilClose(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	if b.life.Err() != nil {
		cancel()
	}
	stop := context.AfterFunc(b.life, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

// probe checks, on a scratch object, that the service refuses a write whose
// condition is false and accepts one whose condition is true.
func (b *Bucket) probe(ctx context.Context) error {
	key := "probe-" + rand.Text()
	content := []byte("snap is testing conditional writes\n")
	etag, err := b.put(ctx, key, content, always)
	if err != nil {
		return b.explain(err)
	}
	defer b.remove(ctx, key) //nolint:errcheck // A scratch object that stays does no harm.
	for _, try := range []struct {
		header string
		when   condition
		holds  bool
	}{
		{header: "If-None-Match", when: ifAbsent, holds: false},
		{header: "If-Match", when: ifMatch(`"` + strings.Repeat("0", 32) + `"`), holds: false},
		{header: "If-Match", when: ifMatch(etag), holds: true},
	} {
		_, err := b.put(ctx, key, content, try.when)
		refused := lostRace(err)
		if err != nil && !refused && status(err) != http.StatusNotImplemented {
			return b.explain(err)
		}
		if try.holds && err != nil || !try.holds && !refused {
			return b.failure(ErrUnconditional, "%s does not honour conditional writes (%s), so labels cannot be kept there safely", b.endpoint, try.header).
				Advise("use a service that does, such as Amazon S3 or a current MinIO, and check that no proxy drops the header")
		}
	}
	b.probed = true
	return nil
}
