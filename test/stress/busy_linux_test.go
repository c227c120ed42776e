package stress

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/testenv"
)

// mountAt serves rev from another process until the test ends.
func mountAt(t *testing.T, p place, rev string) *repo.Dir {
	testenv.NeedFUSE(t)
	server, in, lines := spawn(t, "serve", string(p), rev)
	t.Cleanup(func() { check(t, in.Close(), server.Wait()) })
	if !lines.Scan() {
		t.Fatal("the server did not start")
	}
	d := must(repo.OpenDir(ctx, p.path("mnt"), p.options()))
	t.Cleanup(func() { check(t, d.Close()) })
	return d
}

func TestWritersAMountAndGCAtOnceLoseNothing(t *testing.T) {
	rounds, sweeps := scale(12, 200), int64(scale(4, 40))
	p := newPlace(t)
	dir, sdk, collector := p.start(t), p.open(ledger{}), p.open(nil)
	defer sdk.dir.Close()
	defer collector.dir.Close()

	// Once its log entry has expired, only the mount leads to this commit.
	pinned := files{}
	for i := range rounds {
		pinned[fmt.Sprint("pinned/", i)] = noise(fmt.Sprint("pinned", i), 1000)
	}
	base := must(sdk.store.Edit(ctx, "none", repo.PublishOptions{Detach: true}, pinned.stage)).To
	mounted, inMount := mountAt(t, p, base.String()), ledger{base.String(): pinned.digest()}
	must(collector.store.GC(ctx, keepNothing))
	if results := must(sdk.store.Results(ctx, 0)); len(results) > 0 {
		t.Fatalf("the mount is not all that keeps its base: %+v", results)
	}

	var fruitful atomic.Int64 // runs of gc that deleted something
	writers := map[string]func(n int) error{
		"directory": func(n int) error {
			want := dir.write(edits("ours", n))
			c, err := dir.dir.Commit(ctx, repo.CommitOptions{})
			dir.ack(c.To, want.digest())
			return err
		},
		"sdk": func(n int) error {
			// Each commit takes up objects that were left for gc a moment ago.
			published, err := sdk.store.Edit(ctx, "sdk", repo.PublishOptions{}, edits("sdk", n).stage)
			sdk.ack(published.To, edits("sdk", n).digest())
			return errors.Join(err, sdk.litter(edits("sdk", n+1).with(edits("junk", n))))
		},
		"mount": func(n int) error {
			name := fmt.Sprint("pinned/", n%rounds)
			if got, err := os.ReadFile(p.path("mnt/" + name)); err != nil || !bytes.Equal(got, pinned[name]) {
				return errors.Join(err, fmt.Errorf("%s reads wrongly", name))
			}
			if err := edits("new", n).write(mounted.Root()); err != nil || n%4 != 0 {
				return err
			}
			c, err := mounted.Commit(ctx, repo.CommitOptions{})
			inMount[c.To.String()] = pinned.with(edits("new", n)).digest()
			return err
		},
	}
	var writing, collecting sync.WaitGroup
	var done atomic.Bool
	for name, write := range writers {
		writing.Go(func() {
			for n := 1; !t.Failed() && (n <= rounds || fruitful.Load() < sweeps); n++ {
				if err := write(n); err != nil {
					t.Errorf("%s, round %d: %v", name, n, err)
				} else if n > 500*rounds {
					t.Errorf("gc deleted something only %d times in %d rounds", fruitful.Load(), n)
				}
			}
		})
	}
	collecting.Go(func() {
		for !done.Load() && !t.Failed() {
			if c, err := collector.store.GC(ctx, keepNothing); err != nil {
				t.Errorf("gc: %v", err)
			} else if c.Objects > 0 {
				fruitful.Add(1)
			}
		}
	})
	writing.Wait()
	done.Store(true)
	collecting.Wait()
	if t.Failed() {
		return
	}

	must(collector.store.GC(ctx, keepNothing))
	maps.Copy(dir.acked, sdk.acked)
	fresh := must(repo.Open(p.store(), p.options())) // The others may hold deleted packs open.
	defer fresh.Close()
	check(t, dir.acked.audit(p.store()), inMount.whole(fresh))
	t.Logf("%d commits beside %d runs of gc that deleted something", len(dir.acked)+len(inMount), fruitful.Load())
}
