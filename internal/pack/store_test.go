package pack

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

func TestRoundTrip(t *testing.T) {
	root := t.TempDir()
	s, early := open(t, root), open(t, root)
	all := slices.Concat(sample(0, 500, 4000), sample(1, 500, 4000), sample(2, 4, 2<<20), []object{{objects.KindChunk, nil}})
	b := assert.Must(s.Begin(t.Context()))(t)
	defer b.Close()
	assert.NoError(t, put(b, all))
	assert.NoError(t, holds(b, all)) // Some are in memory and some in the temporary file.
	if assert.Must(early.Reader(t.Context()).Has(all[0].kind, all[0].id()))(t) {
		t.Error("an object is visible before it is durable")
	}
	assert.NoError(t, b.Sync())
	for _, r := range []objects.Reader{b, s.Reader(t.Context()), early.Reader(t.Context()), open(t, root).Reader(t.Context())} {
		assert.NoError(t, holds(r, all))
		_, err := r.Get(objects.KindTree, all[0].id())
		if _, missing := errors.AsType[*objects.MissingError](err); !missing {
			t.Errorf("a chunk read as a tree: %v", err)
		}
	}
}

func TestOnlyWhatShrinksIsCompressed(t *testing.T) {
	for seed, want := range []byte{codecRaw, codecZstd} {
		var b block
		for _, o := range sample(seed, 20, 4000) {
			b.add(o.kind, o.data)
		}
		if got := b.encode(nil, compress)[4]; got != want {
			t.Errorf("codec %d, want %d", got, want)
		}
	}
}

func TestALargeBatchSpansPacks(t *testing.T) {
	root := t.TempDir()
	all := sample(1, maxPackObjects+10_000, 1)
	b := assert.Must(open(t, root).Begin(t.Context()))(t)
	defer b.Close()
	assert.NoError(t, put(b, all))
	assert.NoError(t, holds(b, slices.Concat(all[:100], all[len(all)-100:])))
	assert.NoError(t, b.Sync())
	if n := len(files(t, root, "packs")); n != 2 {
		t.Errorf("%d packs", n)
	}
	assert.NoError(t, holds(open(t, root).Reader(t.Context()), all))
}

func TestConcurrentLanesStoreEachObjectOnce(t *testing.T) {
	root := t.TempDir()
	s, shared := open(t, root), sample(0, 300, 8000)
	b := assert.Must(s.Begin(t.Context()))(t)
	defer b.Close()
	var group errgroup.Group
	all := slices.Clone(shared)
	for i := range 6 {
		own := sample(i+1, 300, 8000)
		all = append(all, own...)
		group.Go(func() error {
			lane := b.Lane()
			return errors.Join(put(lane, own), put(lane, shared), holds(b, own), holds(b, shared), lane.Close())
		})
	}
	assert.NoError(t, group.Wait())
	assert.NoError(t, b.Sync())
	commit(t, open(t, root), all)
	assert.NoError(t, holds(s.Reader(t.Context()), all))
	n := len(files(t, root, "packs"))
	count := s.current.Load().files[0].count
	if n != 1 || count != len(all) {
		t.Errorf("%d packs and %d records for %d objects", n, count, len(all))
	}
}

func TestAFailedWriteIsFinal(t *testing.T) {
	for _, failing := range []disk.Op{disk.OpWrite, disk.OpSync, disk.OpRename, disk.OpSyncDir} {
		root := t.TempDir()
		faulty := &faultyDisk{err: syscall.ENOSPC}
		s := faulty.open(t, root)
		all := sample(0, 10, 100)
		commit(t, s, sample(1, 1, 10))
		b := assert.Must(s.Begin(t.Context()))(t)
		assert.NoError(t, put(b, all))
		faulty.op = failing
		first := b.Sync()
		faulty.op = ""
		if second := b.Sync(); !errors.Is(first, syscall.ENOSPC) || !errors.Is(second, syscall.ENOSPC) {
			t.Errorf("failing %s: %v, then %v", failing, first, second)
		}
		b.Close()
		if len(files(t, root, "tmp")) > 0 {
			t.Errorf("failing %s leaves a temporary file", failing)
		}
		commit(t, s, all)
		assert.NoError(t, holds(open(t, root).Reader(t.Context()), all))
	}
}

