package cli

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/test/assert"
)

func TestEveryNextStepIsWorded(t *testing.T) {
	if missing := hints.Missing(); len(missing) > 0 {
		t.Errorf("hints.go has no words for %v", missing)
	}
}

func TestAnErrorsJSONHasItsHintAndNoStep(t *testing.T) {
	fromServer := func(next nextstep.Step) error {
		return &wire.RemoteError{Failure: wire.Failure{Error: "no", Hint: "the server's words", Next: next}}
	}
	for _, c := range []struct {
		name string
		err  error
		hint string
		code exitCode
	}{
		{name: "a wrapped step", err: fmt.Errorf("%w", fault.New(nil, "no").Try(nextstep.ListTags)), hint: "`snap tag` lists the tags", code: exitFailed},
		{name: "a server's known step", err: fromServer(nextstep.Do(nextstep.ListTags)), hint: "`snap tag` lists the tags", code: exitFailed},
		{name: "a later server's step", err: fromServer(nextstep.Do("not-yet-invented")), hint: "the server's words", code: exitFailed},
		{name: "an earlier server", err: fromServer(nextstep.Step{}), hint: "the server's words", code: exitFailed},
		{name: "usage", err: usage("no").Advise("set $%d", 1), hint: "set $1", code: exitUsage},
		{name: "under exec", err: execFailure(fault.New(nil, "no").Try(nextstep.EndSpan)), hint: "`snap span end` ends it", code: 125},
	} {
		got := assert.Must(json.Marshal(describe(c.err)))(t)
		assert.Equal(t, c.name, string(got), fmt.Sprintf(`{"error":"no","hint":%q,"exit_code":%d}`, c.hint, int(c.code)))
	}
}
