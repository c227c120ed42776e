package bucket

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/minio"
)

func wantPacks(t *testing.T, b *Bucket, want string) {
	t.Helper()
	list, sweeps, err := b.Packs().List(t.Context())
	assert.NoError(t, err)
	got := fmt.Sprint(sweeps)
	for _, info := range list {
		got += fmt.Sprintf(" %s:%d", info.Name, info.Size)
		if info.Leaving {
			got += "!"
		}
		if info.Made.IsZero() {
			t.Errorf("%s has no time", info.Name)
		}
	}
	if got != want {
		t.Fatalf("listed %q, want %q", got, want)
	}
}

func TestFenceAndDelete(t *testing.T) {
	set(t, &pageSize, 2)
	b, p, direct := pair(t)
	for i, name := range strings.Fields("a b c d e") {
		assert.NoError(t, upload(t, b, name, noise(i+1)))
	}
	for _, stranger := range []string{"packs/notes.txt", "packs/inner/packs/f.pack"} {
		_, err := direct.put(t.Context(), stranger, nil, always)
		assert.NoError(t, err)
	}
	p.Take()
	wantPacks(t, b, "0 a:1 b:2 c:3 d:4 e:5")
	if n := p.Take().Requests; n < 4 {
		t.Errorf("three pages and the state took %d requests", n)
	}
	spoil(p, http.MethodPut, 1, minio.Fault{DropReply: true})
	assert.NoError(t, b.Packs().Fence(t.Context(), []string{"d", "b"}, true))
	assert.NoError(t, direct.Packs().Fence(t.Context(), []string{"b", "a"}, false))
	wantPacks(t, b, "1 a:1! b:2! c:3 d:4! e:5")

	p.SetFault(func(r *http.Request) (f minio.Fault) {
		if strings.HasSuffix(r.URL.Path, "/b.pack") {
			f.Status = http.StatusForbidden
		}
		return f
	})
	if b.Packs().Delete(t.Context(), []string{"b"}) == nil {
		t.Error("a refused deletion was not reported")
	}
	assert.NoError(t, b.Packs().Delete(t.Context(), []string{"a", "never"}))
	wantPacks(t, b, "1 b:2! c:3 d:4! e:5")
	if leaving := fmt.Sprint(b.latest.Load().leaving); leaving != "[b d]" {
		t.Errorf("leaving: %s", leaving)
	}

	// A fenced pack that goes between the two reads must not pass for one that stays.
	spoil(p, http.MethodGet, 1, minio.Fault{After: func() { _ = direct.Packs().Delete(t.Context(), []string{"b"}) }})
	wantPacks(t, b, "1 c:3 d:4! e:5")
}

func TestFetch(t *testing.T) {
	b, p, _ := pair(t)
	content, got := noise(100_000), make([]byte, 50_000)
	assert.NoError(t, upload(t, b, "a", content))
	for _, fault := range []minio.Fault{{CutBody: true}, {DropReply: true}, {Status: http.StatusServiceUnavailable}} {
		clear(got)
		spoil(p, http.MethodGet, 2, fault)
		if err := b.Packs().Fetch(t.Context(), "a", got, 7); err != nil || !bytes.Equal(got, content[7:50_007]) {
			t.Errorf("%+v: %v", fault, err)
		}
	}
	for _, offset := range []int64{50_001, 100_000} {
		if err := b.Packs().Fetch(t.Context(), "a", got, offset); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("past the end: %v", err)
		}
	}
	if err := b.Packs().Fetch(t.Context(), "b", got, 0); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing pack: %v", err)
	}
	if err := upload(t, b, "../a", nil); err == nil {
		t.Error("a path passed for a name")
	}
	spoil(p, http.MethodGet, 1, minio.Fault{Status: http.StatusNotFound})
	wantError(t, b.Packs().Fetch(t.Context(), "a", got, 0), "404")
	spoil(p, http.MethodGet, 100, minio.Fault{CutBody: true})
	wantError(t, b.Packs().Fetch(t.Context(), "a", got, 0), "cut")

	release := make(chan struct{})
	defer close(release)
	spoil(p, http.MethodGet, 1, minio.Fault{After: func() { _ = b.Close(); <-release }})
	if err := b.Packs().Fetch(t.Context(), "a", got, 0); !errors.Is(err, context.Canceled) {
		t.Errorf("closed midway: %v", err)
	}
}

func TestUploads(t *testing.T) {
	b, p, direct := pair(t)
	large := noise(2*partSize + 1)
	completions := 0
	p.SetFault(func(r *http.Request) minio.Fault {
		if r.Method == http.MethodPost && r.URL.Query().Has("uploadId") {
			completions++
			return minio.Fault{RejectTrailers: true, DropReply: completions == 1}
		}
		return minio.Fault{RejectTrailers: true}
	})
	for name, content := range map[string][]byte{"small": large[:1000], "large": large} {
		assert.NoError(t, upload(t, b, name, content))
		got := make([]byte, len(content))
		if err := direct.Packs().Fetch(t.Context(), name, got, 0); err != nil || !bytes.Equal(got, content) {
			t.Errorf("%s did not come back: %v", name, err)
		}
	}
	_, err := b.client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: &b.name, Key: b.key("summed"), ChecksumAlgorithm: "CRC32", Body: strings.NewReader("x")})
	if status(err) != http.StatusNotImplemented {
		t.Errorf("the proxy let a checksum through: %v", err)
	}

	p.SetFault(func(r *http.Request) (f minio.Fault) {
		if r.URL.Query().Get("partNumber") == "3" {
			f.Status = http.StatusForbidden
		}
		return f
	})
	wantError(t, upload(t, b, "failed", large), "denied")
	wantPacks(t, direct, fmt.Sprintf("0 large:%d small:1000", len(large)))
	left, err := direct.client.ListMultipartUploads(t.Context(), &s3.ListMultipartUploadsInput{Bucket: &b.name, Prefix: b.key(packKey("failed"))})
	if err != nil || len(left.Uploads) != 0 {
		t.Errorf("the failed upload was not aborted: %v", err)
	}
}
