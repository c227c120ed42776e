package pack

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/rangecache"
	"github.com/snap/snap/test/assert"
)

// TestMain makes the shared codecs outside any synctest bubble, which would otherwise own their channels.
func TestMain(m *testing.M) {
	encoder().EncodeAll([]byte("warm"), nil)
	decoder()
	m.Run()
}

// memoryRemote is a [Remote] whose requests can be made to stall or fail.
type memoryRemote struct {
	mu      sync.Mutex
	packs   map[string][]byte
	leaving map[string]bool
	sweeps  uint64
	before  func(ctx context.Context, method string) error
}

func newMemoryRemote() *memoryRemote {
	return &memoryRemote{packs: map[string][]byte{}, leaving: map[string]bool{}}
}

// open returns a store with nothing cached, as on another machine.
func (m *memoryRemote) open(t *testing.T) *Store {
	cache := rangecache.New(t.TempDir(), 1<<30)
	t.Cleanup(cache.Close)
	return OpenRemote(layout.Store{Path: t.TempDir()}, Link{Remote: m, Key: "memory", Cache: cache})
}

func (m *memoryRemote) intercept(before func(ctx context.Context, method string) error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.before = before
}

// stall makes requests of one method last until their context ends, and then fail as a connection does.
func (m *memoryRemote) stall(method string) {
	m.intercept(func(ctx context.Context, called string) error {
		if called != method {
			return nil
		}
		<-ctx.Done()
		return fmt.Errorf("%s: %w", method, ctx.Err())
	})
}

func (m *memoryRemote) request(ctx context.Context, method string, do func() error) error {
	m.mu.Lock()
	before := m.before
	m.mu.Unlock()
	if before != nil {
		if err := before(ctx, method); err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return do()
}

func (m *memoryRemote) List(ctx context.Context) (infos []Info, sweeps uint64, err error) {
	err = m.request(ctx, "List", func() error {
		for name, data := range m.packs {
			infos = append(infos, Info{Name: name, Size: int64(len(data)), Leaving: m.leaving[name]})
		}
		sweeps = m.sweeps
		return nil
	})
	return infos, sweeps, err
}

func (m *memoryRemote) Fetch(ctx context.Context, name string, p []byte, offset int64) error {
	return m.request(ctx, "Fetch", func() error {
		data, found := m.packs[name]
		if !found {
			return fs.ErrNotExist
		}
		copy(p, data[offset:])
		return nil
	})
}

func (m *memoryRemote) Upload(ctx context.Context, name string, content *io.SectionReader) error {
	return m.request(ctx, "Upload", func() (err error) {
		m.packs[name], err = io.ReadAll(content)
		return err
	})
}

func (m *memoryRemote) Fence(ctx context.Context, names []string, sweep bool) error {
	return m.request(ctx, "Fence", func() error {
		for _, name := range names {
			m.leaving[name] = true
		}
		if sweep {
			m.sweeps++
		}
		return nil
	})
}

func (m *memoryRemote) Delete(ctx context.Context, names []string) error {
	return m.request(ctx, "Delete", func() error {
		for _, name := range names {
			delete(m.packs, name)
		}
		return nil
	})
}

// start runs work in a synctest bubble, and returns once it has ended or is blocked.
func start(t *testing.T, work func(context.Context) error) (context.CancelFunc, <-chan error) {
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error, 1)
	go func() { done <- work(ctx) }()
	synctest.Wait()
	return cancel, done
}

func requireCancelled(t *testing.T, err error) {
	t.Helper()
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want it cancelled", err)
	}
}

// collect drops all but keep from s.
func collect(ctx context.Context, s *Store, keep []object, lenient bool) (dropped int, err error) {
	live := s.NewLive()
	defer live.Close()
	for _, o := range keep {
		if err := live.Add(o.id(), Use{Kind: o.kind, Size: uint32(len(o.data)), Recent: true}); err != nil {
			return 0, err
		}
	}
	l, err := s.Reader(ctx).List()
	if err != nil {
		return 0, err
	}
	survey, err := l.Survey(ctx, live, true, func(Use, int64) {})
	if err != nil {
		return 0, err
	}
	nothing := func() error { return nil }
	c := Collector{Store: s, Live: live, CatchUp: nothing, Forget: nothing, Waiting: func() {}, Progress: func(int64) {}, Lenient: lenient}
	if err := c.FreeDead(ctx, &survey); err != nil {
		return 0, err
	}
	err = c.Repack(ctx, &survey)
	return c.Dropped, err
}

