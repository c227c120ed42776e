package conformance

import (
	"errors"
	"fmt"
	"iter"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/refs"
	"github.com/snap/snap/repo"
)

var keepNothingOld = repo.GCOptions{Retention: new(time.Duration(0))}

func (h home) gc() repo.Collected { return must(h.openAt(h.keeper).GC(ctx, keepNothingOld)) }

func TestGCKeepsWhatIsReachable(t *testing.T) {
	everywhere(t, func(h home) {
		s := h.open()
		first := write(s, "main", "f", noise(1, 100<<10))
		dropped := write(s, "main", "big", noise(2, 2<<20))
		must(s.Reset(ctx, "main~1", repo.ResetOptions{}))
		write(s, "main", "f", "second")
		if c := h.gc(); c.After > 200<<10 || c.Before < 2<<20 {
			h.Fatalf("%+v", c)
		}
		equal(h, "history", read(h.open(), first, "f"), noise(1, 100<<10))
		equal(h, "what was reset away", errors.Is(errOf(h.open().Resolve(ctx, dropped.String())), repo.ErrNotFound), true)
		// This store has read the packs that are gone.
		again := write(s, "main", "big", noise(2, 2<<20))
		equal(h, "written again", read(h.open(), again, "big"), noise(2, 2<<20))
	})
}

// A writer finds garbage and reuses it. At each step of a gc, it then either publishes all of it or nothing.
func TestAWriterThatReusesGarbageBesideGC(t *testing.T) {
	for _, moment := range []string{"gc-chosen", "gc-fenced", "gc-rescued", "afterwards"} {
		for kind, wrap := range map[string]func(home) home{"bucket": func(h home) home { return h }, "served bucket": home.served} {
			t.Run(moment+" in a "+kind, func(t *testing.T) {
				h := wrap(newHome(t, newBucket(t)))
				s, big := h.open(), noise(3, 2<<20)
				write(s, "main", "f", "1")
				write(s, "main", "big", big)
				must(s.Reset(ctx, "main~1", repo.ResetOptions{}))
				w := must(s.Workspace(ctx, "main"))
				defer w.Close()
				check(t, w.WriteFile("again", strings.NewReader(big)))
				var p repo.Published
				var err error
				publish := sync.OnceFunc(func() { p, err = w.Publish(ctx, repo.PublishOptions{}) })
				disk.Hook = func(_ disk.Op, name string) error {
					if name == moment {
						publish()
					}
					return nil
				}
				defer func() { disk.Hook = nil }()
				h.gc()
				publish()
				if moment == "afterwards" {
					equal(t, "a refusal", errors.Is(err, refs.ErrCollected) && repo.Hint(err) != "", true)
				} else {
					check(t, err)
					equal(t, "the file", read(h.open(), p.To, "again"), big)
				}
				h.sound()
			})
		}
	}
}

func TestWritersBesideTwoCollectors(t *testing.T) {
	h := newHome(t, newBucket(t))
	var writers, collectors sync.WaitGroup
	done, last := make(chan struct{}), make([]repo.Revision, 2)
	// Every store is opened first. A failure to open one ends the test and closes the
	// rest, which a writer that had begun would report as a cancelled request.
	var stores, keepers []*repo.Store
	for i := range last {
		write(h.open(), fmt.Sprint("w", i), "f", "start")
		stores, keepers = append(stores, h.open()), append(keepers, h.open())
	}
	for i := range last {
		s, collector, label := stores[i], keepers[i], fmt.Sprint("w", i)
		writers.Go(func() {
			for n := 0; n < 12; {
				// Two of three commits are thrown away, and their content comes round again.
				p, err := s.WriteFile(ctx, label, fmt.Sprint("f", n), strings.NewReader(noise(n%4, 600<<10)), repo.PublishOptions{})
				last[i] = p.To
				if err == nil && n%3 != 2 {
					_, err = s.Reset(ctx, label+"~1", repo.ResetOptions{Label: label})
				}
				if err == nil {
					n++
				} else if !errors.Is(err, refs.ErrCollected) {
					t.Error(err)
					return
				}
			}
		})
		collectors.Go(func() {
			for {
				if _, err := collector.GC(ctx, keepNothingOld); err != nil {
					t.Errorf("a collector: %v", err)
					return
				}
				select {
				case <-done:
					return
				case <-time.After(100 * time.Millisecond): // It paces the work, and nothing waits on it.
				}
			}
		})
	}
	writers.Wait()
	close(done)
	collectors.Wait()
	h.gc()
	for _, head := range last {
		equal(t, "the last file", read(h.open(), head, "f11"), noise(3, 600<<10))
	}
	h.sound()
}

// stepper runs some work up to its next named point, which it returns. At the end that is "".
type stepper func() string

func stepwise(work func()) stepper {
	var pause func(string) bool
	next, _ := iter.Pull(func(yield func(string) bool) { pause = yield; work() })
	return func() string {
		disk.Hook = func(op disk.Op, name string) error {
			if op == disk.OpPoint {
				pause(name)
			}
			return nil
		}
		defer func() { disk.Hook = nil }()
		name, _ := next()
		return name
	}
}

