package ledger

import (
	"context"
	"testing"

	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/test/assert"
)

func TestAskOnceRemembersAnAnswerForItsCallerOnly(t *testing.T) {
	asked := 0
	onlyAda := func(_ context.Context, caller string, _ Question) (bool, error) {
		asked++
		return caller == "ada", nil
	}
	policy := Policy{
		Load:   func() (Rules, error) { return onlyAda, nil },
		Source: nextstep.Say("see the test's policy"),
	}
	gate := newGate([]Policy{policy}, nil)
	ada := gate.AskOnce(WithActor(t.Context(), "ada"))

	assert.NoError(t, gate.MayPull(ada, "main"))
	assert.NoError(t, gate.MayPull(ada, "main"))
	assert.Equal(t, "questions after a repeat", asked, 1)

	assert.NoError(t, gate.MayPull(ada, "other"))
	assert.Equal(t, "questions after another label", asked, 2)

	assert.Refused(t, gate.MayPull(WithActor(ada, "bob"), "main"), ErrSaidNo)
}
