package bucket

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/snap/snap/internal/packindex"
)

const (
	indexHeadKey = "index/head"
	runDir       = "index/runs/"
)

// IndexHome returns the bucket as the home of an index across its packs.
func (b *Bucket) IndexHome() packindex.Home { return indexHome{b} }

// indexHome implements [packindex.Home].
type indexHome struct{ *Bucket }

func (h indexHome) Head(ctx context.Context, known string) (content []byte, version string, err error) {
	var in s3.GetObjectInput
	if known != "" {
		in.IfNoneMatch = &known
	}
	content, version, err = h.getWhole(ctx, indexHeadKey, in)
	switch {
	case absent(err):
		return nil, "", nil
	case status(err) == http.StatusNotModified:
		return nil, known, nil
	}
	return content, version, h.explain(err)
}

func (h indexHome) SetHead(ctx context.Context, content []byte, replaced string) (version string, err error) {
	when := ifMatch(replaced)
	if replaced == "" {
		when = ifAbsent
	}
	version, err = h.put(ctx, indexHeadKey, content, when)
	if lostRace(err) || absent(err) {
		return "", packindex.ErrRaced
	}
	return version, h.explain(err)
}

func (h indexHome) Fetch(ctx context.Context, run string, into []byte, offset int64) error {
	return h.fetchRange(ctx, runDir+run, into, offset)
}

func (h indexHome) Upload(ctx context.Context, run string, content *io.SectionReader) error {
	return h.upload(ctx, runDir+run, content)
}

func (h indexHome) Remove(ctx context.Context, run string) error {
	return h.explain(h.remove(ctx, runDir+run))
}

func (h indexHome) Runs(ctx context.Context) (map[string]time.Time, error) {
	made := map[string]time.Time{}
	err := h.list(ctx, runDir, func(name string, object types.Object) { made[name] = aws.ToTime(object.LastModified) })
	return made, h.explain(err)
}
