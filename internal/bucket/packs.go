package bucket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/snap/snap/internal/pack"
)

const packDir, packSuffix = "packs/", ".pack"

// packs implements [pack.Remote].
type packs struct{ *Bucket }

func packKey(name string) string { return packDir + name + packSuffix }

// checkNames keeps a name that came over the network from leading out of packDir.
func checkNames(names ...string) error {
	for _, name := range names {
		if name == "" || strings.ContainsAny(name, `/\`) {
			return fmt.Errorf("%q is not the name of a pack", name)
		}
	}
	return nil
}

// List reads the state first. Were it read second, a pack could be listed, then
// deleted and dropped from the state, and so pass for one that is staying.
func (p packs) List(ctx context.Context) (list []pack.Info, sweeps uint64, err error) {
	s, err := p.read(ctx)
	if err != nil {
		return nil, 0, err
	}
	err = p.list(ctx, packDir, func(file string, object types.Object) {
		if name, ok := strings.CutSuffix(file, packSuffix); ok && checkNames(name) == nil {
			list = append(list, pack.Info{Name: name, Size: aws.ToInt64(object.Size), Made: aws.ToTime(object.LastModified), Leaving: s.isLeaving(name)})
		}
	})
	if err != nil {
		return nil, 0, p.explain(err)
	}
	return list, s.sweeps, nil
}

// Fences returns the names of the packs that are leaving, in order, and the count of sweeps.
func (b *Bucket) Fences(ctx context.Context) (leaving []string, sweeps uint64, err error) {
	s, err := b.read(ctx)
	if err != nil {
		return nil, 0, err
	}
	return s.leaving, s.sweeps, nil
}

func (p packs) Fetch(ctx context.Context, name string, into []byte, offset int64) error {
	if err := checkNames(name); err != nil {
		return err
	}
	return p.fetchRange(ctx, packKey(name), into, offset)
}

// fetchRange fails with [io.ErrUnexpectedEOF] if the object ends too soon.
func (b *Bucket) fetchRange(ctx context.Context, key string, into []byte, offset int64) error {
	if len(into) == 0 {
		return nil
	}
	span := fmt.Sprintf("%d-%d", offset, offset+int64(len(into))-1)
	if offset < 0 {
		return fmt.Errorf("%s has no bytes %s", key, span)
	}
	var sent string
	err := b.get(ctx, key, s3.GetObjectInput{Range: new("bytes=" + span)}, func(out *s3.GetObjectOutput) (err error) {
		sent = aws.ToString(out.ContentRange)
		if strings.HasPrefix(sent, "bytes "+span+"/") {
			_, err = io.ReadFull(out.Body, into)
		}
		return err
	})
	switch {
	case absent(err):
		return b.missing(key)
	case err != nil && status(err) != http.StatusRequestedRangeNotSatisfiable:
		if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
			err = errCut // The object itself is not short.
		}
		return b.explain(err)
	case err == nil && sent == "":
		return b.failure(nil, "%s ignores ranged reads", b.endpoint).Advise("check that no proxy drops the Range header")
	case !strings.HasPrefix(sent, "bytes "+span+"/"):
		return fmt.Errorf("%s has no bytes %s: %w", key, span, io.ErrUnexpectedEOF)
	}
	return nil
}

var errCut = errors.New("the connection keeps being cut")

func (p packs) Fence(ctx context.Context, names []string, sweep bool) error {
	if err := checkNames(names...); err != nil {
		return err
	}
	return p.updateIdempotent(ctx, func(s *state) error {
		before := len(s.leaving)
		s.leaving = slices.Compact(slices.Sorted(slices.Values(append(s.leaving, names...))))
		if sweep {
			s.sweeps++
		} else if len(s.leaving) == before {
			return errUnchanged
		}
		return nil
	})
}

// Delete leaves fenced any pack whose deletion failed, since it may yet take effect.
func (p packs) Delete(ctx context.Context, names []string) error {
	if err := checkNames(names...); err != nil || len(names) == 0 {
		return err
	}
	gone, err := p.removeAll(ctx, names, packKey)
	return errors.Join(p.explain(err), p.updateIdempotent(ctx, func(s *state) error {
		before := len(s.leaving)
		s.leaving = slices.DeleteFunc(s.leaving, func(name string) bool { return gone[name] })
		if len(s.leaving) == before {
			return errUnchanged
		}
		return nil
	}))
}