// take reports whether the work had n points to pass.
func (step stepper) take(n int) bool { return n == 0 || step() != "" && step.take(n-1) }

func (step stepper) upTo(t *testing.T, point string) {
	t.Helper()
	for at := step(); at != point; at = step() {
		if at == "" {
			t.Fatalf("it ended before %s", point)
		}
	}
}

// collector is a gc that must succeed, whatever others do beside it.
func (h home) collector() stepper {
	s := h.open()
	return stepwise(func() {
		if _, err := s.GC(ctx, keepNothingOld); err != nil {
			h.Errorf("a collector: %v", err)
		}
	})
}

// Each takes the other's copy of an object for the one to keep, if it can.
func TestTwoCollectorsInEveryOrder(t *testing.T) {
	bucket := newBucket(t)
	for i, more := 1, true; more; i++ {
		for j, moreOfSecond := 1, true; moreOfSecond; j++ {
			h := newHome(t, fmt.Sprint(bucket, i, "-", j))
			s := h.open()
			w := must(s.Workspace(ctx, "main"))
			check(t, w.WriteFile("f", strings.NewReader(noise(1, 20<<10))))
			check(t, w.WriteFile("f", strings.NewReader("kept")))
			head := must(w.Publish(ctx, repo.PublishOptions{})).To
			check(t, w.Close())

			first, second := h.collector(), h.collector()
			more, moreOfSecond = first.take(i), second.take(j)
			first.upTo(t, "")
			second.upTo(t, "")
			if r := must(h.open().Check(ctx, repo.CheckOptions{Full: true})); !r.OK() {
				t.Fatalf("after %d steps of one and %d of the other: %+v", i, j, r)
			}
			equal(t, "the file", read(h.open(), head, "f"), "kept")
		}
	}
}

// A writer counts on a label's commit, which one gc has yet to mark and another expires.
func TestAWriterThatCountsOnAnExpiringEntry(t *testing.T) {
	for name, early := range map[string]bool{"it lands after the marking": false, "it lands during the marking": true} {
		t.Run(name, func(t *testing.T) {
			h := newHome(t, newBucket(t))
			s, forker, big := h.open(), h.open(), noise(3, 2<<20)
			write(s, "main", "f", "1")
			write(s, "main", "big", big)
			must(s.Reset(ctx, "main~1", repo.ResetOptions{}))

			collector, expirer := h.collector(), h.collector()
			collector.upTo(t, "gc-chosen")
			brief := write(s, "main", "again", big)
			collector.upTo(t, "root-listed")

			writer := stepwise(func() { must(forker.SetLabel(ctx, "fork", brief.Commit.String(), repo.LabelOptions{})) })
			writer.upTo(t, "objects-durable")
			if early {
				writer.upTo(t, "")
			}
			must(s.Reset(ctx, "main~1", repo.ResetOptions{}))
			expirer.upTo(t, "gc-expired")
			collector.upTo(t, "gc-rescued")
			writer.upTo(t, "")
			collector.upTo(t, "")
			h.sound()
			expirer.upTo(t, "")
			equal(t, "the file", read(h.open(), brief, "again"), big)
		})
	}
}

// Two writers share a store. The pack of one is collected before it hears that the upload has ended.
func TestAnUploadThatIsCollectedAtOnce(t *testing.T) {
	h := newHome(t, newBucket(t))
	s, big := h.open(), noise(3, 2<<20)
	write(s, "main", "f", "1")
	var slowErr error
	slow := stepwise(func() { _, slowErr = s.WriteFile(ctx, "slow", "big", strings.NewReader(big), repo.PublishOptions{}) })
	slow.upTo(t, "pack-uploaded")
	h.gc()
	w := must(s.Workspace(ctx, "main"))
	defer w.Close()
	slow.upTo(t, "objects-durable")
	check(t, w.WriteFile("big", strings.NewReader(big)))
	head := must(w.Publish(ctx, repo.PublishOptions{})).To
	equal(t, "the file", read(h.open(), head, "big"), big)
	slow.upTo(t, "")
	if !errors.Is(slowErr, refs.ErrCollected) {
		t.Errorf("the writer whose pack was collected: got %v, want a refusal", slowErr)
	}
	h.sound()
}

// A collector has read a root, which another expires and deletes before the first has marked it.
func TestACollectorThatIsOvertaken(t *testing.T) {
	h := newHome(t, newBucket(t))
	s := h.open()
	write(s, "a", "f", "1")
	write(s, "b", "f", "1")
	slow := h.collector()
	slow.upTo(t, "gc-expired")
	write(s, "a", "big", noise(3, 100<<10))
	slow.upTo(t, "root-listed")
	slow.upTo(t, "root-listed")
	must(s.Reset(ctx, "a~1", repo.ResetOptions{Label: "a"}))
	h.gc()
	slow.upTo(t, "")
	h.sound()
}
