package stress

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// crashPoints are the operations to kill, each with the points that it must pass.
var crashPoints = map[string][]string{
	"commit":   {"pack-synced", "objects-durable", "move-logged"},
	"publish":  {"pack-synced", "objects-durable", "move-logged"},
	"merge":    {"pack-synced", "intent-recorded", "move-logged", "files-removed", "file-written", "files-restored"},
	"revert":   {"pack-synced", "intent-recorded", "move-logged", "files-removed", "file-written", "files-restored"},
	"switch":   {"intent-recorded", "files-removed", "file-written", "files-restored"},
	"reset":    {"intent-recorded", "move-logged", "file-written", "files-restored"},
	"checkout": {"file-written"},
	"roll-up":  {"pack-synced", "rolled-up"},
	"gc":       {"gc-expired", "gc-copied", "gc-removed"},
}

// victim is a series of workers that do one operation in one place.
type victim struct {
	place
	name  string
	acked ledger
	round int           // the last to begin
	want  string        // the digest that it should end at
	took  time.Duration // by the last round that ended
}

func newVictim(t *testing.T, p place, name string) *victim {
	return &victim{place: p, name: name, acked: p.start(t).acked}
}

// death is how a worker ended.
type death struct {
	killed, midway bool
	point          string
}

// run starts a worker. It dies at its nth crash point or, for 0, after a fraction of
// the time that the operation takes, once that is known.
func (v *victim) run(t *testing.T, nth int, fraction float64) (d death) {
	v.round += 2 // The last worker may have been preparing the next.
	cmd, _, lines := spawn(t, "work", string(v.place), v.name, fmt.Sprint(v.round), fmt.Sprint(nth))
	for doomed := false; lines.Scan(); {
		switch words := strings.Fields(lines.Text()); words[0] {
		case "ack":
			v.acked[words[1]] = words[2]
		case "point":
			d.point = words[1]
		case "end":
			v.took, d.midway = must(time.ParseDuration(words[1])), false
		case "begin":
			v.round, v.want, d.midway = must(strconv.Atoi(words[1])), words[2], true
			if nth == 0 && v.took > 0 && !doomed {
				time.Sleep(time.Duration(fraction * float64(v.took)))
				check(t, cmd.Process.Kill())
				doomed = true
			}
		}
	}
	err := cmd.Wait()
	d.killed = cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() == syscall.SIGKILL
	if !d.killed {
		check(t, err)
	}
	return d
}

// recover requires the store to be sound just as the worker left it, and the round to be repeatable.
func (v *victim) recover(t *testing.T, d death) {
	t.Helper()
	err := v.acked.audit(v.store())
	if err == nil && d.midway {
		s := v.open(v.acked)
		defer s.dir.Close()
		err = s.finish(operations[v.name], v.round, v.want)
	}
	if err != nil {
		t.Fatalf("round %d, %+v: %v", v.round, d, err)
	}
}

func TestAKillAtEachCrashPointLosesNothing(t *testing.T) {
	for name, points := range crashPoints {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			v := newVictim(t, newPlace(t), name)
			var reached []string
			for nth := 1; ; nth++ {
				d := v.run(t, nth, 0)
				v.recover(t, d)
				if !d.killed {
					break
				} else if nth > 100 {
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
	const killsPerStore = 15 // Every commit is read after each, so a store is kept young.
	for name := range crashPoints {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			random, wanted := rand.New(rand.NewPCG(6, 0)), scale(3, 115)
			var v *victim
			kills, midway := 0, 0
			for ; kills < wanted || midway <= wanted/3; kills++ {
				if kills > 50*wanted {
					t.Fatalf("only %d of %d kills came midway", midway, kills)
				} else if kills%killsPerStore == 0 {
					v = newVictim(t, newPlace(t), name)
				}
				d := v.run(t, 0, random.Float64())
				v.recover(t, d)
				if d.midway {
					midway++
				}
			}
			check(t, v.acked.audit(v.store()))
			t.Logf("%d kills, %d of them midway", kills, midway)
		})
	}
}
