package peer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/shelf"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
	"github.com/snap/snap/test/assert"
)

// fakeHost keeps refs in a folder and packs in memory, and notes what it is told.
type fakeHost struct {
	*refs.Folder

	mu        sync.Mutex
	packs     map[string][]byte
	claims    []Claim
	questions []Question
	protected string // a label that the policy refuses; "" for no policy
}

func (h *fakeHost) Append(ctx context.Context, e refs.Entry, why Claim) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.claims = append(h.claims, why)
	return h.Folder.Append(ctx, e)
}

func (h *fakeHost) HasPolicy(context.Context) bool { return h.protected != "" }

func (h *fakeHost) Outline(ctx context.Context) ([]pack.Info, bool, error) {
	infos, err := h.Packs(ctx)
	return infos, true, err
}

func (h *fakeHost) Find(ctx context.Context, _, _ objects.ID, _ []objects.Kind) ([]pack.Info, error) {
	return h.Packs(ctx)
}

func (*fakeHost) Shelf(context.Context) (shelf.Shelf, error) { return nil, fault.ErrDenied }

func (h *fakeHost) Permit(_ context.Context, q Question) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.questions = append(h.questions, q)
	if h.protected != "" && q.Label == h.protected {
		return fault.ErrDenied
	}
	return nil
}

func (h *fakeHost) Packs(context.Context) (infos []pack.Info, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for name, data := range h.packs {
		infos = append(infos, pack.Info{Name: name, Size: int64(len(data)), Made: epoch, Leaving: true})
	}
	return infos, nil
}

func (h *fakeHost) Pack(_ context.Context, name string) (*io.SectionReader, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	data, found := h.packs[name]
	if !found {
		return nil, fault.ErrNotFound
	}
	return section(string(data)), nil
}

func (h *fakeHost) Receive(_ context.Context, name string, content io.Reader) (err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.packs[name], err = io.ReadAll(content)
	return err
}

// heard returns the claims and questions so far.
func (h *fakeHost) heard() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return fmt.Sprint(h.claims, h.questions)
}

// middleware stands between a client and the routes, as a proxy or a faulty network would.
type middleware func(w http.ResponseWriter, r *http.Request, routes http.Handler)

// server serves a fakeHost on loopback.
type server struct {
	*httptest.Server
	host     *fakeHost
	between  atomic.Pointer[middleware]
	requests atomic.Int32
}

func serve(t *testing.T, protected string) *server {
	s := &server{host: &fakeHost{Folder: refs.NewFolder(disk.Disk{}, t.TempDir(), nil), packs: map[string][]byte{}, protected: protected}}
	routes := http.NewServeMux()
	for _, route := range Routes(s.host) {
		routes.HandleFunc(route.Pattern, func(w http.ResponseWriter, r *http.Request) {
			if err := route.Handle(w, r); err != nil {
				answer(w, statusFor(err), fmt.Sprintf(`{"error":%q}`, err))
			}
		})
	}
	s.intercept(func(w http.ResponseWriter, r *http.Request, routes http.Handler) { routes.ServeHTTP(w, r) })
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		(*s.between.Load())(w, r, routes)
	}))
	t.Cleanup(s.Close)
	return s
}

func statusFor(err error) int {
	switch {
	case errors.Is(err, fault.ErrInvalid):
		return http.StatusBadRequest
	case errors.Is(err, fault.ErrDenied):
		return http.StatusForbidden
	case errors.Is(err, fault.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, refs.ErrRaced):
		return http.StatusConflict
	}
	return http.StatusInternalServerError
}

func answer(w http.ResponseWriter, code int, body string) {
	w.WriteHeader(code)
	_, _ = io.WriteString(w, body)
}

func (s *server) intercept(m middleware) { s.between.Store(&m) }

// alwaysAnswer takes the place of the routes.
func (s *server) alwaysAnswer(code int, body string) {
	s.intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { answer(w, code, body) })
}

func (s *server) address() *url.URL {
	return &url.URL{Scheme: "http", Host: s.Listener.Addr().String()}
}

func (s *server) dial(t *testing.T) *Client {
	t.Helper()
	c := assert.Must(Dial(t.Context(), s.address(), ""))(t)
	t.Cleanup(c.Close)
	s.requests.Store(0)
	return c
}

// hangUp closes the connection behind w, after whatever has been flushed.
func hangUp(t *testing.T, w http.ResponseWriter) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		t.Error(err)
		return
	}
	_ = conn.Close()
}

var epoch = time.Unix(1700000000, 0).UTC()

// move returns the nth move of the label main.
func move(n int) refs.Entry {
	target := func(n int) refs.Target {
		if n == 0 {
			return refs.Target{}
		}
		return refs.Target{Kind: objects.KindCommit, ID: objects.ID{1, byte(n)}}
	}
	return refs.Entry{Ref: refs.Label("main"), Seq: uint64(n), At: epoch, Op: refs.Push, From: target(n - 1), To: target(n), RequestID: fmt.Sprint("request-", n)}
}

func section(data string) *io.SectionReader {
	return io.NewSectionReader(strings.NewReader(data), 0, int64(len(data)))
}

func wantKind(t *testing.T, err, kind error) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Errorf("got %v, want %v", err, kind)
	}
}
