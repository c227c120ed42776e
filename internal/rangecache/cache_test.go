package rangecache

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/test/assert"
)

// origin is a remote file that repeats a random pattern of prime length, and counts what is asked of it.
type origin struct {
	size            int64
	requests, bytes atomic.Int64
	fail            func(offset int64) error
}

var pattern = func() []byte {
	p := make([]byte, 1_000_003)
	_, _ = rand.NewChaCha8([32]byte{}).Read(p)
	return p
}()

func content(offset, size int64) []byte {
	p := make([]byte, size)
	for n := int64(0); n < size; {
		n += int64(copy(p[n:], pattern[(offset+n)%int64(len(pattern)):]))
	}
	return p
}

func (o *origin) in(t *testing.T, dir string, limit int64) *Reader {
	c := New(dir, limit)
	t.Cleanup(c.Close)
	return c.Reader("key", o.size, func(_ context.Context, p []byte, offset int64) error {
		if offset+int64(len(p)) > o.size {
			t.Errorf("fetched %d bytes at %d, past the end", len(p), offset)
		}
		if o.fail != nil {
			if err := o.fail(offset); err != nil {
				return err
			}
		}
		o.requests.Add(1)
		o.bytes.Add(int64(copy(p, content(offset, int64(len(p))))))
		return nil
	})
}

func (o *origin) expect(t *testing.T, requests, bytes int64) {
	t.Helper()
	r := o.requests.Swap(0)
	b := o.bytes.Swap(0)
	if r != requests || b != bytes {
		t.Errorf("%d requests for %d bytes, want %d for %d", r, b, requests, bytes)
	}
}

func read(t *testing.T, r *Reader, offset, size int64) {
	t.Helper()
	p := make([]byte, size)
	if n, err := r.ReadAt(t.Context(), p, offset); err != nil || !bytes.Equal(p[:n], content(offset, size)) {
		t.Errorf("wrong bytes in %d at %d: read %d, %v", size, offset, n, err)
	}
}

func sweep(t *testing.T, r *Reader, from, to int64) {
	t.Helper()
	for at := from; at < to; at += 50_000 {
		read(t, r, at, min(50_000, to-at))
	}
}

func within(t *testing.T, dir string, limit int64) {
	t.Helper()
	lock, err := disk.Disk{}.WaitExclusive(context.Background(), filepath.Join(dir, counterName), "the cache") // A listing is not a snapshot.
	if err != nil {
		t.Error(err)
	}
	defer lock.Release()
	var total int64
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if info, err := e.Info(); err == nil {
			total += info.Size()
		}
	}
	if total > limit || total == 0 {
		t.Errorf("the folder holds %d bytes, with a limit of %d", total, limit)
	}
}

func TestSharedFolderStaysWithinItsLimit(t *testing.T) {
	const limit = 2 << 20
	dir, o := t.TempDir(), &origin{size: 10*limit + 17}
	foreign := filepath.Join(dir, "notes.page")
	assert.NoError(t, os.WriteFile(foreign, nil, 0o600))
	readers := []*Reader{o.in(t, dir, limit), o.in(t, dir, limit)}
	var wg sync.WaitGroup
	for worker := range 6 {
		wg.Go(func() {
			random := rand.New(rand.NewPCG(1, uint64(worker)))
			for range 60 {
				at := random.Int64N(o.size)
				read(t, readers[worker%2], at, min(o.size-at, 1+random.Int64N(1<<random.IntN(23))))
				within(t, dir, limit)
			}
		})
	}
	wg.Wait()
	assert.NoError(t, os.WriteFile(filepath.Join(dir, counterName), []byte("not a count of anything"), 0o600))
	sweep(t, readers[0], 0, limit)
	within(t, dir, limit)
	New(dir, limit/4).Close()
	within(t, dir, limit/4)
	if _, err := os.Stat(foreign); err != nil {
		t.Error(err)
	}
}

