package bucket

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/snap/snap/internal/shelf"
)

const shelfDir = "shelf/"

// Shelf returns the bucket as a home of small files.
func (b *Bucket) Shelf() shelf.Shelf { return shelfStore{b} }

// shelfStore implements [shelf.Shelf].
type shelfStore struct{ *Bucket }

func (s shelfStore) Get(ctx context.Context, name string) ([]byte, error) {
	content, _, err := s.getWhole(ctx, shelfDir+name, s3.GetObjectInput{})
	if absent(err) {
		return nil, s.missing(shelfDir + name)
	}
	return content, s.explain(err)
}

func (s shelfStore) Put(ctx context.Context, name string, content []byte) error {
	_, err := s.put(ctx, shelfDir+name, content, always)
	return s.explain(err)
}

func (s shelfStore) Remove(ctx context.Context, name string) error {
	return s.explain(s.remove(ctx, shelfDir+name))
}

func (s shelfStore) List(ctx context.Context, folder string) (items []shelf.Item, err error) {
	err = s.list(ctx, shelfDir+folder, func(name string, object types.Object) {
		items = append(items, shelf.Item{Name: folder + name, Made: aws.ToTime(object.LastModified)})
	})
	return items, s.explain(err)
}