// eachBackend runs a test with a way to open one store many times.
func eachBackend(t *testing.T, test func(t *testing.T, reopen func() *Store)) {
	t.Run("folder", func(t *testing.T) {
		root := t.TempDir()
		test(t, func() *Store { return open(t, root) })
	})
	t.Run("remote", func(t *testing.T) {
		remote := newMemoryRemote()
		test(t, func() *Store { return remote.open(t) })
	})
}

func TestSmallPacksAreRolledUpOnEveryBackend(t *testing.T) {
	eachBackend(t, func(t *testing.T, reopen func() *Store) {
		s := reopen()
		all := sample(0, 2*prefetchWidth, 2)
		for i := range all {
			commit(t, s, all[i:i+1])
		}
		r := reopen().Reader(t.Context())
		assert.NoError(t, holds(r, all))
		if n := len(assert.Must(r.Infos())(t)); n > remoteRollUpAt {
			t.Errorf("%d commits left %d packs", len(all), n)
		}
	})
}

func TestCollectingKeepsOnlyWhatIsLiveOnEveryBackend(t *testing.T) {
	eachBackend(t, func(t *testing.T, reopen func() *Store) {
		all := sample(0, 30, 1000)
		commit(t, reopen(), all[:20])
		commit(t, reopen(), all[20:])
		assert.Equal(t, "dropped", assert.Must(collect(t.Context(), reopen(), all[:10], false))(t), 20)

		r := reopen().Reader(t.Context())
		assert.NoError(t, holds(r, all[:10]))
		for _, o := range all[10:] {
			assert.Equal(t, "has a dead object", assert.Must(r.Has(o.kind, o.id()))(t), false)
		}
	})
}

func TestAServersPacksAreNotRolledUpAndAllAreSearched(t *testing.T) {
	remote := newMemoryRemote()
	s := OpenRemote(layout.Store{Path: t.TempDir()}, Link{Remote: remote, Cache: rangecache.New(t.TempDir(), 0), Managed: true})
	all := sample(0, 2*prefetchWidth+1, 2)
	for i := range all {
		commit(t, s, all[i:i+1])
	}
	assert.Equal(t, "packs", len(remote.packs), len(all))
	assert.NoError(t, holds(remote.open(t).Reader(t.Context()), all))
}

func TestAStalledRequestEndsWithItsContext(t *testing.T) {
	all := sample(0, 20, 1000)
	o := all[0]
	get := func(ctx context.Context, s *Store) error { return assert.ErrOf(s.Reader(ctx).Get(o.kind, o.id())) }
	has := func(ctx context.Context, s *Store) error { return assert.ErrOf(s.Reader(ctx).Has(o.kind, o.id())) }
	matches := func(ctx context.Context, s *Store) error {
		return assert.ErrOf(s.Reader(ctx).Matches(o.id().Short(), o.kind))
	}
	verify := func(ctx context.Context, s *Store) error { return assert.ErrOf(s.Verify(ctx, true, func(int64) {})) }
	gc := func(ctx context.Context, s *Store) error { return assert.ErrOf(collect(ctx, s, all[:10], true)) }
	rawBytes := func(ctx context.Context, s *Store) error {
		infos, err := s.Reader(ctx).Infos()
		if err != nil {
			return err
		}
		content, err := s.Reader(ctx).Bytes(infos[0].Name)
		if err != nil {
			return err
		}
		return assert.ErrOf(io.ReadAll(content))
	}
	salvage := func(ctx context.Context, s *Store) error {
		infos, err := s.Reader(ctx).Infos()
		if err != nil {
			return err
		}
		return assert.ErrOf(s.Salvage(ctx, infos[0].Name, s.folder.Damaged()))
	}
	batch := func(ctx context.Context, s *Store) error {
		b, err := s.Begin(ctx)
		if err != nil {
			return err
		}
		defer b.Close()
		if _, err := b.Get(o.kind, o.id()); err != nil {
			return err
		}
		if err := put(b, sample(1, 1, 10)); err != nil {
			return err
		}
		return b.Sync()
	}

	for name, c := range map[string]struct {
		work   func(context.Context, *Store) error
		stalls []string
	}{
		"Get":     {get, []string{"List", "Fetch"}},
		"Has":     {has, []string{"List", "Fetch"}},
		"Matches": {matches, []string{"List", "Fetch"}},
		"Bytes":   {rawBytes, []string{"List", "Fetch"}},
		"Verify":  {verify, []string{"List", "Fetch"}},
		"Salvage": {salvage, []string{"Fetch", "Upload", "Fence", "Delete"}},
		"Batch":   {batch, []string{"List", "Fetch", "Upload"}},
		"gc":      {gc, []string{"List", "Fetch", "Fence", "Upload", "Delete"}},
	} {
		for _, method := range c.stalls {
			t.Run(name+" in "+method, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					remote := newMemoryRemote()
					commit(t, remote.open(t), all)
					s := remote.open(t)
					remote.stall(method)
					cancel, done := start(t, func(ctx context.Context) error { return c.work(ctx, s) })
					assert.Equal(t, "results before the cancellation", len(done), 0)
					cancel()
					requireCancelled(t, <-done)

					remote.intercept(nil)
					assert.NoError(t, holds(s.Reader(t.Context()), all))
					assert.Equal(t, "temporary files", len(files(t, s.folder.Path, "tmp")), 0)
					for _, info := range assert.Must(s.Reader(t.Context()).Infos())(t) {
						assert.Equal(t, "marked as damaged", s.current.Load().isMarked(info.Name), false)
					}
				})
			})
		}
	}
}

