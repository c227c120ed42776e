package conformance

import (
	"context"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/server"
	"github.com/snap/snap/test/minio"
	"github.com/snap/snap/test/testenv"
)

var ctx = context.Background()

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errOf[T any](_ T, err error) error { return err }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %.200v, want %.200v", what, got, want)
	}
}

// home is one store.
type home struct {
	*testing.T
	location string
	keeper   string // where its gc runs
}

// open reaches the store as a machine that has never seen it would.
func (h home) open() *repo.Store { return h.openAt(h.location) }

func (h home) openAt(location string) *repo.Store {
	s := must(repo.Open(location, repo.Options{Home: h.TempDir()}))
	h.Cleanup(func() { check(h, s.Close()) })
	return s
}

func newHome(t *testing.T, location string) home {
	check(t, must(repo.Init(location, repo.Options{})).Close())
	return home{t, location, location}
}

func (h home) served() home {
	srv := server.New(h.open(), server.Options{})
	listening := httptest.NewServer(srv)
	h.Cleanup(func() { listening.Close(); srv.Close() })
	return home{h.T, listening.URL, h.keeper}
}

func (h home) sound() {
	h.Helper()
	if r := must(h.open().Check(ctx, repo.CheckOptions{Full: true})); !r.OK() {
		h.Fatalf("%+v", r)
	}
}

// everywhere runs a test on each kind of store, and checks the store afterwards.
func everywhere(t *testing.T, test func(home)) {
	for kind, make := range map[string]func(*testing.T) home{
		"folder":        func(t *testing.T) home { return newHome(t, t.TempDir()) },
		"server":        func(t *testing.T) home { return newHome(t, t.TempDir()).served() },
		"bucket":        func(t *testing.T) home { return newHome(t, newBucket(t)) },
		"served bucket": func(t *testing.T) home { return newHome(t, newBucket(t)).served() },
	} {
		t.Run(kind, func(t *testing.T) {
			h := make(t)
			test(h)
			h.sound()
		})
	}
}

func noise(seed, size int) string {
	data := make([]byte, size)
	must(rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8)}).Read(data))
	return string(data)
}

func write(s *repo.Store, label, path, content string) repo.Revision {
	return must(s.WriteFile(ctx, label, path, strings.NewReader(content), repo.PublishOptions{})).To
}

func read(s *repo.Store, rev fmt.Stringer, path string) string {
	return string(must(fs.ReadFile(must(s.Snapshot(ctx, rev.String())), path)))
}

func TestMain(m *testing.M) {
	defer testenv.StopMinIO()
	m.Run()
}

// newBucket leads this process's S3 requests to a MinIO of its own.
func newBucket(t *testing.T) string { return reach(t, testenv.Bucket(t)) }

func reach(t *testing.T, b minio.Bucket) string {
	for _, setting := range b.Env() {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
	return b.URL + "/some/prefix"
}
