package bucket

import (
	"context"
	"io"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"
)

const (
	partSize     = 8 << 20 // A pack no larger than two parts goes in one request.
	maxParts     = 10000   // S3's limit
	abortTimeout = 5 * time.Second
	uploadLife   = 24 * time.Hour // after which an unfinished upload is taken for abandoned
)

func (p packs) Upload(ctx context.Context, name string, content *io.SectionReader) error {
	if err := checkNames(name); err != nil {
		return err
	}
	return p.upload(ctx, packKey(name), content)
}

func (b *Bucket) upload(ctx context.Context, key string, content *io.SectionReader) error {
	ctx, done := b.untilClose(ctx)
	defer done()
	if content.Size() > 2*partSize {
		return b.explain(b.uploadParts(ctx, b.key(key), content))
	}
	sum, err := contentMD5(io.NewSectionReader(content, 0, content.Size()))
	if err != nil {
		return err
	}
	_, err = b.client.PutObject(ctx, &s3.PutObjectInput{Bucket: &b.name, Key: b.key(key), Body: io.NewSectionReader(content, 0, content.Size()), ContentMD5: sum})
	return b.explain(err)
}

func (b *Bucket) uploadParts(ctx context.Context, key *string, content *io.SectionReader) (err error) {
	upload, err := b.client.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{Bucket: &b.name, Key: key})
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			b.abort(ctx, key, upload.UploadId)
		}
	}()
	total := content.Size()
	size := max(partSize, (total+maxParts-1)/maxParts)
	parts := make([]types.CompletedPart, (total+size-1)/size)
	group, sending := errgroup.WithContext(ctx)
	group.SetLimit(parallel)
	for i := range parts {
		group.Go(func() error {
			number := new(int32(i + 1))
			start := int64(i) * size
			length := min(size, total-start)
			sum, err := contentMD5(io.NewSectionReader(content, start, length))
			if err != nil {
				return err
			}
			out, err := b.client.UploadPart(sending, &s3.UploadPartInput{Bucket: &b.name, Key: key, UploadId: upload.UploadId,
				PartNumber: number, Body: io.NewSectionReader(content, start, length), ContentMD5: sum})
			if err != nil {
				return err
			}
			parts[i] = types.CompletedPart{PartNumber: number, ETag: out.ETag}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	_, err = b.client.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{Bucket: &b.name, Key: key, UploadId: upload.UploadId,
		MultipartUpload: &types.CompletedMultipartUpload{Parts: parts}})
	if code(err) == "NoSuchUpload" { // So says a retry, if the first attempt worked and its reply was lost.
		if out, err := b.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &b.name, Key: key}); err == nil && aws.ToInt64(out.ContentLength) == total {
			return nil
		}
	}
	return err
}

// abort frees an upload's parts, even after Close. If it fails, abortOldUploads tries again.
func (b *Bucket) abort(ctx context.Context, key, id *string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortTimeout)
	defer cancel()
	_, _ = b.client.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: &b.name, Key: key, UploadId: id})
}

// abortOldUploads frees what killed writers left, if the service and the credentials allow.
func (b *Bucket) abortOldUploads(ctx context.Context) {
	ctx, done := b.untilClose(ctx)
	defer done()
	b.abortOldUploadsIn(ctx, packDir)
	b.abortOldUploadsIn(ctx, runDir)
}

func (b *Bucket) abortOldUploadsIn(ctx context.Context, dir string) {
	pages := s3.NewListMultipartUploadsPaginator(b.client, &s3.ListMultipartUploadsInput{Bucket: &b.name, Prefix: b.key(dir)})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return
		}
		for _, upload := range page.Uploads {
			if upload.Initiated != nil && time.Since(*upload.Initiated) > uploadLife && ctx.Err() == nil {
				b.abort(ctx, upload.Key, upload.UploadId)
			}
		}
	}
}
