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
	"github.com/snap/snap/test/minio"
	"github.com/snap/snap/test/testenv"
)

// proxied runs a test on each kind of remote store, with a proxy in front.
func proxied(t *testing.T, test func(home, *minio.Proxy)) {
	t.Run("bucket", func(t *testing.T) {
		b := testenv.Bucket(t)
		p := testenv.Proxy(t, b.Config.Endpoint)
		test(newHome(t, reach(t, b.Via(p))), p)
	})
	t.Run("server", func(t *testing.T) {
		h := newHome(t, t.TempDir()).served()
		p := testenv.Proxy(t, h.location)
		h.location = p.URL
		test(h, p)
	})
}

func movesALabel(r *http.Request) bool {
	return r.Method != http.MethodGet && (strings.HasSuffix(r.URL.Path, "/state") || strings.HasSuffix(r.URL.Path, "/log"))
}

func TestALostReplyIsStillOneMove(t *testing.T) {
	proxied(t, func(h home, p *minio.Proxy) {
		var dropped atomic.Bool
		p.SetFault(func(r *http.Request) minio.Fault {
			return minio.Fault{DropReply: movesALabel(r) && !dropped.Swap(true)}
		})
		head := write(h.open(), "main", "f", "1")
		moves := must(h.open().Reflog(ctx, "main", 0))
		equal(h, "the log", fmt.Sprint(dropped.Load(), len(moves), moves[0].To), fmt.Sprint(true, 1, head))
	})
}

func TestAFailedRequestIsNotDamage(t *testing.T) {
	proxied(t, func(h home, p *minio.Proxy) {
		head, s := write(h.open(), "main", "f", "1"), h.open()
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
				h.Errorf("%v, with the hint %q", err, repo.Hint(err))
			}
		}
		p.SetFault(nil)
		equal(h, "afterwards", read(s, head, "f")+fmt.Sprint(len(must(s.Labels(ctx)))), "11")
	})
}

func TestReadsAreLazyAndCached(t *testing.T) {
	proxied(t, func(h home, p *minio.Proxy) {
		s := h.open()
		write(s, "main", "big", noise(1, 20<<20))
		head, o := write(s, "main", "small", "1"), repo.Options{CacheDir: h.TempDir()}
		for _, most := range []int64{1 << 20, 20 << 10} {
			p.Take()
			cold := must(repo.Open(h.location, o))
			must(must(must(cold.Snapshot(ctx, head.String())).Content("big")).ReadAt(make([]byte, 1), 10<<20))
			check(h, cold.Close())
			if p.Take().Down > most {
				h.Errorf("one byte took over %d", most)
			}
		}
	})
}

func TestRepairInABucket(t *testing.T) {
	h := newHome(t, newBucket(t))
	b := must(bucket.Open(ctx, h.location, bucket.Config{}))
	defer b.Close()
	head := write(h.open(), "main", "f", "precious")
	infos, _, err := b.Packs().List(ctx)
	check(t, err)
	data := make([]byte, infos[0].Size)
	check(t, b.Packs().Fetch(ctx, infos[0].Name, data, 0))
	data = bytes.Replace(data, []byte("precious"), []byte("Precious"), 1)
	check(t, b.Packs().Fence(ctx, []string{infos[0].Name}, false))
	check(t, b.Packs().Delete(ctx, []string{infos[0].Name}))
	check(t, b.Packs().Upload(ctx, infos[0].Name, io.NewSectionReader(bytes.NewReader(data), 0, infos[0].Size)))

	s := h.open()
	equal(t, "faults", len(must(s.Check(ctx, repo.CheckOptions{Full: true})).Faults), 2)
	equal(t, "what a repair leaves", fmt.Sprint(must(s.Check(ctx, repo.CheckOptions{Repair: true})).Faults[0].Paths), "[f]")
	write(h.open(), "main", "copy", "precious")
	equal(t, "healed", read(h.open(), head, "f"), "precious")
	h.sound()
}

func TestOneURLServesAnotherStore(t *testing.T) {
	var current atomic.Pointer[server.Server]
	listening := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { current.Load().ServeHTTP(w, r) }))
	defer listening.Close()
	o := repo.Options{Home: t.TempDir()}
	for _, c := range [][2]string{{"main", "first"}, {"main", "second"}, {"other", "third"}} {
		behind := newHome(t, t.TempDir()).open()
		must(behind.WriteFile(ctx, c[0], "f", strings.NewReader(c[1]), repo.PublishOptions{Span: &repo.Span{Name: "write", Run: c[1]}}))
		current.Store(server.New(behind, server.Options{}))
		s := must(repo.Open(listening.URL, o))
		runs := must(s.Runs(ctx, 0))
		equal(t, "runs", len(runs), 1)
		equal(t, "the run", runs[0].Name, c[1])
		check(t, s.Close())
		current.Load().Close()
	}
}

func TestACancelledCloneDoesNotWaitForItsServer(t *testing.T) {
	s := newHome(t, t.TempDir()).open()
	write(s, "main", "f", noise(1, 1<<20))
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
