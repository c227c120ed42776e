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
// In a thorough run, each disk operation counts as one.
func actUntilKilled(t assert.T, at site, op privateOperation, nth int) {
	s := at.open(t, acknowledged{})
	everyStep := scale(0, 1) == 1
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

func TestAKillAtEachCrashPointLosesNoPrivateFile(t *testing.T) {
	whole := project.with(newGitFolder(t))
	for name, op := range privateOperations {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var reached []string
			for killed := true; killed; {
				at := newPrivateSite(t)
				assert.NoError(t, at.startProject(t, new(testenv.Faults), whole, op).dir.Close())
				cmd, _, lines := spawn(t, "private", string(at), name, fmt.Sprint(len(reached)+1))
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
			for _, point := range op.points {
				if !slices.Contains(reached, point) {
					t.Errorf("never killed at %s, only at %q", point, reached)
				}
			}
			t.Logf("%d kills", len(reached)-1)
		})
	}
}
