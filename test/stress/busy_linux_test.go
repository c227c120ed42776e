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
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

// mountAt serves rev from another process until the test ends.
func mountAt(t *testing.T, at site, rev string) *repo.Dir {
	server, in := spawnMount(t, at, rev)
	t.Cleanup(func() { assert.NoError(t, errors.Join(in.Close(), server.Wait())) })

	d := assert.Must(repo.OpenDir(ctx, at.path("mnt"), at.options()))(t)
	t.Cleanup(func() { assert.NoError(t, d.Close()) })
	return d
}

func TestWritersAMountAndGCAtOnceLoseNothing(t *testing.T) {
	rounds := scale(12, 200)
	sweeps := int64(scale(4, 40))
	at := newSite(t)
	dir := at.start(t)
	sdk := at.open(t, acknowledged{})
	defer sdk.dir.Close()
	collector := at.open(t, nil)
	defer collector.dir.Close()

	// Once its log entry has expired, only the mount leads to this commit.
	pinned := files{}
	for i := range rounds {
		pinned[fmt.Sprint("pinned/", i)] = testenv.Noise(fmt.Sprint("pinned", i), 1000)
	}
	base := assert.Must(sdk.store.Edit(ctx, "none", repo.PublishOptions{Detach: true}, pinned.stage))(t).To
	mounted := mountAt(t, at, base.String())
	inMount := acknowledged{base.String(): pinned.digest()}
	assert.Must(collector.store.GC(ctx, keepNothing))(t)
	if results := assert.Must(sdk.store.Results(ctx, 0))(t); len(results) > 0 {
		t.Fatalf("the mount is not all that keeps its base: %+v", results)
	}

	var deletions atomic.Int64 // runs of gc that deleted something
	writers := map[string]func(n int) error{
		"directory": func(n int) error {
			want := dir.write(edits("ours", n))
			c, err := dir.dir.Commit(ctx, repo.CommitOptions{})
			if err != nil {
				return err
			}
			dir.ack(c.To, want.digest())
			return nil
		},
		"sdk": func(n int) error {
			// Each commit takes up objects that were left for gc a moment ago.
			published, err := sdk.store.Edit(ctx, "sdk", repo.PublishOptions{}, edits("sdk", n).stage)
			if err != nil {
				return err
			}
			sdk.ack(published.To, edits("sdk", n).digest())
			return sdk.addGarbage(edits("sdk", n+1).with(edits("junk", n)))
		},
		"mount": func(n int) error {
			name := fmt.Sprint("pinned/", n%rounds)
			got, err := os.ReadFile(at.path("mnt/" + name))
			if err != nil {
				return err
			}
			if !bytes.Equal(got, pinned[name]) {
				return fmt.Errorf("%s reads wrongly", name)
			}
			if err := edits("new", n).write(mounted.Root()); err != nil || n%4 != 0 {
				return err
			}
			c, err := mounted.Commit(ctx, repo.CommitOptions{})
			if err != nil {
				return err
			}
			inMount[c.To.String()] = pinned.with(edits("new", n)).digest()
			return nil
		},
	}
	var writing, collecting sync.WaitGroup
	var done atomic.Bool
	for name, write := range writers {
		writing.Go(func() {
			for n := 1; !t.Failed() && (n <= rounds || deletions.Load() < sweeps); n++ {
				if err := write(n); err != nil {
					t.Errorf("%s, round %d: %v", name, n, err)
				} else if n > 500*rounds {
					t.Errorf("gc deleted something only %d times in %d rounds", deletions.Load(), n)
				}
			}
		})
	}
	collecting.Go(func() {
		for !done.Load() && !t.Failed() {
			if c, err := collector.store.GC(ctx, keepNothing); err != nil {
				t.Errorf("gc: %v", err)
			} else if c.Objects > 0 {
				deletions.Add(1)
			}
		}
	})
	writing.Wait()
	done.Store(true)
	collecting.Wait()
	if t.Failed() {
		return
	}

	assert.Must(collector.store.GC(ctx, keepNothing))(t)
	maps.Copy(dir.acked, sdk.acked)
	fresh := assert.Must(repo.Open(at.store(), at.options()))(t) // The others may hold deleted packs open.
	defer fresh.Close()
	assert.NoError(t, dir.acked.audit(at.store()))
	assert.NoError(t, inMount.checkContent(fresh))
	t.Logf("%d commits beside %d runs of gc that deleted something", len(dir.acked)+len(inMount), deletions.Load())
}
