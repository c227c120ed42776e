package stress

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

// actUntilKilled does op, and kills itself at its nth crash point if there are so many.
// With everyStep, each disk operation counts as one.
func actUntilKilled(t assert.T, at site, op privateOperation, nth int, everyStep bool) {
	s := at.open(t, acknowledged{})
	var passed atomic.Int64
	s.faults.Set(func(kind disk.Op, name string) error {
		if (kind == disk.OpPoint || everyStep) && passed.Add(1) == int64(nth) {
			fmt.Println(name)
			killSelf()
		}
		return nil
	})
	assert.NoError(t, op.act(s))
}

// killInTurn kills the named operation at each place, and requires whole to be recovered. It returns the places.
func killInTurn(t *testing.T, name string, whole files, everyStep bool) (reached []string) {
	op := privateOperations[name]
	for killed := true; killed; {
		at := newPrivateSite(t)
		assert.NoError(t, at.startProject(t, new(testenv.Faults), whole, op).dir.Close())
		cmd, _, lines := spawn(t, "private", string(at), name, fmt.Sprint(len(reached)+1), fmt.Sprint(everyStep))
		lines.Scan()
		reached = append(reached, lines.Text())
		err := cmd.Wait()
		killed = wasKilled(cmd)
		if !killed {
			assert.NoError(t, err)
		}
		if err := at.recoverProject(t, op, !killed, whole); err != nil {
			t.Errorf("kill %d, at %q: %v", len(reached), lines.Text(), err)
		}
	}
	t.Logf("%d kills", len(reached)-1)
	return reached
}

func TestAKillAtEachCrashPointLosesNoPrivateFile(t *testing.T) {
	whole := project.with(newGitFolder(t))
	for name, op := range privateOperations {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			reached := killInTurn(t, name, whole, false)
			for _, point := range op.points {
				if !slices.Contains(reached, point) {
					t.Errorf("never killed at %s, only at %q", point, reached)
				}
			}
			// The count of disk operations varies from try to try, so this pass alone could miss a crash point.
			if scale(0, 1) == 1 {
				killInTurn(t, name, whole, true)
			}
		})
	}
}
