package stress

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/snap/snap/internal/disk"
)

// cut is a disk after a power cut, and what had been acknowledged by then.
type cut struct {
	when  string
	image files
	acked ledger
}

// omission picks syncs for the model to ignore, as if the code lacked them.
// during is the operation under way, or "" while one is being prepared.
type omission func(op disk.Op, path, during string) bool

// powerCuts runs operations on a new store, and returns each different image that a cut
// could leave: after every acknowledgement and, with no omission, before every step too.
func powerCuts(t *testing.T, omit omission, names ...string) (cuts []cut) {
	p := newPlace(t)
	model := &platter{root: p.path("disk"), inodes: map[uint64]*inode{}}
	defer model.close()
	var mu sync.Mutex
	acked, during, seen := ledger{}, "", map[string]int{}
	record := func(when string) {
		for _, name := range slices.Sorted(maps.Keys(lucks)) {
			image := model.image(lucks[name])
			// Nothing reads these files, and to leave them out spares many near copies.
			maps.DeleteFunc(image, func(path string, _ []byte) bool {
				return strings.HasPrefix(path, "store/tmp/") || path == "store/reserve"
			})
			c, key := cut{fmt.Sprintf("%s, keeping %s", when, name), image, maps.Clone(acked)}, image.digest()
			if i, found := seen[key]; found {
				cuts[i] = c // It is the same disk, with more to answer for.
			} else if len(acked) > 0 {
				seen[key], cuts = len(cuts), append(cuts, c)
			}
		}
	}
	hooked(func(op disk.Op, path string) error {
		mu.Lock()
		defer mu.Unlock()
		if strings.HasPrefix(path, model.root) {
			if omit == nil {
				record(fmt.Sprintf("in %q, before %s of %s", during, op, path))
			}
			if omit == nil || !omit(op, path, during) {
				model.apply(op, path)
			}
		}
		return nil
	}, func() {
		s := p.start(t)
		acked, s.onAck = s.acked, func(commit, _ string) { record("after acknowledging " + commit) }
		for i, name := range names {
			want := operations[name].prepare(s, i+1).digest()
			during = name
			s.ack(must(operations[name].act(s, i+1)), want)
			during = ""
		}
	})
	return cuts
}

// firstLoss opens each image.
func firstLoss(t *testing.T, cuts []cut) error {
	dir := filepath.Join(t.TempDir(), "disk")
	for _, c := range cuts {
		check(t, os.RemoveAll(dir), c.image.write(dir))
		if err := c.acked.audit(filepath.Join(dir, "store")); err != nil {
			return fmt.Errorf("cut %s: %w", c.when, err)
		}
	}
	return nil
}

func TestAPowerCutLosesNothing(t *testing.T) {
	round := []string{"commit", "label", "roll-up", "gc", "publish", "tag", "merge", "revert", "reset", "switch", "gc"}
	cuts := powerCuts(t, nil, slices.Repeat(round, 2)[:scale(4, 2*len(round))]...)
	check(t, firstLoss(t, cuts))
	t.Logf("%d images", len(cuts))
}

func TestAPowerCutShowsAMissingSync(t *testing.T) {
	for _, c := range []struct {
		what   string
		op     disk.Op
		path   string // within the store
		during string
	}{
		{"a pack", disk.OpSync, "tmp/*.pack", "commit"},
		{"the packs folder", disk.OpSyncDir, "packs", "commit"},
		{"a log", disk.OpSync, "refs/*/*.log", "commit"},
		{"a new log", disk.OpSync, "refs/*/*" + disk.TempSuffix, "publish"},
		{"the logs folder", disk.OpSyncDir, "refs/*", "publish"},
		{"a rolled-up pack", disk.OpSync, "tmp/*.pack", "roll-up"},
		{"the packs folder in a roll-up", disk.OpSyncDir, "packs", "roll-up"},
		{"a pack of gc", disk.OpSync, "tmp/*.pack", "gc"},
		{"the packs folder in gc", disk.OpSyncDir, "packs", "gc"},
	} {
		t.Run(c.what, func(t *testing.T) {
			cuts := powerCuts(t, func(op disk.Op, path, during string) bool {
				_, path, _ = strings.Cut(path, "/disk/store/")
				return op == c.op && during == c.during && must(filepath.Match(c.path, path))
			}, c.during)
			slices.Reverse(cuts)
			if firstLoss(t, cuts) == nil {
				t.Errorf("none of %d images shows a loss", len(cuts))
			}
		})
	}
}
