package bucket

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"golang.org/x/sync/errgroup"

	"github.com/snap/snap/internal/shelf"
)

// OldVersions is what a bucket with versioning keeps of the objects that were replaced or deleted.
type OldVersions struct {
	Count int
	Bytes int64
}

// oldVersion is one version that is not an object's present one, or a mark that the object was deleted.
type oldVersion struct {
	key, id *string
	size    int64
	isMark  bool
}

// IsVersioned reports whether any reply so far has shown that the bucket has versioning, or once had it.
func (b *Bucket) IsVersioned() bool { return b.versioned.Load() }

func (b *Bucket) noteVersion(id *string) {
	if aws.ToString(id) != "" {
		b.versioned.Store(true)
	}
}

// askAboutVersioning finds out whether versioning is suspended, if the credentials allow.
// Such a bucket keeps the versions that it has, but its other replies need not show that.
func (b *Bucket) askAboutVersioning(ctx context.Context) {
	if b.IsVersioned() {
		return
	}
	ctx, done := b.untilClose(ctx)
	defer done()
	out, err := b.client.GetBucketVersioning(ctx, &s3.GetBucketVersioningInput{Bucket: &b.name})
	if err == nil && out.Status != "" {
		b.versioned.Store(true)
	}
}

// OldVersions counts the old versions of the store's objects.
func (b *Bucket) OldVersions(ctx context.Context) (OldVersions, error) {
	var old OldVersions
	err := b.eachOldVersion(ctx, func(v oldVersion) {
		if !v.isMark {
			old.Count++
			old.Bytes += v.size
		}
	})
	return old, b.explain(err)
}

// RemoveOldVersions deletes them for good.
func (b *Bucket) RemoveOldVersions(ctx context.Context) error {
	var marks []oldVersion
	group, removing := errgroup.WithContext(ctx)
	group.SetLimit(parallel)
	err := b.eachOldVersion(removing, func(v oldVersion) {
		if v.isMark {
			marks = append(marks, v)
		} else {
			group.Go(func() error { return b.removeVersion(removing, v) })
		}
	})
	if failure := group.Wait(); failure != nil {
		return b.explain(failure)
	}
	if err != nil {
		return b.explain(err)
	}
	// A mark goes last, since taking it away would bring back any version beneath it.
	for _, mark := range marks {
		if err := b.removeVersion(ctx, mark); err != nil {
			return b.explain(err)
		}
	}
	return nil
}

func (b *Bucket) removeVersion(ctx context.Context, v oldVersion) error {
	_, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.name, Key: v.key, VersionId: v.id})
	return err
}

func (b *Bucket) eachOldVersion(ctx context.Context, visit func(oldVersion)) error {
	ctx, done := b.untilClose(ctx)
	defer done()
	// Another store, or someone's own files, may lie beneath the same prefix.
	for _, own := range [...]string{stateKey, packDir, segmentDir, indexHeadKey, runDir, shelfDir + shelf.Rules, shelfDir + shelf.Purging, shelfDir + shelf.Executions, shelfDir + shelf.Purges} {
		pages := s3.NewListObjectVersionsPaginator(b.client, &s3.ListObjectVersionsInput{Bucket: &b.name, Prefix: b.key(own), Delimiter: new("/")})
		var found []oldVersion
		for pages.HasMorePages() {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return err
			}
			found = append(found, oldVersionsIn(page)...)
		}
		for _, v := range found {
			if strings.HasSuffix(own, "/") || *v.key == *b.key(own) {
				visit(v)
			}
		}
	}
	return nil
}

func oldVersionsIn(page *s3.ListObjectVersionsOutput) (found []oldVersion) {
	for _, v := range page.Versions {
		if !aws.ToBool(v.IsLatest) {
			found = append(found, oldVersion{key: v.Key, id: v.VersionId, size: aws.ToInt64(v.Size)})
		}
	}
	for _, mark := range page.DeleteMarkers {
		found = append(found, oldVersion{key: mark.Key, id: mark.VersionId, isMark: true})
	}
	return found
}
