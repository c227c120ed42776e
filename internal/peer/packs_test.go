package peer

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/test/assert"
)

// withPack serves one pack, called a.
func withPack(t *testing.T) (*server, pack.Remote) {
	s := serve(t, "")
	remote := s.dial(t).Packs()
	assert.NoError(t, remote.Upload(t.Context(), "a", section("0123456789")))
	s.requests.Store(0)
	return s, remote
}

func TestPacksAreListedAndReadByRange(t *testing.T) {
	_, remote := withPack(t)
	infos, _, err := remote.List(t.Context())
	assert.NoError(t, err)
	if want := []pack.Info{{Name: "a", Size: 10, Made: epoch, Leaving: true}}; !slices.Equal(infos, want) {
		t.Errorf("listed %v, want %v", infos, want)
	}

	for offset, want := range map[int64]string{0: "0123456789", 3: "345", 9: "9"} {
		got := make([]byte, len(want))
		assert.NoError(t, remote.Fetch(t.Context(), "a", got, offset))
		assert.Equal(t, "bytes", string(got), want)
	}
	for _, offset := range []int64{8, 10} {
		if err := remote.Fetch(t.Context(), "a", make([]byte, 3), offset); err == nil {
			t.Errorf("read past the end, from %d", offset)
		}
	}
	wantKind(t, remote.Fetch(t.Context(), "b", make([]byte, 1), 0), fault.ErrNotFound)
	wantKind(t, remote.Fence(t.Context(), []string{"a"}, true), errors.ErrUnsupported)
	wantKind(t, remote.Delete(t.Context(), []string{"a"}), errors.ErrUnsupported)
}

func TestACutAnswerIsAskedForAgain(t *testing.T) {
	for cuts, succeeds := range map[int32]bool{2: true, 3: false} {
		s, remote := withPack(t)
		s.intercept(func(w http.ResponseWriter, r *http.Request, routes http.Handler) {
			if s.requests.Load() > cuts {
				routes.ServeHTTP(w, r)
				return
			}
			answer(w, http.StatusPartialContent, "x")
		})
		got := make([]byte, 4)
		err := remote.Fetch(t.Context(), "a", got, 2)
		if (err == nil) != succeeds || succeeds && string(got) != "2345" {
			t.Errorf("after %d cuts: %q, %v", cuts, got, err)
		}
		assert.Equal(t, "requests", s.requests.Load(), 3)
	}
}

func TestADroppedRangeIsNotTakenForTheBytes(t *testing.T) {
	s, remote := withPack(t)
	s.intercept(func(w http.ResponseWriter, r *http.Request, routes http.Handler) {
		r.Header.Del("Range")
		routes.ServeHTTP(w, r)
	})
	if err := remote.Fetch(t.Context(), "a", make([]byte, 4), 2); err == nil || !strings.Contains(err.Error(), "Range") {
		t.Errorf("got %v", err)
	}
}

func TestRequestsForPacksEndWithTheirContextOrTheClient(t *testing.T) {
	for name, request := range map[string]func(context.Context, pack.Remote) error{
		"list": func(ctx context.Context, remote pack.Remote) error {
			_, _, err := remote.List(ctx)
			return err
		},
		"fetch":  func(ctx context.Context, remote pack.Remote) error { return remote.Fetch(ctx, "a", make([]byte, 1), 0) },
		"upload": func(ctx context.Context, remote pack.Remote) error { return remote.Upload(ctx, "a", section("x")) },
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, "")
			c := s.dial(t)
			stallAfter := func(end func()) {
				s.intercept(func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
					_, _ = io.Copy(io.Discard, r.Body)
					end()
					<-r.Context().Done()
				})
			}
			ctx, cancel := context.WithCancel(t.Context())
			stallAfter(cancel)
			wantKind(t, request(ctx, c.Packs()), context.Canceled)

			stallAfter(func() {})
			ctx, cancel = context.WithTimeout(t.Context(), 10*time.Millisecond)
			defer cancel()
			wantKind(t, request(ctx, c.Packs()), context.DeadlineExceeded)

			stallAfter(c.Close)
			wantKind(t, request(t.Context(), c.Packs()), context.Canceled)
		})
	}
}
