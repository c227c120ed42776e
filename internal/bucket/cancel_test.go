package bucket

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/minio"
	"github.com/snap/snap/test/testenv"
)

func TestARequestAfterCloseSaysSo(t *testing.T) {
	b := create(t, testenv.Bucket(t))
	assert.NoError(t, b.Close())
	err := b.Packs().Fetch(t.Context(), "name", make([]byte, 1), 0)
	if !errors.Is(err, context.Canceled) || !strings.Contains(err.Error(), "has been closed") {
		t.Errorf("got %v", err)
	}
}

func TestRequestsForPacksEndWithTheirContext(t *testing.T) {
	b, p, _ := pair(t)
	assert.NoError(t, upload(t, b, "a", []byte("content")))
	remote := b.Packs()
	for name, request := range map[string]func(context.Context) error{
		"list": func(ctx context.Context) error {
			_, _, err := remote.List(ctx)
			return err
		},
		"fetch": func(ctx context.Context) error { return remote.Fetch(ctx, "a", make([]byte, 1), 0) },
		"upload": func(ctx context.Context) error {
			return remote.Upload(ctx, "b", io.NewSectionReader(strings.NewReader("x"), 0, 1))
		},
		"fence":  func(ctx context.Context) error { return remote.Fence(ctx, []string{"a"}, false) },
		"delete": func(ctx context.Context) error { return remote.Delete(ctx, []string{"a"}) },
	} {
		ctx, cancel := context.WithCancel(t.Context())
		release := make(chan struct{})
		p.SetFault(func(*http.Request) minio.Fault {
			cancel()
			<-release
			return minio.Fault{Status: http.StatusServiceUnavailable}
		})
		if err := request(ctx); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v, want it cancelled", name, err)
		}
		close(release)
	}

	p.SetFault(func(*http.Request) minio.Fault { return minio.Fault{} })
	wantPacks(t, b, "0 a:7")
}
