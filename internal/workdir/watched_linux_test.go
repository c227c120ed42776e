package workdir

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/snap/snap/internal/attrtree"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/watch"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

// toldWatcher answers with what a test has told it.
type toldWatcher struct{ changed []string }

func (w *toldWatcher) Since(earlier string) (string, []string) {
	if earlier == "" {
		return "token", []string{""}
	}
	return "token", w.changed
}

func (*toldWatcher) Scanned(int) {}

func newTold(t *testing.T) (*cached, *toldWatcher) {
	d, w := newCached(t), &toldWatcher{}
	d.Watcher = w
	d.Baseline = d.Cache + ".baseline"
	return d, w
}

func TestAWatchedScanLooksOnlyAtWhatItIsToldOf(t *testing.T) {
	d, w := newTold(t)
	d.write("1", "a/told", "a/untold", "b/untold")
	base, _ := d.capture(objects.EmptySnapshot())
	d.write("2", "a/told", "a/untold", "b/untold")
	w.changed = []string{"a/told"}
	_, reads := d.capture(base)
	assert.Equal(t, "files read", reads, 1)

	d.Verify = true
	_, err := d.Capture(t.Context(), d.store, Options{Base: base})
	assert.Refused(t, err, fault.ErrDamaged)
	if !strings.Contains(err.Error(), `"a/untold"`) {
		t.Errorf("it does not name what was missed: %v", err)
	}
}

func TestADamagedBaselineCostsOnlyAFullScan(t *testing.T) {
	d, _ := newTold(t)
	d.write("*.o", ".gitignore", "d/a.o")
	base, _ := d.capture(objects.EmptySnapshot())
	good := assert.Must(os.ReadFile(d.Baseline))(t)
	for at := range good {
		bad := slices.Clone(good)
		bad[at] ^= 1 << (at % 8)
		for _, data := range [][]byte{bad, good[:at]} {
			assert.NoError(t, os.WriteFile(d.Baseline, data, 0o600))
			if c := d.captureWith(Options{Base: base}); c.Snapshot != base || !slices.Equal(c.Ignored, []string{"d/a.o"}) {
				t.Fatalf("damage at %d gives %+v", at, c)
			}
		}
	}
}

// shuffle makes one random change under root. Many fail, as when a path is missing, and that is of no matter.
func shuffle(root string, random *rand.Rand) string {
	names := []string{"a", "b", "c.o", "build", ".git", ".gitignore", ".snapignore"}
	rules := []string{"*.o", "build", "a/", "!c.o", "b", ""}
	path := func() string {
		p := root
		for range 1 + random.IntN(3) {
			p = filepath.Join(p, names[random.IntN(len(names))])
		}
		return p
	}
	from, to := path(), path()
	kind := random.IntN(12)
	switch kind {
	case 0:
		_ = os.RemoveAll(from)
	case 1, 2:
		_ = os.Rename(from, to)
	case 3:
		_ = os.MkdirAll(from, 0o755)
	case 4:
		_ = os.Link(from, to)
	case 5:
		_ = os.Symlink("nowhere/at/all", from)
	case 6:
		_ = os.Chmod(from, []os.FileMode{0o700, 0o755, 0o775}[random.IntN(3)])
	default:
		_ = os.MkdirAll(filepath.Dir(from), 0o755)
		_ = os.WriteFile(from, fmt.Appendf(nil, "%s\n#%d\n", rules[random.IntN(len(rules))], random.IntN(3)), 0o644)
	}
	return fmt.Sprint(kind, " ", from[len(root):], " ", to[len(root):])
}

// randomOptions are those of a status, a commit or a span.
func randomOptions(random *rand.Rand, base objects.Snapshot) Options {
	o := Options{Base: base, HashOnly: random.IntN(2) == 0, DeferNew: random.IntN(4) == 0}
	for _, list := range []*[]string{&o.Paths, &o.Withhold, &o.Force, &o.Rules, &o.Submodules} {
		if random.IntN(9) == 0 {
			*list = []string{[]string{"a", "b", "a/b", "build/a"}[random.IntN(4)]}
		}
	}
	return o
}

// The watched scans keep their own caches, which no full scan ever mends.
func TestWatchedScansAgreeWithFullOnes(t *testing.T) {
	for seed := range uint64(16) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 17))
			d := newCached(t)
			client := testenv.Watch(t, d.Root, watch.Options{NoMarks: seed == 0})
			full := Dir{Root: d.Root, Clock: d.Clock}
			tracked := d.Dir
			tracked.Watcher = client
			tracked.Baseline = d.Cache + ".baseline"
			private := tracked
			private.Cache += ".private"
			private.Baseline += ".private"

			bases := []objects.Snapshot{objects.EmptySnapshot()}
			var previous objects.ID
			var passedOver int64
			var trail []string
			for range 250 {
				for range random.IntN(4) {
					trail = append(trail, shuffle(d.Root, random))
				}
				if random.IntN(10) == 0 {
					bases = append(bases, bases[random.IntN(len(bases))])
				}
				o := randomOptions(random, bases[len(bases)-1])
				got := assert.Must(tracked.Capture(t.Context(), d.store, o))(t)
				want := assert.Must(full.Capture(t.Context(), d.store, o))(t)
				if fmt.Sprint(got) != fmt.Sprint(want) {
					t.Fatalf("after\n%s\nwith %+v\n got %+v\nwant %+v", strings.Join(trail, "\n"), o, got, want)
				}
				if o.HashOnly {
					continue
				}
				if random.IntN(2) == 0 {
					bases = append(bases, got.Snapshot)
				}
				gotPrivate, gotWeight := d.capturePrivate(&private, got.Snapshot, previous)
				wantPrivate, wantWeight := d.capturePrivate(&full, got.Snapshot, objects.ID{})
				if gotPrivate.Root != wantPrivate.Root || !reflect.DeepEqual(gotPrivate.Unsaved, wantPrivate.Unsaved) || gotWeight != wantWeight {
					_ = differences(d.store, gotPrivate.Root.ID, wantPrivate.Root.ID, func(path string, _ bool) {
						t.Log("they differ at", path)
					})
					t.Fatalf("after\n%s\n got %+v, %d\nwant %+v, %d", strings.Join(trail, "\n"), gotPrivate, gotWeight, wantPrivate, wantWeight)
				}
				previous = gotPrivate.Root.ID
				passedOver += gotPrivate.PassedOver
			}
			if passedOver == 0 || assert.Must(client.Status())(t).Answers < 100 {
				t.Error("the watcher was hardly used")
			}
		})
	}
}

// capturePrivate saves every private file but those called b, and returns their weight too.
func (d *cached) capturePrivate(dir *Dir, tracked objects.Snapshot, previous objects.ID) (PrivateCapture, int64) {
	var weight atomic.Int64
	admit := func(f PrivateFile) string {
		if filepath.Base(f.Path) == "b" {
			return "it is excluded"
		}
		weight.Add(assert.Must(os.Lstat(filepath.Join(dir.Root, f.Path)))(d.t).Size() + attrtree.RowCost)
		return ""
	}
	o := PrivateOptions{Tracked: tracked.Files, Snapshots: d.store, Previous: previous, Admit: admit, Rescanning: func() { weight.Store(0) }}
	c := assert.Must(dir.CapturePrivate(d.t.Context(), d.store, o))(d.t)
	return c, weight.Load() + c.PassedOver
}
