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
	"github.com/snap/snap/test/testenv"
)

func TestRoundTrip(t *testing.T) {
	root := t.TempDir()
	s, early := open(t, root), open(t, root)
	all := slices.Concat(sample(0, 500, 4000), sample(1, 500, 4000), sample(2, 4, 2<<20), []object{{objects.KindChunk, nil}})
	b := must(s.Begin(t.Context()))
	defer b.Close()
	check(t, put(b, all))
	check(t, holds(b, all)) // Some are in memory and some in the temporary file.
	if must(early.Has(all[0].kind, all[0].id())) {
		t.Error("an object is visible before it is durable")
	}
	check(t, b.Sync())
	for _, r := range []objects.Reader{b, s, early, open(t, root)} {
		check(t, holds(r, all))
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
		if got := b.encode(nil, encoder)[4]; got != want {
			t.Errorf("codec %d, want %d", got, want)
		}
	}
}

func TestALargeBatchSpansPacks(t *testing.T) {
	root := t.TempDir()
	all := sample(1, maxPackObjects+10_000, 1)
	b := must(open(t, root).Begin(t.Context()))
	defer b.Close()
	check(t, put(b, all))
	check(t, holds(b, slices.Concat(all[:100], all[len(all)-100:])))
	check(t, b.Sync())
	if n := len(files(root, "packs")); n != 2 {
		t.Errorf("%d packs", n)
	}
	check(t, holds(open(t, root), all))
}

func TestConcurrentLanesStoreEachObjectOnce(t *testing.T) {
	root := t.TempDir()
	s, shared := open(t, root), sample(0, 300, 8000)
	b := must(s.Begin(t.Context()))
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
	check(t, group.Wait())
	check(t, b.Sync())
	commit(t, open(t, root), all)
	check(t, holds(s, all))
	if n, count := len(files(root, "packs")), s.current.Load().files[0].count; n != 1 || count != len(all) {
		t.Errorf("%d packs and %d records for %d objects", n, count, len(all))
	}
}

func TestAFailedWriteIsFinal(t *testing.T) {
	for _, failing := range []disk.Op{disk.OpWrite, disk.OpSync, disk.OpRename, disk.OpSyncDir} {
		root := t.TempDir()
		s, all := open(t, root), sample(0, 10, 100)
		commit(t, s, sample(1, 1, 10))
		b := must(s.Begin(t.Context()))
		check(t, put(b, all))
		hook(t, func(op disk.Op, _ string) error {
			if op == failing {
				return syscall.ENOSPC
			}
			return nil
		})
		first := b.Sync()
		disk.Hook = nil
		if second := b.Sync(); !errors.Is(first, syscall.ENOSPC) || !errors.Is(second, syscall.ENOSPC) {
			t.Errorf("failing %s: %v, then %v", failing, first, second)
		}
		b.Close()
		if len(files(root, "tmp")) > 0 {
			t.Errorf("failing %s leaves a temporary file", failing)
		}
		commit(t, s, all)
		check(t, holds(open(t, root), all))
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
				if err == nil {
					err = errors.Join(holds(fresh, batches[i%n]), holds(fresh, batches[n-1]), holds(veteran, batches[n-1]))
				}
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
		most = max(most, len(files(root, "packs")))
	}
	check(t, readers.Wait())
	check(t, holds(open(t, root), slices.Concat(batches...)))
	if most > 14 {
		t.Errorf("%d commits left as many as %d packs", commits, most)
	}
}

func TestAFailedRollUpLosesNothing(t *testing.T) {
	for _, failing := range []disk.Op{disk.OpWrite, disk.OpSync, disk.OpRename, disk.OpSyncDir, disk.OpRemove} {
		root := t.TempDir()
		s, all, failed := open(t, root), sample(0, 2*rollUpAt, 2), false
		for i := range all {
			b := must(s.Begin(t.Context()))
			check(t, errors.Join(put(b, all[i:i+1]), b.Sync()))
			hook(t, func(op disk.Op, _ string) error {
				if op == failing && !failed {
					failed = true
					return syscall.EIO
				}
				return nil
			})
			b.Close()
			disk.Hook = nil
			check(t, holds(open(t, root), all[:i+1]))
		}
		if n := len(files(root, "packs")); !failed || n >= len(all)-1 {
			t.Errorf("failing %s: reached %v, and %d packs are left", failing, failed, n)
		}
	}
}

func TestOnlyDeadTemporariesAreSwept(t *testing.T) {
	root := t.TempDir()
	all := sample(0, 100, 20_000)
	live := must(open(t, root).Begin(t.Context()))
	defer live.Close()
	check(t, put(live, all))
	want := files(root, "tmp")
	check(t, os.WriteFile(filepath.Join(root, "tmp", "dead"+packSuffix), []byte(headMagic), 0o444))
	commit(t, open(t, root), sample(1, 1, 10))
	if got := files(root, "tmp"); len(want) != 1 || !slices.Equal(got, want) {
		t.Errorf("temporaries %v, want %v", got, want)
	}
	check(t, live.Sync())
	check(t, holds(open(t, root), all))
}

func TestAStoreThatIsNotWritable(t *testing.T) {
	if !testenv.AsUser(t) {
		return
	}
	root, all := t.TempDir(), sample(0, 20, 100)
	commit(t, open(t, root), all)
	check(t, os.RemoveAll(filepath.Join(root, "locks")))
	for _, dir := range []string{root, filepath.Join(root, "packs"), filepath.Join(root, "tmp")} {
		check(t, os.Chmod(dir, 0o555))
		t.Cleanup(func() { check(t, os.Chmod(dir, 0o755)) })
	}
	s := open(t, root)
	check(t, holds(s, all))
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
		got := must(s.Matches(prefix, objects.KindChunk, objects.KindList))
		if len(got) != len(want) || slices.ContainsFunc(want, func(m Match) bool { return !slices.Contains(got, m) }) {
			t.Errorf("%s: %d matches, want %d", prefix, len(got), len(want))
		}
	}
	if _, err := s.Matches("xyz", objects.KindChunk); err == nil {
		t.Error("xyz is taken for a prefix")
	}
}
