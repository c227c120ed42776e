package bucket

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/minio"
	"github.com/snap/snap/test/testenv"
)

func TestMain(m *testing.M) {
	// No test may find the developer's settings or keys, or ask a metadata service for some.
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "AWS_") {
			_ = os.Unsetenv(name)
		}
	}
	for _, pair := range (minio.Bucket{}).Env() {
		name, value, _ := strings.Cut(pair, "=")
		_ = os.Setenv(name, value)
	}
	m.Run()
	testenv.StopMinIO()
}

// set changes a package's setting for the length of a test.
func set[T any](t *testing.T, setting *T, value T) {
	was := *setting
	*setting = value
	t.Cleanup(func() { *setting = was })
}

func create(t *testing.T, at minio.Bucket) *Bucket {
	t.Helper()
	b, err := Create(t.Context(), at.URL+"/team/store", at.Config)
	assert.NoError(t, err)
	t.Cleanup(func() { _ = b.Close() })
	return b
}

// pair returns two clients of a new store. The first goes through the proxy.
func pair(t *testing.T) (b *Bucket, p *minio.Proxy, direct *Bucket) {
	t.Helper()
	at := testenv.Bucket(t)
	p = testenv.Proxy(t, at.Config.Endpoint)
	b, direct = create(t, at.Via(p)), create(t, at)
	p.Take()
	return b, p, direct
}

// spoil applies fault to the next n requests with method.
func spoil(p *minio.Proxy, method string, n int32, fault minio.Fault) {
	var seen atomic.Int32
	p.SetFault(func(r *http.Request) minio.Fault {
		if r.Method == method && seen.Add(1) <= n {
			return fault
		}
		return minio.Fault{}
	})
}

func label(name string) refs.Ref { return refs.Ref{Space: refs.Labels, Name: name} }

func minute(n int) time.Time { return time.Unix(1700000000+60*int64(n), 0).UTC() }

// after returns a move of ref that follows head, at minute n.
func after(head refs.Entry, ref refs.Ref, n int) refs.Entry {
	return refs.Entry{Ref: ref, Seq: head.Seq + 1, At: minute(n), Op: refs.Push, From: head.To,
		To: refs.Target{Kind: objects.KindCommit, ID: objects.ID{1, byte(n), byte(n >> 8)}}, RequestID: fmt.Sprint(ref.Name, "-", n)}
}

func move(t *testing.T, b *Bucket, ref refs.Ref, n int) refs.Entry {
	t.Helper()
	head, err := b.Refs().Head(t.Context(), ref)
	assert.NoError(t, err)
	e := after(head, ref, n)
	assert.NoError(t, appendAfresh(t.Context(), b, e))
	return e
}

// appendAfresh logs e as a writer does who looks for its objects again whenever gc has come between.
func appendAfresh(ctx context.Context, b *Bucket, e refs.Entry) error {
	for {
		s, err := b.read(ctx)
		if err != nil {
			return err
		}
		e.Epoch = s.sweeps
		if err := b.Refs().Append(ctx, e); !errors.Is(err, refs.ErrCollected) {
			return err
		}
	}
}

func logOf(t *testing.T, s refs.Store, ref refs.Ref) (log []refs.Entry) {
	t.Helper()
	for e, err := range s.Log(t.Context(), ref) {
		assert.NoError(t, err)
		log = append(log, e)
	}
	return log
}

func wantLog(t *testing.T, b *Bucket, ref refs.Ref, want ...refs.Entry) {
	t.Helper()
	if got := logOf(t, b.Refs(), ref); !slices.Equal(got, want) {
		t.Fatalf("the log of %s is\n%v, want\n%v", ref.Name, got, want)
	}
}

func noise(size int) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	return content
}

func upload(t *testing.T, b *Bucket, name string, content []byte) error {
	return b.Packs().Upload(t.Context(), name, io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content))))
}

func TestRequestCounts(t *testing.T) {
	at := testenv.Bucket(t)
	p := testenv.Proxy(t, at.Config.Endpoint)
	at = at.Via(p)
	create(t, at)
	p.Take()
	costs := func(what string, want int64) {
		t.Helper()
		if got := p.Take(); got.Requests != want || got.Up == 0 || got.Down == 0 {
			t.Errorf("%s took %+v, want %d requests", what, got, want)
		}
	}
	for _, pair := range at.Env() {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
	t.Setenv("AWS_REGION", "")
	b, err := Open(t.Context(), at.URL+"/team/store/", Config{})
	assert.NoError(t, err)
	defer b.Close()
	costs("opening", 1)
	e := after(refs.Entry{}, label("main"), 1)
	assert.NoError(t, b.Refs().Append(t.Context(), e))
	costs("an append", 1)
	wantLog(t, b, e.Ref, e)
	costs("a short log", 1)
	assert.NoError(t, upload(t, b, "a", []byte("content")))
	costs("an upload", 1)
	part := make([]byte, 3)
	assert.NoError(t, b.Packs().Fetch(t.Context(), "a", part, 4))
	costs("a fetch", 1)
	if string(part) != "ent" {
		t.Errorf("fetched %q", part)
	}
}
