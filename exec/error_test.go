package exec

import (
	"errors"
	"io/fs"
	"strings"
	"syscall"
	"testing"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/sandbox"
	"github.com/snap/snap/test/assert"
)

func TestAFailureToStartHasAStepAndAHintWithNoFlag(t *testing.T) {
	for action, cause := range map[nextstep.Action]error{
		nextstep.RunUnsandboxed:             sandbox.ErrUnavailable,
		nextstep.ChangePathOrRunUnsandboxed: errors.New("the sandbox cannot allow that path"),
		nextstep.AllowInterpreter:           &fs.PathError{Op: "fork/exec", Path: "script", Err: syscall.EACCES},
	} {
		err := startError("script", cause)
		assert.Equal(t, "the step", fault.NextStep(err).Action, action)
		if err.Hint == "" || strings.Contains(err.Hint, "--") {
			t.Errorf("the hint for %v is %q", cause, err.Hint)
		}
	}
	assert.Refused(t, sandboxError(sandbox.ErrUnavailable), sandbox.ErrUnavailable)
}
