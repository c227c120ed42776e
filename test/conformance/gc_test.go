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
	"github.com/snap/snap/test/assert"
)

var keepNothingOld = repo.GCOptions{Retention: new(time.Duration(0))}

func (f fixture) gc() repo.Collected {
	return assert.Must(f.openAt(f.backing).GC(ctx, keepNothingOld))(f)
}

func TestGCKeepsWhatIsReachable(t *testing.T) {
	everywhere(t, func(f fixture) {
		s := f.open()
		first := write(f, s, "main", "f", noise(1, 100<<10))
		dropped := write(f, s, "main", "big", noise(2, 2<<20))
		assert.Must(s.Reset(ctx, "main~1", repo.ResetOptions{}))(f)
		write(f, s, "main", "f", "second")
		if c := f.gc(); c.After > 200<<10 || c.Before < 2<<20 {
			f.Fatalf("%+v", c)
		}
		sameContent(f, "history", read(f, f.open(), first, "f"), noise(1, 100<<10))
		assert.Equal(f, "what was reset away", errors.Is(assert.ErrOf(f.open().Resolve(ctx, dropped.String())), repo.ErrNotFound), true)
		// This store has read the packs that are gone.
		again := write(f, s, "main", "big", noise(2, 2<<20))
		sameContent(f, "written again", read(f, f.open(), again, "big"), noise(2, 2<<20))
	})
}

// A writer finds garbage and reuses it. At each step of a gc, it then either publishes all of it or nothing.
func TestAWriterThatReusesGarbageBesideGC(t *testing.T) {
	for _, moment := range []string{"gc-chosen", "gc-fenced", "gc-rescued", "afterwards"} {
		for kind, wrap := range map[string]func(fixture) fixture{"bucket": func(f fixture) fixture { return f }, "served bucket": fixture.served} {
			t.Run(moment+" in a "+kind, func(t *testing.T) {
				f := wrap(newFixture(t, newBucket(t)))
				s := f.open()
				big := noise(3, 2<<20)
				write(t, s, "main", "f", "1")
				write(t, s, "main", "big", big)
				assert.Must(s.Reset(ctx, "main~1", repo.ResetOptions{}))(t)
				w := assert.Must(s.Workspace(ctx, "main"))(t)
				defer w.Close()
				assert.NoError(t, w.WriteFile("again", strings.NewReader(big)))
				var p repo.Published
				var err error
				publish := sync.OnceFunc(func() { p, err = w.Publish(ctx, repo.PublishOptions{}) })
				f.faults.Set(func(_ disk.Op, name string) error {
					if name == moment {
						publish()
					}
					return nil
				})
				defer f.faults.Clear()
				f.gc()
				publish()
				if moment == "afterwards" {
					assert.Equal(t, "a refusal", errors.Is(err, refs.ErrCollected) && repo.Hint(err) != "", true)
				} else {
					assert.NoError(t, err)
					sameContent(t, "the file", read(t, f.open(), p.To, "again"), big)
				}
				f.requireSound()
			})
		}
	}
}

