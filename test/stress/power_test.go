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
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

// cut is a disk after a power cut, and what had been acknowledged by then.
type cut struct {
	when  string
	image files
	acked acknowledged
}

// omission picks syncs for the model to ignore, as if the code lacked them.
// during is the operation under way, or "" while one is being prepared.
type omission func(op disk.Op, path, during string) bool

// powerCuts runs operations on a new store, and returns each different image that a cut
// could leave: after every acknowledgement and, with no omission, before every step too.
func powerCuts(t *testing.T, omit omission, names ...string) (cuts []cut) {
	at := newSite(t)
	model := &diskModel{root: at.path("disk"), inodes: map[uint64]*inode{}}
	defer model.close()
	var mu sync.Mutex
	acked := acknowledged{}
	during := ""
	seen := map[string]int{} // the index in cuts of each image, by its digest
	record := func(when string) {
		for _, name := range slices.Sorted(maps.Keys(writebacks)) {
			image, err := model.image(writebacks[name])
			if err != nil {
				t.Errorf("%s: %v", when, err)
				return
			}
			// Nothing reads these files, and to leave them out spares many near copies.
			maps.DeleteFunc(image, func(path string, _ []byte) bool {
				return strings.HasPrefix(path, "store/tmp/") || path == "store/reserve"
			})
			c := cut{when: fmt.Sprintf("%s, keeping %s", when, name), image: image, acked: maps.Clone(acked)}
			key := image.digest()
			if i, found := seen[key]; found {
				cuts[i] = c // The later cut replaces the earlier, since more has been acknowledged by then.
			} else if len(acked) > 0 {
				seen[key] = len(cuts)
				cuts = append(cuts, c)
			}
		}
	}
	faults := new(testenv.Faults)
	faults.During(func(op disk.Op, path string) error {
		mu.Lock()
		defer mu.Unlock()
		if !strings.HasPrefix(path, model.root) {
			return nil
		}
		if omit == nil {
			record(fmt.Sprintf("in %q, before %s of %s", during, op, path))
		} else if omit(op, path, during) {
			return nil
		}
		if err := model.apply(op, path); err != nil {
			t.Errorf("modelling %s of %s: %v", op, path, err)
		}
		return nil
	}, func() {
		s := at.startWith(t, faults)
		acked = s.acked
		s.onAck = func(commit, _ string) { record("after acknowledging " + commit) }
		for i, name := range names {
			want := operations[name].prepare(s, i+1).digest()
			during = name
			s.ack(assert.Must(operations[name].act(s, i+1))(t), want)
			during = ""
		}
	})
	return cuts
}

// firstLoss audits each image in turn, and describes the first that has lost something.
func firstLoss(t *testing.T, cuts []cut) error {
	dir := filepath.Join(t.TempDir(), "disk")
	for _, c := range cuts {
		assert.NoError(t, os.RemoveAll(dir))
		assert.NoError(t, c.image.write(dir))
		if err := c.acked.audit(filepath.Join(dir, "store")); err != nil {
			return fmt.Errorf("cut %s: %w", c.when, err)
		}
	}
	return nil
}

func TestAPowerCutLosesNothing(t *testing.T) {
	round := []string{"commit", "label", "roll-up", "gc", "publish", "tag", "merge", "revert", "reset", "switch", "gc"}
	cuts := powerCuts(t, nil, slices.Repeat(round, 2)[:scale(4, 2*len(round))]...)
	assert.NoError(t, firstLoss(t, cuts))
	t.Logf("%d images", len(cuts))
}

func TestAPowerCutShowsAMissingSync(t *testing.T) {
	for _, c := range []struct {
		what   string
		op     disk.Op
		path   string // within the store
		during string
	}{
		{what: "a pack", op: disk.OpSync, path: "tmp/*.pack", during: "commit"},
		{what: "the packs folder", op: disk.OpSyncDir, path: "packs", during: "commit"},
		{what: "a log", op: disk.OpSync, path: "refs/*/*.log", during: "commit"},
		{what: "a new log", op: disk.OpSync, path: "refs/*/*" + disk.TempSuffix, during: "publish"},
		{what: "the logs folder", op: disk.OpSyncDir, path: "refs/*", during: "publish"},
		{what: "a rolled-up pack", op: disk.OpSync, path: "tmp/*.pack", during: "roll-up"},
		{what: "the packs folder in a roll-up", op: disk.OpSyncDir, path: "packs", during: "roll-up"},
		{what: "a pack of gc", op: disk.OpSync, path: "tmp/*.pack", during: "gc"},
		{what: "the packs folder in gc", op: disk.OpSyncDir, path: "packs", during: "gc"},
	} {
		t.Run(c.what, func(t *testing.T) {
			cuts := powerCuts(t, func(op disk.Op, path, during string) bool {
				_, path, _ = strings.Cut(path, "/disk/store/")
				matched, _ := filepath.Match(c.path, path) // A bad pattern omits nothing, which fails the test.
				return op == c.op && during == c.during && matched
			}, c.during)
			slices.Reverse(cuts)
			if firstLoss(t, cuts) == nil {
				t.Errorf("none of %d images shows a loss", len(cuts))
			}
		})
	}
}