func TestReadersThatShareALoadGiveUpSeparately(t *testing.T) {
	all := sample(0, 400, 4000)
	for shared, prepare := range map[string]func(r *Reader) error{
		"listing": func(*Reader) error { return nil },
		"footer":  func(r *Reader) error { return assert.ErrOf(r.List()) },
		"block":   func(r *Reader) error { return assert.ErrOf(r.Has(all[0].kind, all[0].id())) },
	} {
		t.Run(shared, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				remote := newMemoryRemote()
				commit(t, remote.open(t), all)
				s := remote.open(t)
				assert.NoError(t, prepare(s.Reader(t.Context())))
				read := func(ctx context.Context) error { return holds(s.Reader(ctx), all[:1]) }

				// Requests wait until the owner has given up. It could otherwise finish on what the patient reader fetches.
				released := make(chan struct{})
				remote.intercept(func(ctx context.Context, _ string) error {
					select {
					case <-ctx.Done():
						return ctx.Err()
					case <-released:
						return nil
					}
				})
				cancelOwner, owner := start(t, read)
				cancelImpatient, impatient := start(t, read)
				_, patient := start(t, read)

				cancelImpatient()
				requireCancelled(t, <-impatient)
				assert.Equal(t, "reads that ended with it", len(owner)+len(patient), 0)
				cancelOwner()
				requireCancelled(t, <-owner)
				close(released)
				assert.NoError(t, <-patient)
				assert.Equal(t, "damaged", s.Damaged(), false)
			})
		})
	}
}

func TestALenientCollectorDoesNotTakeAFailedRequestForALoss(t *testing.T) {
	remote := newMemoryRemote()
	all := sample(0, 400, 4000)
	commit(t, remote.open(t), all)

	// The index has been read by the time of the fence, but most blocks have not.
	down := errors.New("the network is down")
	fenced := false
	remote.intercept(func(_ context.Context, method string) error {
		if method == "Fence" {
			fenced = true
		}
		if fenced && method == "Fetch" {
			return down
		}
		return nil
	})
	if _, err := collect(t.Context(), remote.open(t), all, true); !errors.Is(err, down) {
		t.Errorf("got %v, want %v", err, down)
	}
	remote.intercept(nil)
	assert.NoError(t, holds(remote.open(t).Reader(t.Context()), all))
}

func TestAFolderWorksAfterTheContextHasEnded(t *testing.T) {
	s := open(t, t.TempDir())
	all := sample(0, 2*rollUpAt, 2)
	var ended context.Context
	for i := range all {
		ctx, cancel := context.WithCancel(t.Context())
		b := assert.Must(s.Begin(ctx))(t)
		cancel()
		assert.NoError(t, put(b, all[i:i+1]))
		assert.NoError(t, b.Sync())
		assert.NoError(t, holds(b, all[:i+1]))
		b.Close()
		ended = ctx
	}
	assert.NoError(t, holds(s.Reader(ended), all))
	if n := len(files(t, s.folder.Path, "packs")); n >= len(all) {
		t.Errorf("%d packs, so none was rolled up", n)
	}
}

func TestACancelledReceiveAddsNothingUnchecked(t *testing.T) {
	_, good := smallPack(t)
	bad := flipped(good, bytes.Index(good, []byte("raw")))
	root := t.TempDir()
	b := assert.Must(open(t, root).Begin(t.Context()))(t)
	defer b.Close()
	name := strings.Repeat("a", 26)

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	requireCancelled(t, b.Receive(ctx, name, bytes.NewReader(bad)))
	if err := b.Receive(t.Context(), name, bytes.NewReader(bad)); !errors.Is(err, ErrUnsound) {
		t.Errorf("got %v, want %v", err, ErrUnsound)
	}
	assert.Equal(t, "packs after the refusals", len(files(t, root, "packs")), 0)
	assert.NoError(t, b.Receive(t.Context(), name, bytes.NewReader(good)))
	assert.Equal(t, "packs", len(files(t, root, "packs")), 1)
}
