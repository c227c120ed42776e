package bucket

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"io"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"
)

// The methods here take keys relative to the prefix, and return the SDK's errors unexplained.

const parallel = 8 // requests at once, for one operation

func (b *Bucket) key(key string) *string { return new(b.prefix + key) }

// get hands an object to consume, and does so again if its body is cut: the
// SDK's retries end with the headers.
func (b *Bucket) get(ctx context.Context, key string, in s3.GetObjectInput, consume func(*s3.GetObjectOutput) error) error {
	ctx, done := b.untilClose(ctx)
	defer done()
	in.Bucket = &b.name
	in.Key = b.key(key)
	for attempt := 1; ; attempt++ {
		out, err := b.client.GetObject(ctx, &in)
		if err != nil {
			return err
		}
		b.noteVersion(out.VersionId)
		err = consume(out)
		_ = out.Body.Close()
		if err == nil || attempt >= min(attempts, b.client.Options().Retryer.MaxAttempts()) {
			return err
		}
		if err := pause(ctx, attempt); err != nil {
			return err
		}
	}
}

// getWhole reads the state or a segment.
func (b *Bucket) getWhole(ctx context.Context, key string, in s3.GetObjectInput) (content []byte, etag string, err error) {
	err = b.get(ctx, key, in, func(out *s3.GetObjectOutput) (err error) {
		etag = aws.ToString(out.ETag)
		content, err = io.ReadAll(io.LimitReader(out.Body, maxObject))
		return err
	})
	return content, etag, err
}

type condition func(*s3.PutObjectInput)

func always(*s3.PutObjectInput)      {}
func ifAbsent(in *s3.PutObjectInput) { in.IfNoneMatch = new("*") }
func ifMatch(etag string) condition {
	return func(in *s3.PutObjectInput) { in.IfMatch = &etag }
}

func (b *Bucket) put(ctx context.Context, key string, content []byte, when condition) (etag string, err error) {
	ctx, done := b.untilClose(ctx)
	defer done()
	sum, _ := contentMD5(bytes.NewReader(content)) // Memory can always be read.
	in := &s3.PutObjectInput{Bucket: &b.name, Key: b.key(key), Body: bytes.NewReader(content), ContentMD5: sum}
	when(in)
	out, err := b.client.PutObject(ctx, in)
	if err != nil {
		return "", err
	}
	b.noteVersion(out.VersionId)
	return aws.ToString(out.ETag), nil
}

// contentMD5 is the one checksum that every service takes, and a bucket with Object Lock refuses a write that has none.
func contentMD5(content io.Reader) (*string, error) {
	sum := md5.New()
	_, err := io.Copy(sum, content)
	return new(base64.StdEncoding.EncodeToString(sum.Sum(nil))), err
}

func (b *Bucket) remove(ctx context.Context, key string) error {
	ctx, done := b.untilClose(ctx)
	defer done()
	out, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.name, Key: b.key(key)})
	if absent(err) {
		return nil
	}
	if err != nil {
		return err
	}
	if aws.ToBool(out.DeleteMarker) { // Amazon leaves one even while versioning is suspended.
		b.versioned.Store(true)
	}
	return nil
}

// list visits the objects directly in dir, which ends in a slash.
func (b *Bucket) list(ctx context.Context, dir string, visit func(name string, object types.Object)) error {
	ctx, done := b.untilClose(ctx)
	defer done()
	pages := s3.NewListObjectsV2Paginator(b.client, &s3.ListObjectsV2Input{Bucket: &b.name, Prefix: b.key(dir), Delimiter: new("/"), MaxKeys: new(pageSize)})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return err
		}
		for _, object := range page.Contents {
			visit(strings.TrimPrefix(aws.ToString(object.Key), b.prefix+dir), object)
		}
	}
	return nil
}

var pageSize int32 = 1000

// jitter is a random wait whose limit doubles with each attempt, from 8 ms to about a second.
func jitter(attempt int) time.Duration { return rand.N(8 * time.Millisecond << min(attempt, 7)) }

func pause(ctx context.Context, attempt int) error {
	select {
	case <-ctx.Done():
	case <-time.After(jitter(attempt)):
	}
	return ctx.Err()
}

// removeAll deletes in parallel until one fails, and reports which names are known to have gone.
func (b *Bucket) removeAll(ctx context.Context, names []string, key func(name string) string) (gone map[string]bool, err error) {
	var mu sync.Mutex
	gone = map[string]bool{}
	group, failed := errgroup.WithContext(ctx)
	group.SetLimit(parallel)
	for _, name := range names {
		group.Go(func() error {
			if err := failed.Err(); err != nil {
				return err
			}
			err := b.remove(ctx, key(name))
			mu.Lock()
			defer mu.Unlock()
			gone[name] = err == nil
			return err
		})
	}
	return gone, group.Wait()
}
