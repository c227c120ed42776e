package conformance

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/snap/snap/internal/bucket"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/server"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/minio"
	"github.com/snap/snap/test/testenv"
)

// proxied runs a test on each kind of remote store, with a proxy in front.
func proxied(t *testing.T, test func(fixture, *minio.Proxy)) {
	t.Run("bucket", func(t *testing.T) {
		b := testenv.Bucket(t)
		p := testenv.Proxy(t, b.Config.Endpoint)
		test(newFixture(t, reach(t, b.Via(p))), p)
	})
	t.Run("server", func(t *testing.T) {
		f := newFixture(t, t.TempDir()).served()
		p := testenv.Proxy(t, f.location)
		f.location = p.URL
		test(f, p)
	})
}

func movesALabel(r *http.Request) bool {
	return r.Method != http.MethodGet && (strings.HasSuffix(r.URL.Path, "/state") || strings.HasSuffix(r.URL.Path, "/log"))
}

func TestALostReplyIsStillOneMove(t *testing.T) {
	proxied(t, func(f fixture, p *minio.Proxy) {
		var dropped atomic.Bool
		p.SetFault(func(r *http.Request) minio.Fault {
			return minio.Fault{DropReply: movesALabel(r) && !dropped.Swap(true)}
		})
		head := write(f, f.open(), "main", "f", "1")
		moves := assert.Must(f.open().Reflog(ctx, "main", 0))(f)
		assert.Equal(f, "a reply was dropped", dropped.Load(), true)
		assert.Equal(f, "the move", only(f, moves).To, head)
	})
}

func TestAFailedRequestIsNotDamage(t *testing.T) {
	proxied(t, func(f fixture, p *minio.Proxy) {
		head := write(f, f.open(), "main", "f", "1")
		s := f.open()
		p.SetFault(func(r *http.Request) minio.Fault {
			if strings.Contains(r.URL.Path, "/packs/") {
				return minio.Fault{Status: http.StatusForbidden}
			}
			return minio.Fault{}
		})
		_, readErr := s.Snapshot(ctx, "main")
		_, checkErr := s.Check(ctx, repo.CheckOptions{Full: true})
		_, writeErr := s.WriteFile(ctx, "new", "g", strings.NewReader("2"), repo.PublishOptions{})
		for _, err := range []error{readErr, checkErr, writeErr} {
			if err == nil || errors.Is(err, repo.ErrNotFound) || strings.Contains(repo.Hint(err), "damaged") {
				f.Errorf("%v, with the hint %q", err, repo.Hint(err))
			}
		}
		p.SetFault(nil)
		assert.Equal(f, "the file afterwards", read(f, s, head, "f"), "1")
		assert.Equal(f, "labels afterwards", len(assert.Must(s.Labels(ctx))(f)), 1)
	})
}

func TestReadsAreLazyAndCached(t *testing.T) {
	proxied(t, func(f fixture, p *minio.Proxy) {
		s := f.open()
		write(f, s, "main", "big", noise(1, 20<<20))
		head := write(f, s, "main", "small", "1")
		o := repo.Options{CacheDir: f.TempDir()}
		for _, most := range []int64{1 << 20, 20 << 10} {
			p.Take()
			cold := assert.Must(repo.Open(f.location, o))(f)
			snapshot := assert.Must(cold.Snapshot(ctx, head.String()))(f)
			content := assert.Must(snapshot.Content("big"))(f)
			assert.Must(content.ReadAt(make([]byte, 1), 10<<20))(f)
			assert.NoError(f, cold.Close())
			if p.Take().Down > most {
				f.Errorf("one byte took over %d", most)
			}
		}
	})
}

func TestRepairInABucket(t *testing.T) {
	f := newFixture(t, newBucket(t))
	b := assert.Must(bucket.Open(ctx, f.location, bucket.Config{}))(t)
	defer b.Close()
	head := write(t, f.open(), "main", "f", "precious")
	infos, _, err := b.Packs().List(ctx)
	assert.NoError(t, err)
	data := make([]byte, infos[0].Size)
	assert.NoError(t, b.Packs().Fetch(ctx, infos[0].Name, data, 0))
	data = bytes.Replace(data, []byte("precious"), []byte("Precious"), 1)
	assert.NoError(t, b.Packs().Fence(ctx, []string{infos[0].Name}, false))
	assert.NoError(t, b.Packs().Delete(ctx, []string{infos[0].Name}))
	assert.NoError(t, b.Packs().Upload(ctx, infos[0].Name, io.NewSectionReader(bytes.NewReader(data), 0, infos[0].Size)))

	s := f.open()
	assert.Equal(t, "faults", len(assert.Must(s.Check(ctx, repo.CheckOptions{Full: true}))(t).Faults), 2)
	assert.Equal(t, "what a repair leaves", fmt.Sprint(assert.Must(s.Check(ctx, repo.CheckOptions{Repair: true}))(t).Faults[0].Paths), "[f]")
	write(t, f.open(), "main", "copy", "precious")
	assert.Equal(t, "healed", read(t, f.open(), head, "f"), "precious")
	f.requireSound()
}

func TestOneURLServesAnotherStore(t *testing.T) {
	var current atomic.Pointer[server.Server]
	listening := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { current.Load().ServeHTTP(w, r) }))
	defer listening.Close()
	o := repo.Options{Home: t.TempDir()}
	for _, c := range []struct{ label, run string }{{"main", "first"}, {"main", "second"}, {"other", "third"}} {
		behind := newFixture(t, t.TempDir()).open()
		assert.Must(behind.WriteFile(ctx, c.label, "f", strings.NewReader(c.run), repo.PublishOptions{Span: &repo.Span{Name: "write", Run: c.run}}))(t)
		current.Store(server.New(behind, server.Options{}))
		s := assert.Must(repo.Open(listening.URL, o))(t)
		runs := assert.Must(s.Runs(ctx, 0))(t)
		assert.Equal(t, "the run", only(t, runs).Name, c.run)
		assert.NoError(t, s.Close())
		current.Load().Close()
	}
}

func TestACancelledCloneDoesNotWaitForItsServer(t *testing.T) {
	s := newFixture(t, t.TempDir()).open()
	write(t, s, "main", "f", noise(1, 1<<20))
	srv := server.New(s, server.Options{})
	defer srv.Close()
	cancellable, cancel := context.WithCancel(ctx)
	defer cancel()
	listening := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Range") == "" {
			srv.ServeHTTP(w, r)
			return
		}
		cancel()
		<-r.Context().Done()
	}))
	defer listening.Close()
	_, _, err := repo.Clone(cancellable, listening.URL, t.TempDir(), repo.CloneOptions{}, repo.Options{Home: t.TempDir()})
	if !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
}