func TestWritersBesideTwoCollectors(t *testing.T) {
	f := newFixture(t, newBucket(t))
	var writers, collectors sync.WaitGroup
	done := make(chan struct{})
	last := make([]repo.Revision, 2)
	// Every store is opened first. A failure to open one ends the test and closes the
	// rest, which a writer that had begun would report as a cancelled request.
	var writerStores, collectorStores []*repo.Store
	for i := range last {
		write(t, f.open(), fmt.Sprint("w", i), "f", "start")
		writerStores = append(writerStores, f.open())
		collectorStores = append(collectorStores, f.open())
	}
	for i := range last {
		s := writerStores[i]
		label := fmt.Sprint("w", i)
		// Two of three commits are thrown away, and their content comes round again.
		round := func(n int) error {
			p, err := s.WriteFile(ctx, label, fmt.Sprint("f", n), strings.NewReader(noise(n%4, 600<<10)), repo.PublishOptions{})
			if err != nil {
				return err
			}
			last[i] = p.To
			if n%3 == 2 {
				return nil
			}
			_, err = s.Reset(ctx, label+"~1", repo.ResetOptions{Label: label})
			return err
		}
		writers.Go(func() {
			for n := 0; n < 12; {
				if err := round(n); err == nil {
					n++
				} else if !errors.Is(err, refs.ErrCollected) {
					t.Error(err)
					return
				}
			}
		})
		collectors.Go(func() {
			for {
				if _, err := collectorStores[i].GC(ctx, keepNothingOld); err != nil {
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
	f.gc()
	for _, head := range last {
		sameContent(t, "the last file", read(t, f.open(), head, "f11"), noise(3, 600<<10))
	}
	f.requireSound()
}

// stepper runs some work up to its next named point, which it returns. At the end that is "".
type stepper func() string

func (f fixture) stepwise(work func()) stepper {
	var pause func(string) bool
	next, _ := iter.Pull(func(yield func(string) bool) {
		pause = yield
		work()
	})
	return func() string {
		f.faults.Set(func(op disk.Op, name string) error {
			if op == disk.OpPoint {
				pause(name)
			}
			return nil
		})
		defer f.faults.Clear()
		name, _ := next()
		return name
	}
}

// take runs the work through n points, and reports whether it had so many.
func (step stepper) take(n int) bool {
	for range n {
		if step() == "" {
			return false
		}
	}
	return true
}

// upTo runs the work as far as a point, or to its end for "".
func (step stepper) upTo(t *testing.T, point string) {
	t.Helper()
	for at := step(); at != point; at = step() {
		if at == "" {
			t.Fatalf("it ended before %s", point)
		}
	}
}

// collector is a gc that must succeed, whatever others do beside it.
func (f fixture) collector() stepper {
	s := f.open()
	return f.stepwise(func() {
		if _, err := s.GC(ctx, keepNothingOld); err != nil {
			f.Errorf("a collector: %v", err)
		}
	})
}

// The danger is that each collector deletes its copy of an object, because it sees the other's.
func TestTwoCollectorsInEveryOrder(t *testing.T) {
	bucket := newBucket(t)
	for i, more := 1, true; more; i++ {
		for j, moreOfSecond := 1, true; moreOfSecond; j++ {
			f := newFixture(t, fmt.Sprint(bucket, i, "-", j))
			s := f.open()
			w := assert.Must(s.Workspace(ctx, "main"))(t)
			assert.NoError(t, w.WriteFile("f", strings.NewReader(noise(1, 20<<10))))
			assert.NoError(t, w.WriteFile("f", strings.NewReader("kept")))
			head := assert.Must(w.Publish(ctx, repo.PublishOptions{}))(t).To
			assert.NoError(t, w.Close())

			first, second := f.collector(), f.collector()
			more = first.take(i)
			moreOfSecond = second.take(j)
			first.upTo(t, "")
			second.upTo(t, "")
			if r := assert.Must(f.open().Check(ctx, repo.CheckOptions{Full: true}))(t); !r.OK() {
				t.Fatalf("after %d steps of one and %d of the other: %+v", i, j, r)
			}
			assert.Equal(t, "the file", read(t, f.open(), head, "f"), "kept")
		}
	}
}

// A writer counts on a label's commit, which one gc has yet to mark and another expires.
func TestAWriterThatCountsOnAnExpiringEntry(t *testing.T) {
	for name, early := range map[string]bool{"it lands after the marking": false, "it lands during the marking": true} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, newBucket(t))
			s, forker := f.open(), f.open()
			big := noise(3, 2<<20)
			write(t, s, "main", "f", "1")
			write(t, s, "main", "big", big)
			assert.Must(s.Reset(ctx, "main~1", repo.ResetOptions{}))(t)

			collector, expirer := f.collector(), f.collector()
			collector.upTo(t, "gc-chosen")
			brief := write(t, s, "main", "again", big)
			collector.upTo(t, "root-listed")

			writer := f.stepwise(func() { assert.Must(forker.SetLabel(ctx, "fork", brief.Commit.String(), repo.LabelOptions{}))(t) })
			writer.upTo(t, "objects-durable")
			if early {
				writer.upTo(t, "")
			}
			assert.Must(s.Reset(ctx, "main~1", repo.ResetOptions{}))(t)
			expirer.upTo(t, "gc-expired")
			collector.upTo(t, "gc-rescued")
			writer.upTo(t, "")
			collector.upTo(t, "")
			f.requireSound()
			expirer.upTo(t, "")
			sameContent(t, "the file", read(t, f.open(), brief, "again"), big)
		})
	}
}

// Two writers share a store. The pack of one is collected before it hears that the upload has ended.
func TestAnUploadThatIsCollectedAtOnce(t *testing.T) {
	f := newFixture(t, newBucket(t))
	s := f.open()
	big := noise(3, 2<<20)
	write(t, s, "main", "f", "1")
	var slowErr error
	slow := f.stepwise(func() { _, slowErr = s.WriteFile(ctx, "slow", "big", strings.NewReader(big), repo.PublishOptions{}) })
	slow.upTo(t, "pack-uploaded")
	f.gc()
	w := assert.Must(s.Workspace(ctx, "main"))(t)
	defer w.Close()
	slow.upTo(t, "objects-durable")
	assert.NoError(t, w.WriteFile("big", strings.NewReader(big)))
	head := assert.Must(w.Publish(ctx, repo.PublishOptions{}))(t).To
	sameContent(t, "the file", read(t, f.open(), head, "big"), big)
	slow.upTo(t, "")
	if !errors.Is(slowErr, refs.ErrCollected) {
		t.Errorf("the writer whose pack was collected: got %v, want a refusal", slowErr)
	}
	f.requireSound()
}

// A collector has read a root, which another expires and deletes before the first has marked it.
func TestACollectorThatIsOvertaken(t *testing.T) {
	f := newFixture(t, newBucket(t))
	s := f.open()
	write(t, s, "a", "f", "1")
	write(t, s, "b", "f", "1")
	slow := f.collector()
	slow.upTo(t, "gc-expired")
	write(t, s, "a", "big", noise(3, 100<<10))
	slow.upTo(t, "root-listed")
	slow.upTo(t, "root-listed")
	assert.Must(s.Reset(ctx, "a~1", repo.ResetOptions{Label: "a"}))(t)
	f.gc()
	slow.upTo(t, "")
	f.requireSound()
}
