package stress

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/snap/snap/test/assert"
)

// crashPoints are the operations to kill, each with the points that it must pass.
var crashPoints = map[string][]string{
	"commit":      {"pack-synced", "objects-durable", "move-logged"},
	"publish":     {"pack-synced", "objects-durable", "move-logged"},
	"merge":       {"pack-synced", "intent-recorded", "move-logged", "files-removed", "file-written", "files-restored"},
	"revert":      {"pack-synced", "intent-recorded", "move-logged", "files-removed", "file-written", "files-restored"},
	"switch":      {"intent-recorded", "files-removed", "file-written", "files-restored"},
	"reset":       {"intent-recorded", "move-logged", "file-written", "files-restored"},
	"stash":       {"intent-recorded", "move-logged", "file-written", "files-restored"},
	"rebase":      {"intent-recorded", "move-logged", "file-written", "files-restored"},
	"cherry-pick": {"intent-recorded", "move-logged", "file-written", "files-restored"},
	"checkout":    {"file-written"},
	"roll-up":     {"pack-synced", "rolled-up"},
	"gc":          {"gc-expired", "gc-copied", "gc-removed"},
}

// workerSeries starts one process after another, each to do the same operation at the same site.
type workerSeries struct {
	site
	name  string
	acked acknowledged
	round int           // the last to begin
	want  string        // the digest that it should end at
	took  time.Duration // how long the last finished round took
}

func newWorkerSeries(t *testing.T, at site, name string) *workerSeries {
	return &workerSeries{site: at, name: name, acked: at.start(t).acked}
}

// workerExit is how a worker ended.
type workerExit struct {
	killed, midway bool
	point          string
}

// run starts a worker. It dies at its nth crash point or, for 0, after a fraction of
// the time that the operation takes, once that is known.
func (v *workerSeries) run(t *testing.T, nth int, fraction float64) (d workerExit) {
	v.round += 2 // The last worker may have been preparing the next.
	cmd, _, lines := spawn(t, "work", string(v.site), v.name, fmt.Sprint(v.round), fmt.Sprint(nth))
	killSent := false
	for lines.Scan() {
		switch words := strings.Fields(lines.Text()); words[0] {
		case "ack":
			v.acked[words[1]] = words[2]
		case "point":
			d.point = words[1]
		case "end":
			v.took = assert.Must(time.ParseDuration(words[1]))(t)
			d.midway = false
		case "begin":
			v.round = assert.Must(strconv.Atoi(words[1]))(t)
			v.want = words[2]
			d.midway = true
			if nth == 0 && v.took > 0 && !killSent {
				time.Sleep(time.Duration(fraction * float64(v.took)))
				assert.NoError(t, cmd.Process.Kill())
				killSent = true
			}
		}
	}
	err := cmd.Wait()
	d.killed = wasKilled(cmd)
	if !d.killed {
		assert.NoError(t, err)
	}
	return d
}

// recover requires the store to be sound just as the worker left it, and the round to be repeatable.
func (v *workerSeries) recover(t *testing.T, d workerExit) {
	t.Helper()
	if err := v.acked.audit(v.store()); err != nil {
		t.Fatalf("round %d, %+v: %v", v.round, d, err)
	}
	if !d.midway {
		return
	}
	s := v.open(t, v.acked)
	defer s.dir.Close()
	if err := s.finish(operations[v.name], v.round, v.want); err != nil {
		t.Fatalf("round %d, %+v: %v", v.round, d, err)
	}
}

func TestAKillAtEachCrashPointLosesNothing(t *testing.T) {
	for name, points := range crashPoints {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			v := newWorkerSeries(t, newSite(t), name)
			var reached []string
			for nth := 1; ; nth++ {
				d := v.run(t, nth, 0)
				v.recover(t, d)
				if !d.killed {
					break
				}
				if nth > 100 {
					t.Fatalf("each kill leaves more to do: %q", reached)
				}
				reached = append(reached, d.point)
			}
			for _, point := range points {
				if !slices.Contains(reached, point) {
					t.Errorf("never killed at %s, only at %q", point, reached)
				}
			}
			t.Logf("%d kills", len(reached))
		})
	}
}

func TestAKillAtAnyMomentLosesNothing(t *testing.T) {
	const killsPerStore = 15 // Every commit is read after each kill, so a long history would be slow.
	for name := range crashPoints {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(6, 0))
			wanted := scale(3, 115)
			var v *workerSeries
			kills, midway := 0, 0
			for ; kills < wanted || midway <= wanted/3; kills++ {
				if kills > 50*wanted {
					t.Fatalf("only %d of %d kills came midway", midway, kills)
				}
				if kills%killsPerStore == 0 {
					v = newWorkerSeries(t, newSite(t), name)
				}
				d := v.run(t, 0, random.Float64())
				v.recover(t, d)
				if d.midway {
					midway++
				}
			}
			assert.NoError(t, v.acked.audit(v.store()))
			t.Logf("%d kills, %d of them midway", kills, midway)
		})
	}
}