func TestIsolatedReadsFetchTheirOwnPagesOnce(t *testing.T) {
	dir, o := t.TempDir(), &origin{size: 100*pageSize + 5}
	r := o.in(t, dir, 1<<30)
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() { read(t, r, 10*pageSize+1, 3*pageSize) })
	}
	wg.Wait()
	o.expect(t, 1, 4*pageSize)
	read(t, o.in(t, dir, 1<<30), 8*pageSize, 6*pageSize)
	o.expect(t, 1, 2*pageSize)
	for offset, want := range map[int64]int{o.size - 3: 3, o.size: 0, o.size + pageSize: 0} {
		if n, err := r.ReadAt(t.Context(), make([]byte, 9), offset); n != want || !errors.Is(err, io.EOF) {
			t.Errorf("at %d: read %d, %v", offset, n, err)
		}
	}
	o.expect(t, 1, 5)
}

func TestSweepsFetchEachByteOnceInFewRequests(t *testing.T) {
	for _, c := range []struct{ size, limit, workers, requests int64 }{
		{size: 250e6, limit: 256 << 20, workers: 1, requests: 45},
		{size: 64 << 20, limit: 1 << 30, workers: 4, requests: 45},
		{size: 40 << 20, limit: 16 << 20, workers: 1, requests: 50},
		{size: 10 << 20, limit: 2 << 20, workers: 1, requests: 85},
	} {
		o := &origin{size: c.size}
		r := o.in(t, t.TempDir(), c.limit)
		var wg sync.WaitGroup
		for i := range c.workers {
			wg.Go(func() { sweep(t, r, c.size/c.workers*i, c.size/c.workers*(i+1)) })
		}
		wg.Wait()
		if o.requests.Load() > c.requests || o.bytes.Load() != c.size {
			t.Errorf("%+v: %d requests for %d bytes", c, o.requests.Load(), o.bytes.Load())
		}
	}
}

func TestDamagedPagesAreMisses(t *testing.T) {
	dir, o := t.TempDir(), &origin{size: 2 * pageSize}
	read(t, o.in(t, dir, 1<<30), 0, o.size)
	o.expect(t, 1, o.size)
	path := func(n int64) string { return filepath.Join(dir, page{nameOf("key"), n}.name()) }
	good, _ := os.ReadFile(path(0))
	other, _ := os.ReadFile(path(1))
	flipped := bytes.Clone(good)
	flipped[99] ^= 1
	for _, bad := range [][]byte{nil, good[:pageSize], flipped, other} {
		assert.NoError(t, os.WriteFile(path(0), bad, 0o600))
		read(t, o.in(t, dir, 1<<30), 0, o.size)
		read(t, o.in(t, dir, 1<<30), 0, o.size)
		o.expect(t, 1, pageSize)
	}
}

func TestFetchErrorsComeBackAndAreNotKept(t *testing.T) {
	down := errors.New("down")
	var failed sync.Map
	o := &origin{size: 8 << 20, fail: func(offset int64) error {
		if _, again := failed.LoadOrStore(offset, true); !again {
			return down
		}
		return nil
	}}
	r := o.in(t, t.TempDir(), 16<<20)
	if _, err := r.ReadAt(t.Context(), make([]byte, 1), 0); !errors.Is(err, down) {
		t.Errorf("got %v", err)
	}
	for at := int64(0); at < o.size; at += pageSize {
		if _, err := r.ReadAt(t.Context(), make([]byte, 1), at); err != nil && !errors.Is(err, down) {
			t.Error(err)
		}
		read(t, r, at, pageSize)
	}
}

func TestReadsWorkWithNowhereToWrite(t *testing.T) {
	o := &origin{size: 40 * pageSize}
	for dir, limit := range map[string]int64{filepath.Join(os.DevNull, "cache"): 1 << 30, t.TempDir(): 0} {
		r := o.in(t, dir, limit)
		read(t, r, 0, 10*pageSize)
		sweep(t, r, 10*pageSize, o.size)
		o.expect(t, 31, o.size)
	}
}

func TestPutKeepsAFileOrItsEnd(t *testing.T) {
	const limit = 8 << 20
	for size, fetched := range map[int64]int64{limit/4 - 7: 0, limit: limit / 4 * 3} {
		dir, o := filepath.Join(t.TempDir(), "new"), &origin{size: size}
		New(dir, limit).Put("key", io.NewSectionReader(bytes.NewReader(content(0, size)), 0, size))
		r := o.in(t, dir, limit)
		read(t, r, fetched, size-fetched)
		o.expect(t, 0, 0)
		read(t, r, 0, fetched)
		o.expect(t, min(fetched, 1), fetched)
	}
}