func TestRollUpBesideReaders(t *testing.T) {
	root := t.TempDir()
	const commits = 300
	batches := make([][]object, commits)
	for i := range batches {
		batches[i] = sample(i, 3, 300)
	}
	s, veteran := open(t, root), open(t, root)
	var durable atomic.Int32
	var readers errgroup.Group
	readers.Go(func() error {
		for i := 0; durable.Load() < commits; i++ {
			if n := int(durable.Load()); n > 0 {
				fresh, err := Open(layout.Store{Path: root})
				if err != nil {
					return err
				}
				r := fresh.Reader(t.Context())
				err = errors.Join(holds(r, batches[i%n]), holds(r, batches[n-1]), holds(veteran.Reader(t.Context()), batches[n-1]))
				fresh.Close()
				if err != nil {
					return err
				}
			}
		}
		return nil
	})
	most := 0
	for _, batch := range batches {
		commit(t, s, batch)
		durable.Add(1)
		most = max(most, len(files(t, root, "packs")))
	}
	assert.NoError(t, readers.Wait())
	assert.NoError(t, holds(open(t, root).Reader(t.Context()), slices.Concat(batches...)))
	if most > 14 {
		t.Errorf("%d commits left as many as %d packs", commits, most)
	}
}

func TestAFailedRollUpLosesNothing(t *testing.T) {
	for _, failing := range []disk.Op{disk.OpWrite, disk.OpSync, disk.OpRename, disk.OpSyncDir, disk.OpRemove} {
		root := t.TempDir()
		faulty := &faultyDisk{err: syscall.EIO, once: true}
		s := faulty.open(t, root)
		all := sample(0, 2*rollUpAt, 2)
		for i := range all {
			b := assert.Must(s.Begin(t.Context()))(t)
			assert.NoError(t, errors.Join(put(b, all[i:i+1]), b.Sync()))
			if !faulty.hit {
				faulty.op = failing
			}
			b.Close()
			faulty.op = ""
			assert.NoError(t, holds(open(t, root).Reader(t.Context()), all[:i+1]))
		}
		if n := len(files(t, root, "packs")); !faulty.hit || n >= len(all)-1 {
			t.Errorf("failing %s: reached %v, and %d packs are left", failing, faulty.hit, n)
		}
	}
}

func TestOnlyDeadTemporariesAreSwept(t *testing.T) {
	root := t.TempDir()
	all := sample(0, 100, 20_000)
	live := assert.Must(open(t, root).Begin(t.Context()))(t)
	defer live.Close()
	assert.NoError(t, put(live, all))
	want := files(t, root, "tmp")
	assert.NoError(t, os.WriteFile(filepath.Join(root, "tmp", "dead"+packSuffix), []byte(headMagic), 0o444))
	commit(t, open(t, root), sample(1, 1, 10))
	if got := files(t, root, "tmp"); len(want) != 1 || !slices.Equal(got, want) {
		t.Errorf("temporaries %v, want %v", got, want)
	}
	assert.NoError(t, live.Sync())
	assert.NoError(t, holds(open(t, root).Reader(t.Context()), all))
}

func TestAStoreThatIsNotWritable(t *testing.T) {
	if !testenv.AsUser(t) {
		return
	}
	root, all := t.TempDir(), sample(0, 20, 100)
	commit(t, open(t, root), all)
	assert.NoError(t, os.RemoveAll(filepath.Join(root, "locks")))
	for _, dir := range []string{root, filepath.Join(root, "packs"), filepath.Join(root, "tmp")} {
		assert.NoError(t, os.Chmod(dir, 0o555))
		t.Cleanup(func() { assert.NoError(t, os.Chmod(dir, 0o755)) })
	}
	s := open(t, root)
	assert.NoError(t, holds(s.Reader(t.Context()), all))
	if _, err := s.Begin(t.Context()); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("writing: %v", err)
	}
}

func TestMatches(t *testing.T) {
	s, all := open(t, t.TempDir()), sample(0, 3000, 4)
	commit(t, s, all[:2000])
	commit(t, s, all[2000:])
	for i, o := range all[:70] {
		prefix := o.id().String()[:[]int{1, 2, 3, 16, 17, 63, 64}[i/10]]
		var want []Match
		for _, other := range all {
			if other.kind <= objects.KindList && strings.HasPrefix(other.id().String(), prefix) {
				want = append(want, Match{other.kind, other.id()})
			}
		}
		got := assert.Must(s.Reader(t.Context()).Matches(prefix, objects.KindChunk, objects.KindList))(t)
		if len(got) != len(want) || slices.ContainsFunc(want, func(m Match) bool { return !slices.Contains(got, m) }) {
			t.Errorf("%s: %d matches, want %d", prefix, len(got), len(want))
		}
	}
	if _, err := s.Reader(t.Context()).Matches("xyz", objects.KindChunk); err == nil {
		t.Error("xyz is taken for a prefix")
	}
}
